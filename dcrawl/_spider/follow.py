"""A request as a handler yields it. All is checked at once, so errors show the handler's line."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any
from urllib.parse import urlencode

import msgspec

from dcrawl._model.errors import InvalidInput
from dcrawl._model.follow import FORM_TYPE, JSON_TYPE
from dcrawl._model.values import checked_meta, to_plain
from dcrawl._spider.request import checked_headers

MAX_BODY_BYTES = 1024 * 1024
_METHODS = "GET", "POST", "PUT", "PATCH", "DELETE"

_Data = Mapping[str, Any] | Sequence[tuple[str, Any]] | str | bytes


class Follow:
    """A request for the crawl to make. It is the same request if method, URL and body are.

    `url` may be relative to the page. `to` is the handler for the response, which sees `meta`.
    `data` is a form or a raw body, and `json` a value to send as JSON. Either implies POST.
    """

    __slots__ = "body", "headers", "meta", "method", "prefer", "to", "url"

    def __init__(
        self,
        url: str,
        *,
        to: Callable[..., object] | str | None = None,
        meta: Mapping[str, Any] | None = None,
        prefer: bool = False,
        method: str | None = None,
        data: _Data | None = None,
        json: object = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        if not (to is None or isinstance(to, str) or callable(to)):
            raise InvalidInput(f"to= takes a handler or its name, not {type(to).__name__}")
        self.url = _checked_url(url)
        self.to = to
        self.meta = {} if meta is None else checked_meta(meta)
        self.prefer = bool(prefer)
        self.body, content_type = _encode_body(data, json)
        self.method = _checked_method(method, has_body=self.body is not None)
        self.headers = {"Content-Type": content_type} if content_type else {}
        if headers is not None:
            for name, value in checked_headers(headers).items():
                self.headers["Content-Type" if name.lower() == "content-type" else name] = value

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Follow):
            return NotImplemented
        return all(getattr(self, name) == getattr(other, name) for name in self.__slots__)

    def __repr__(self) -> str:
        return f"<Follow {self.method} {self.url}>"


def _checked_url(url: object) -> str:
    if url is None:
        raise InvalidInput("a Follow's URL is None: did a selector match nothing?")
    text, _ = to_plain(url, "URL", MAX_BODY_BYTES)
    if not isinstance(text, str):
        raise InvalidInput(f"a Follow's URL must be a string, not {type(url).__name__}")
    return text


def _checked_method(method: object, has_body: bool) -> str:
    if method is None:
        return "POST" if has_body else "GET"
    if not isinstance(method, str) or method.upper() not in _METHODS:
        raise InvalidInput(f"method must be one of {', '.join(_METHODS)}, not {method!r}")
    if has_body and method.upper() == "GET":
        raise InvalidInput("a GET has no body: put the fields in the URL's query")
    return method.upper()


def _encode_body(data: _Data | None, json: object) -> tuple[bytes | None, str | None]:
    """Return the body and its Content-Type. That of a raw body is for the spider to give."""
    if json is not None:
        if data is not None:
            raise InvalidInput("a Follow takes data or json, not both")
        return msgspec.json.encode(to_plain(json, "json", MAX_BODY_BYTES)[0]), JSON_TYPE
    if data is None:
        return None, None
    if isinstance(data, bytes):
        if len(data) > MAX_BODY_BYTES:
            raise InvalidInput(f"data is larger than {MAX_BODY_BYTES:,} bytes")
        return data, None
    plain, _ = to_plain(data, "data", MAX_BODY_BYTES)
    return (plain.encode(), None) if isinstance(plain, str) else (_encode_form(plain), FORM_TYPE)


def _encode_form(form: object) -> bytes:
    """Encode fields as requests does: a list repeats its field, and None leaves it out."""
    pairs = [list(pair) for pair in form.items()] if isinstance(form, dict) else form
    if not isinstance(pairs, list) or not all(isinstance(p, list) and len(p) == 2 for p in pairs):
        raise InvalidInput("data must be a dict, a list of pairs, a string or bytes")
    fields = []
    for name, given in pairs:
        for value in given if isinstance(given, list) else [given]:
            if isinstance(value, dict | list):
                raise InvalidInput(f"data[{name!r}] is nested, which a form cannot be: use json=")
            if value is not None:
                fields.append((name, value))
    return urlencode(fields).encode()
