"""The response that a handler gets. Its text and its tree are made on first use, and once."""

import copy
import functools
import json
import re
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from requests.structures import CaseInsensitiveDict

from dcrawl._model.errors import InvalidInput, hide_password
from dcrawl._web import encodings, mime
from dcrawl._web.hash_routes import with_route, without_route
from dcrawl._web.links import resolve_base, resolve_links
from dcrawl._web.urls import normalize

if TYPE_CHECKING:
    from parsel import Selector, SelectorList

_T = TypeVar("_T")

_XML_OPENING = re.compile(rb"(?:\xef\xbb\xbf)?\s*<\?xml\s")
_BASE_TAG = re.compile(rb"<[Bb][Aa][Ss][Ee][\s/]")
_BASE_HREF = "//base[not(ancestor::svg or ancestor::math or ancestor::template)]/@href"


def _once(method: Callable[["Response"], _T]) -> Callable[["Response"], _T]:
    """Keep a method's result. Python 3.11's `cached_property` makes all threads take turns."""
    name = f"_kept_{method.__name__}"

    @functools.wraps(method)
    def kept(response: "Response") -> _T:
        results: dict[str, _T] = vars(response)
        if name not in results:
            results[name] = method(response)
        return results[name]

    return kept


class Response:
    """A response, as a handler gets it. Build one yourself to test a handler.

    `encoding` is the page's encoding, which is otherwise worked out. A `body` that is a string is
    kept as UTF-8, so `encoding` then applies only to the queries of its links.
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
        if not (normalized := normalize(url)):
            raise InvalidInput(f"{hide_password(url)!r} is not a valid http or https URL")
        if not isinstance(body, bytes | str):
            raise InvalidInput(f"body must be a string or bytes, not {type(body).__name__}")
        self.url = with_route(normalized, url)
        self.status = status
        self.headers: Mapping[str, str] = CaseInsensitiveDict(headers)
        self.body = body.encode() if isinstance(body, str) else body
        self.meta = copy.deepcopy(dict(meta or {}))  # the record keeps the original
        self.args = dict(args or {})
        self.is_vetted = False  # a worker's own parser has read the markup within its limits
        self._was_text = isinstance(body, str)
        self._known_encoding = encodings.encoding_named(encoding)
        if encoding and not self._known_encoding:
            raise InvalidInput(f"{encoding!r} is not an encoding that browsers know")

    def __repr__(self) -> str:
        return f"<Response {self.status} {self.url}>"

    @property
    @_once
    def text(self) -> str:
        return self._utf8().decode(errors="replace")

    def json(self) -> Any:
        return json.loads(self.text)

    @property
    @_once
    def selector(self) -> "Selector":
        """The parsel Selector of the whole document."""
        from dcrawl._spider.tree import build_selector

        markup = self._utf8()
        if not encodings.is_utf8(markup):
            markup = markup.decode(errors="replace").encode()  # `text` would stay in memory
        return build_selector(markup, "xml" if self._is_xml() else "html", self.url, self.is_vetted)

    def css(self, query: str) -> "SelectorList[Selector]":
        return self.selector.css(query)

    def xpath(
        self, query: str, namespaces: Mapping[str, str] | None = None, **variables: Any
    ) -> "SelectorList[Selector]":
        return self.selector.xpath(query, namespaces, **variables)

    def urljoin(self, href: str) -> str:
        """Return the URL that a link on this page leads to, or `href` if that is not http(s)."""
        if not isinstance(href, str):
            raise InvalidInput(f"urljoin takes a string, not {type(href).__name__}")
        urls = resolve_links([href], self._base(), self._encoding() if self._is_html() else "utf-8")
        _, mark, fragment = href.rstrip().partition("#")
        return urls[0] + mark + fragment if urls else href

    @_once
    def _base(self) -> str | None:
        may_have_base = self._is_html() and _BASE_TAG.search(self._utf8())
        href = self.xpath(_BASE_HREF).get() if may_have_base else None
        url = without_route(self.url)
        return url if href is None else resolve_base(href, url, self._encoding())

    @_once
    def _utf8(self) -> bytes:
        return encodings.to_utf8(self.body, "utf-8" if self._was_text else self._encoding())

    @_once
    def _encoding(self) -> str:
        if self._known_encoding or self._was_text:
            return self._known_encoding or "utf-8"
        body, label = self.body, mime.charset(self._content_type())
        if self._is_xml() or self._media_type() == mime.XHTML:
            return encodings.xml_encoding(body, label)
        if self._media_type().endswith("json"):
            return encodings.json_encoding(body, label)
        if not self._is_html():
            return encodings.text_encoding(body, label)
        if declared := encodings.declared_encoding(body, label):
            return declared
        from dcrawl._web.html import parse_html  # it finds a charset that is declared late

        return parse_html(None, body, flat=True).encoding

    @_once
    def _is_html(self) -> bool:
        return mime.may_be_page(self._content_type()) and not self._is_xml()

    def _is_xml(self) -> bool:
        if self._media_type() in mime.PAGE_TYPES:
            return False
        return self._media_type().endswith(("/xml", "+xml")) or bool(_XML_OPENING.match(self.body))

    def _media_type(self) -> str:
        return mime.media_type(self._content_type()) or ""

    def _content_type(self) -> str | None:
        return self.headers.get("content-type")
