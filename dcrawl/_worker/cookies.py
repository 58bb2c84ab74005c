"""A worker's copy of one site's cookies."""

import time
from collections.abc import Iterable

import msgspec
from msgspec.structs import replace

from dcrawl._frontier.messages import pack_cookie
from dcrawl._web.cookies import Cookie, cookie_header, parse_set_cookie

# Many sites push a cookie's expiry on with every response. That is not worth telling the fleet.
_SAME_EXPIRY = 60.0
_MOST_PER_RESPONSE = 200

_decode = msgspec.json.Decoder(Cookie).decode


class Jar:
    def __init__(self) -> None:
        self.version = 0
        self._cookies: dict[str, Cookie] = {}

    def header_for(self, url: str) -> str | None:
        return cookie_header(self._cookies.values(), url, time.time()) if self._cookies else None

    def for_scripts(self, url: str) -> list[tuple[str, str]]:
        """Return the names and values that a page at this URL sees in `document.cookie`."""
        shown = (cookie for cookie in self._cookies.values() if not cookie.http_only)
        header = cookie_header(shown, url, time.time()) or ""
        pairs = (pair.partition("=") for pair in header.split("; "))
        return [(name, value) for name, is_named, value in pairs if is_named]

    def replace(self, version: int, packed: Iterable[str]) -> None:
        self.version = version
        self._cookies = {cookie.key: cookie for cookie in map(_decode, packed)}

    def take(self, set_cookie: str, url: str) -> dict[str, str]:
        """Keep what a response sets. Return the changes, in the form that cookies.lua takes."""
        now, changes = time.time(), {}
        for line in set_cookie.split("\n")[:_MOST_PER_RESPONSE]:
            cookie = parse_set_cookie(line, url, now)
            if cookie is None:
                continue
            if cookie.has_expired(now):
                if self._cookies.pop(cookie.key, None):
                    changes[cookie.key] = ""
            elif not _is_same(cookie, self._cookies.get(cookie.key)):
                self._cookies[cookie.key] = cookie
                changes[cookie.key] = pack_cookie(cookie)
        return changes


def _is_same(new: Cookie, old: Cookie | None) -> bool:
    if old is None or abs((new.expires or 0) - (old.expires or 0)) > _SAME_EXPIRY:
        return False
    return replace(new, expires=old.expires, created=old.created) == old
