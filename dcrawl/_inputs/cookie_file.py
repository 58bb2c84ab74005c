"""Cookies in the Netscape format, as curl, wget and browser extensions write it."""

import re

from dcrawl._inputs.lines import read_lines
from dcrawl._model.errors import InvalidInput
from dcrawl._web.cookies import Cookie
from dcrawl._web.urls import hostname_of, normalize

_FIELDS = ("domain", "subdomains", "path", "secure", "expiry", "name", "value")
_SPACES = re.compile(" +")
_JSON = re.compile(r'\s*(?:\{|\[\s*(?:[{"\]]|$))')
_DOMAIN = re.compile(r"[^\s/\\?#@,;\"']+")
_EXPIRY = re.compile(r"-?[0-9]{1,20}(?:\.[0-9]*)?")
_FLAGS = {"true": True, "false": False}


def read_cookie_file(data: bytes, name: str) -> list[Cookie]:
    """Return every cookie, expired or not. Errors never quote the file, which holds secrets."""
    lines, encoding = read_lines(data, name)
    # Cookies are sent as the bytes in the file, except that UTF-16 is sent as UTF-8.
    wire_encoding = "cp1252" if encoding == "cp1252" else "utf-8"
    cookies = []
    for number, written in enumerate(lines, 1):
        line = written.lstrip().removeprefix("#HttpOnly_")
        if not line or line.startswith("#"):
            continue
        if _JSON.match(line):
            raise InvalidInput(f"{name} is JSON; export the cookies in Netscape format instead")
        try:
            cookies.append(_cookie(line, wire_encoding, http_only=line != written.lstrip()))
        except ValueError as error:
            raise InvalidInput(f"{name}, line {number}: {error}") from None
    return cookies


def _cookie(line: str, wire_encoding: str, http_only: bool) -> Cookie:
    # Copying from a terminal turns tabs into spaces, and editors trim the tab of an empty value.
    line = line.rstrip(" \t")
    fields = line.split("\t") if "\t" in line else _SPACES.split(line, len(_FIELDS) - 1)
    if len(fields) == len(_FIELDS) - 1:
        fields.append("")
    if len(fields) != len(_FIELDS):
        raise ValueError(f"expected {len(_FIELDS)} fields between tabs: {', '.join(_FIELDS)}")
    domain, subdomains, path, secure, expiry, name, value = (field.strip(" ") for field in fields)
    if not path.startswith("/"):
        raise ValueError("the third field must be a path that begins with a slash")
    name, value, path = (
        text.encode(wire_encoding).decode("latin-1") for text in (name, value, path)
    )
    return Cookie(
        name=name,
        value=value,
        domain=_hostname(domain),
        path=path,
        host_only=not _flag(subdomains, "subdomains"),
        secure=_flag(secure, "secure"),
        expires=_expiry(expiry),
        http_only=http_only,
    )


def _hostname(domain: str) -> str:
    """Normalise the domain field, where curl omits IPv6's brackets and wget adds the port."""
    host = domain.removeprefix(".")
    url = _DOMAIN.fullmatch(host) and (normalize(f"http://{host}") or normalize(f"http://[{host}]"))
    if not url:
        raise ValueError("the domain is not a hostname")
    return hostname_of(url)


def _flag(text: str, field: str) -> bool:
    if text.lower() not in _FLAGS:
        raise ValueError(f"the {field} field must be TRUE or FALSE")
    return _FLAGS[text.lower()]


def _expiry(text: str) -> float | None:
    """Return None for a session cookie, whose expiry is 0, -1 or empty."""
    if text and not _EXPIRY.fullmatch(text):
        raise ValueError("the expiry must be a number of seconds since 1970")
    return float(text) if text and float(text) > 0 else None
