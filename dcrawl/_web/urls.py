"""What makes two URLs one page.

Every URL passes through `normalize` once, where it enters: as a seed, a link or a redirect target.
From there on it is ASCII without white space, and is compared and taken apart as a plain string.
"""

import re

from ada_url import URL, HostType

from dcrawl._errors import InvalidInput, hide_password

# `localhost:8000` and `user:password@example.com` only look as if they began with a scheme.
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:(?!\d+(?:[/?#]|$)|[^/]*@)|mailto:", re.IGNORECASE)


def normalize(url: str, base: str | None = None) -> str | None:
    """Parse as a browser does, less fragment and credentials. None unless it is an http(s) URL."""
    try:
        parsed = URL(url, base)
    except ValueError:
        return None
    href = parsed.href
    if not href.startswith(("http://", "https://")):
        return None
    if "@" in href:
        parsed.username = parsed.password = ""
        href = parsed.href
    return href.partition("#")[0]


def parse_seed(text: str) -> str:
    """Normalise a URL as a person types it, perhaps without a scheme, or raise InvalidInput."""
    typed = text.strip()
    if _SCHEME.match(typed):
        url = normalize(typed)
    elif typed.startswith(("/", ".", "\\")) and not typed.startswith("//"):
        url = None  # a file's path, which the URL parser would take for a host
    else:
        url = normalize(f"http://{typed}")
        if url and not _expects_plain_http(url):
            url = normalize(f"https://{typed}")
    if url is None:
        raise InvalidInput(f"{hide_password(text)!r} is not a valid http or https URL")
    return url


def _expects_plain_http(url: str) -> bool:
    """Addresses, local names and odd ports seldom have a certificate."""
    parsed = URL(url)
    if parsed.port:
        return parsed.port not in ("443", "8443")
    name = parsed.hostname
    return parsed.host_type != HostType.DEFAULT or "." not in name or name.endswith(".localhost")


def origin_of(url: str) -> str:
    """`https://example.com:8443`, of a normalised URL."""
    return url[: url.index("/", 8)]


def hostname_of(url: str) -> str:
    """`example.com` or `[::1]`, of a normalised URL."""
    host = url.split("/", 3)[2]
    return host if host.endswith("]") else host.rpartition(":")[0] or host
