"""Parses and sends cookies as RFC 6265bis specifies.

`http.cookiejar` follows older drafts, and sends a host-only cookie to subdomains. No list of public
suffixes is needed here, since each site has cookies of its own.
"""

import re
from collections.abc import Iterable
from datetime import UTC, datetime

import msgspec

from dcrawl._web.hash_routes import without_route
from dcrawl._web.urls import hostname_of, origin_of

MAX_COOKIE_BYTES = 4096  # of name and value together
MAX_COOKIE_HEADER_BYTES = 6000  # nginx and Apache refuse a header of over 8 KiB
MAX_ATTRIBUTE_BYTES = 1024
MAX_COOKIE_AGE = 400 * 24 * 3600

_SPACE = " \t"
_UNSENDABLE = re.compile(r"[^\x20-\x3a\x3c-\x7e\x80-\xff]")  # controls, `;` and all past Latin-1
_ADDRESS = re.compile(r"\[.*\]|[\d.]+")
_LOOPBACK = re.compile(r"(?:.*\.)?localhost|127\.[\d.]+|\[::1\]")
_SECONDS = re.compile(r"-?[0-9]+")

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DATE_TOKEN = re.compile(r"[0-9a-z:\x7f-\xff]+")
_DATE_PARTS = {  # a token is the first of these that it can be, and that has not been found yet
    "time": re.compile(r"\d\d?:\d\d?:\d\d?(?!\d)"),
    "day": re.compile(r"\d\d?(?!\d)"),
    "month": re.compile("|".join(_MONTHS)),
    "year": re.compile(r"\d{2,4}(?!\d)"),
}


class Cookie(msgspec.Struct, frozen=True):
    """A cookie. The characters of its name and value are the bytes on the wire, as Latin-1."""

    name: str
    value: str
    domain: str  # as `hostname_of` gives it
    path: str = "/"
    host_only: bool = True
    secure: bool = False
    expires: float | None = None  # None lasts as long as the crawl
    created: float = 0.0
    http_only: bool = False  # hidden from scripts
    set_by: str | None = None  # "seed", "site" or "login"; None for the user's and their renewals
    offered_by: str | None = None  # the page that set it, if it is kept only as a spare
    overrides: str | None = None  # a hash of the user's Cookie header, if that has its name too

    def __post_init__(self) -> None:
        if _UNSENDABLE.search(self.name + self.value) or "=" in self.name:
            raise ValueError("the cookie holds a character that cannot be sent")
        if not 0 < len(self.name) + len(self.value) <= MAX_COOKIE_BYTES:
            raise ValueError(f"a cookie must have from 1 to {MAX_COOKIE_BYTES} bytes")

    @property
    def key(self) -> str:
        """A cookie replaces the one with the same key."""
        return f"{self.name}={self.domain}{self.path}{';spare' if self.offered_by else ''}"

    def has_expired(self, now: float) -> bool:
        return self.expires is not None and self.expires <= now


def parse_set_cookie(header: str, url: str, now: float) -> Cookie | None:
    """Parse one `Set-Cookie` from the normalised `url`. Return None if it must be ignored."""
    if _UNSENDABLE.search(header.replace(";", "").replace("\t", "")):
        return None
    pair, *rest = header.split(";")
    name, _, value = pair.partition("=") if "=" in pair else ("", "", pair)
    attributes = [
        (key.strip(_SPACE).lower(), text.strip(_SPACE))
        for key, _, text in (attribute.partition("=") for attribute in rest)
        if len(text.strip(_SPACE)) <= MAX_ATTRIBUTE_BYTES
    ]
    last = dict(attributes)

    hostname = hostname_of(url)
    domain = last.get("domain", "").removeprefix(".").lower()
    if domain and not (
        domain == hostname or ("." in domain[:-1] and _is_subdomain(hostname, domain))
    ):
        return None
    path = last.get("path", "")
    try:
        cookie = Cookie(
            name=name.strip(_SPACE),
            value=value.strip(_SPACE),
            domain=domain or hostname,
            path=path if path.startswith("/") else _path_of(url).rpartition("/")[0] or "/",
            host_only=not domain,
            secure="secure" in last,
            expires=_expiry(attributes, now),
            created=now,
            http_only="httponly" in last,
        )
    except ValueError:
        return None
    if cookie.secure and not _is_secure(url):
        return None
    return cookie if _obeys_name_prefix(cookie, has_path="path" in last) else None


def cookie_header(cookies: Iterable[Cookie], url: str, now: float) -> str | None:
    """The `Cookie` header for a request to the normalised `url`, if it gets one."""
    hostname, path = hostname_of(url), _path_of(url)
    sent = [
        cookie
        for cookie in cookies
        if _domain_matches(cookie, hostname)
        and _path_matches(cookie.path, path)
        and not cookie.has_expired(now)
        and (not cookie.secure or _is_secure(url))
    ]
    sent.sort(key=lambda cookie: (-len(cookie.path), cookie.created))
    pairs = (f"{cookie.name}={cookie.value}" if cookie.name else cookie.value for cookie in sent)
    return "; ".join(pairs) or None


def belongs_to(cookie: Cookie, hostname: str) -> bool:
    """Whether it could ever be sent to that host, its `www.` twin or its subdomains."""
    bare = hostname.removeprefix("www.")
    return (
        _domain_matches(cookie, hostname)
        or cookie.domain == bare
        or _is_subdomain(cookie.domain, hostname)
    )


def _domain_matches(cookie: Cookie, hostname: str) -> bool:
    return hostname == cookie.domain or (
        not cookie.host_only and _is_subdomain(hostname, cookie.domain)
    )


def _is_subdomain(hostname: str, domain: str) -> bool:
    return hostname.endswith(f".{domain}") and not _ADDRESS.fullmatch(hostname)


def _path_matches(cookie_path: str, path: str) -> bool:
    return path == cookie_path or path.startswith(cookie_path.removesuffix("/") + "/")


def _path_of(url: str) -> str:
    return without_route(url)[len(origin_of(url)) :].partition("?")[0]


def _is_secure(url: str) -> bool:
    """Whether secure cookies may go to `url`. As in browsers, loopback counts as secure."""
    return url.startswith("https:") or _LOOPBACK.fullmatch(hostname_of(url)) is not None


def _obeys_name_prefix(cookie: Cookie, has_path: bool) -> bool:
    name = (cookie.name or cookie.value).lower()
    if not name.startswith(("__secure-", "__host-")):
        return True
    is_for_whole_host = cookie.host_only and has_path and cookie.path == "/"
    return (
        bool(cookie.name) and cookie.secure and (is_for_whole_host or name.startswith("__secure-"))
    )


def _expiry(attributes: list[tuple[str, str]], now: float) -> float | None:
    """The last valid `Max-Age`, else the last valid `Expires`."""
    for name, value in reversed(attributes):
        if name == "max-age" and _SECONDS.fullmatch(value):
            # A deletion expires at 0, so that it also holds on a worker whose clock is behind.
            return now + min(int(value), MAX_COOKIE_AGE) if int(value) > 0 else 0.0
    for name, value in reversed(attributes):
        if name == "expires" and (moment := _parse_date(value)) is not None:
            return min(moment, now + MAX_COOKIE_AGE)
    return None


def _parse_date(text: str) -> float | None:
    found: dict[str, str] = {}
    for token in _DATE_TOKEN.findall(text.lower()):
        for part, pattern in _DATE_PARTS.items():
            if part not in found and (match := pattern.match(token)):
                found[part] = match[0]
                break
    if len(found) < len(_DATE_PARTS):
        return None
    year, month, day = int(found["year"]), _MONTHS.index(found["month"]) + 1, int(found["day"])
    year += 2000 if year < 70 else 1900 if year < 100 else 0
    hour, minute, second = map(int, found["time"].split(":"))
    try:
        moment = datetime(year, month, day, hour, minute, second, tzinfo=UTC)
    except ValueError:
        return None
    return moment.timestamp() if year > 1600 else None
