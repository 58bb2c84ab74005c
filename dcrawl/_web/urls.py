"""Normalises URLs, which decides when two of them are the same page.

Every URL passes through `normalize` once, where it enters: as a seed, a link or a redirect target.
From there on it is ASCII without white space, and is compared and taken apart as a plain string.
"""

import re

from ada_url import URL, HostType, join_url

from dcrawl._model.errors import InvalidInput, hide_password
from dcrawl._web.hash_routes import with_route

# `localhost:8000` and `user:password@example.com` only look as if they began with a scheme.
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:(?!\d+(?:[/?#]|$)|[^/]*@)|mailto:", re.IGNORECASE)
_HIGH_BYTE = re.compile(r"[\x80-\xff]")

# DNS allows 253 characters, and encoding an international name takes quadratic time.
_LONGEST_HOST = 512
_AUTHORITY = re.compile(r"[\0- ]*+(?:[a-z]++:[/\\]*+|[/\\]{2,}+)([^/\\?#]*+)", re.IGNORECASE)
_IGNORED_IN_URLS = re.compile(r"[\t\n\r]+")

# A quick check of a URL that should have been normalised already.
looks_normal = re.compile(r"https?://[!-.0-~]+/[!-~]*").fullmatch


def normalize(url: str, base: str | None = None) -> str | None:
    """Parse as a browser does, and drop fragment and credentials. None unless it is http(s)."""
    if len(url) > _LONGEST_HOST and _has_overlong_host(url):
        return None
    try:
        href = join_url(base or "about:blank", url)  # takes half the time of a URL object
    except ValueError:
        return None
    if not href.startswith(("http://", "https://")):
        return None
    if "@" in href:
        parsed = URL(href)
        parsed.username = parsed.password = ""
        href = parsed.href
    return href.partition("#")[0]


def _has_overlong_host(url: str) -> bool:
    authority = _AUTHORITY.match(_IGNORED_IN_URLS.sub("", url))
    return authority is not None and len(authority[1].rpartition("@")[2]) > _LONGEST_HOST


def redirect_target(location: str, url: str) -> str | None:
    """Where a `Location` header, read as Latin-1, leads from `url`."""
    # The header has no declared encoding, so escape its bytes to send the same ones back.
    return normalize(_HIGH_BYTE.sub(lambda byte: f"%{ord(byte[0]):02X}", location), url)


def parse_seed(text: str) -> str:
    """Normalise a URL as a person types it, perhaps without a scheme, or raise InvalidInput.

    It keeps a route, which `tidier_for` takes off unless the crawl follows routes.
    """
    typed = text.strip()
    if _SCHEME.match(typed):
        url = normalize(typed)
    elif typed.startswith(("/", ".", "\\")) and not typed.startswith("//"):
        url = None  # a file's path, which the URL parser would take for a host
    else:
        url = _guess_scheme(typed)
    if url is None:
        raise InvalidInput(f"{hide_password(text)!r} is not a valid http or https URL")
    return with_route(url, typed)


def _guess_scheme(typed: str) -> str | None:
    """Add https, or http for IP addresses, local names and unusual ports, which seldom have TLS."""
    plain, secure = normalize(f"http://{typed}"), normalize(f"https://{typed}")
    if plain is None or secure is None:
        return None
    # Each scheme hides its own default port, so it takes both to see which was typed.
    if port := URL(plain).port or URL(secure).port:
        return secure if port in ("443", "8443") else plain
    name = hostname_of(plain).removesuffix(".")
    is_local = "." not in name or name.endswith(".localhost")
    return plain if is_local or URL(plain).host_type != HostType.DEFAULT else secure


def origin_of(url: str) -> str:
    """Return the origin of a normalised URL, such as `https://example.com:8443`."""
    return url[: url.index("/", 8)]


def hostname_of(url: str) -> str:
    """Return the hostname of a normalised URL, such as `example.com` or `[::1]`."""
    host = url.split("/", 3)[2]
    return host if host.endswith("]") else host.rpartition(":")[0] or host
