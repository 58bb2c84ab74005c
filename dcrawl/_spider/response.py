"""The response that a handler gets. Its text and its tree are made on first use, and once."""

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from requests.structures import CaseInsensitiveDict

from dcrawl._web.encodings import to_utf8
from dcrawl._web.links import resolve_links
from dcrawl._web.urls import normalize

if TYPE_CHECKING:
    from parsel import Selector, SelectorList


class Response:
    """A response, as a handler gets it. Build one yourself to test a handler.

    `encoding` is the page's encoding, if that is known. A `body` that is a string is kept as
    UTF-8, so `encoding` then applies only to the queries of its links.
    """

    def __init__(
        self,
        url: str,
        body: bytes | str = b"",
        *,
        status: int = 200,
        headers: Mapping[str, str] | None = None,
        meta: Mapping[str, Any] | None = None,
        args: Mapping[str, str] | None = None,
        encoding: str | None = None,
    ) -> None:
        self.url = normalize(url) or url
        self.status = status
        self.headers: Mapping[str, str] = CaseInsensitiveDict(headers)
        self.body = body.encode() if isinstance(body, str) else body
        self.meta = dict(meta or {})
        self.args = dict(args or {})
        self.encoding = encoding or "utf-8"
        self._selector: Selector | None = None

    @property
    def text(self) -> str:
        return to_utf8(self.body, self.encoding).decode(errors="replace")

    def json(self) -> Any:
        return json.loads(self.text)

    @property
    def selector(self) -> "Selector":
        from parsel import Selector

        if self._selector is None:
            self._selector = Selector(self.text, type="html")
        return self._selector

    def css(self, query: str) -> "SelectorList[Selector]":
        return self.selector.css(query)

    def xpath(self, query: str, **variables: Any) -> "SelectorList[Selector]":
        return self.selector.xpath(query, **variables)

    def urljoin(self, href: str) -> str:
        return self.resolve(href) or href

    def resolve(self, href: str) -> str | None:
        return next(iter(resolve_links([href], self.url, self.encoding)), None)
