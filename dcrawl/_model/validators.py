"""Checks of what users give. Each returns the value to keep, or raises ValueError."""

import base64
import itertools
import os
import re
import ssl
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from dcrawl._files import read_file
from dcrawl._model.errors import InvalidInput, InvalidOption, hide_password

Check = Callable[[Any], Any]

_HEADER = re.compile(r"([\w!#$%&'*+.^`|~-]+):[ \t]*([^\x00-\x08\n-\x1f\x7f]*)", re.ASCII)
_UNDECODED = re.compile(r"[\ud800-\udfff]")
_PROXY_SCHEMES = ("http", "https", "socks5", "socks5h")
_PEM_BEGINS = "-----BEGIN CERTIFICATE-----"
_MAX_PEM_BYTES = 2 * 1024 * 1024
_FIELD_NAME = re.compile(r"[^\W\d][\w-]{0,63}")
_ATTRIBUTE_AT_END = re.compile(r"\s*@([\w:.-]+)\s*$")
_FUNCTION = re.compile(r"[^\W\d]\w*(\.[^\W\d]\w*)+")
_SHORT_NAME = re.compile(r"\w[\w.+-]{0,63}", re.ASCII)
_YEAR = 365 * 24 * 3600


def whole_number(least: int, most: int = 10**12) -> Check:
    def check(value: object) -> object:
        if not isinstance(value, int) or isinstance(value, bool) or value < least:
            raise ValueError(f"must be a whole number, {least} or more, not {value!r}")
        if value > most:
            raise ValueError(f"must be at most {most:,}, not {value!r}")
        return value

    return check


def number(least: float, most: float = _YEAR) -> Check:
    def check(value: object) -> object:
        if not isinstance(value, int | float) or isinstance(value, bool) or not value >= least:
            plain = f"{least:f}".rstrip("0").rstrip(".")
            raise ValueError(f"must be a number, {plain} or more, not {value!r}")
        if value > most:
            raise ValueError(f"must be at most {most:,}, not {value!r}")
        return float(value)

    return check


def checked(name: str, value: Any, check: Check) -> Any:
    try:
        return check(value)
    except InvalidInput:
        raise
    except ValueError as error:
        raise InvalidOption(name, str(error)) from None


def texts(value: object) -> tuple[str, ...]:
    values = [value] if isinstance(value, str) else value
    if not isinstance(values, list | tuple | set) or not all(isinstance(v, str) for v in values):
        raise ValueError("must be a string or a list of strings")
    if any(_UNDECODED.search(text) for text in values):
        raise ValueError("must be valid UTF-8")
    return tuple(values)


def patterns(value: object) -> tuple[str, ...]:
    given = texts(value)
    for pattern in given:
        try:
            re.compile(pattern)
        except (re.error, OverflowError, RecursionError) as error:
            raise ValueError(f"{pattern!r} is not a regular expression: {error}") from None
    return given


def headers(value: object) -> tuple[str, ...]:
    lines = texts([f"{k}: {v}" for k, v in value.items()] if isinstance(value, Mapping) else value)
    # The line is not quoted back, since it may hold a secret.
    if not all(map(is_header, lines)):
        raise ValueError("must have the form 'Name: value', on one line")
    return lines


def is_header(line: str) -> bool:
    return bool(_HEADER.fullmatch(line)) and not _UNDECODED.search(line)


def user_agent(value: object) -> object:
    if not isinstance(value, str) or not value.strip() or not is_header(f"User-Agent: {value}"):
        raise ValueError(f"must be one line of text, not {value!r}")
    return value.strip()


def login(value: object) -> str:
    text = ":".join(value) if isinstance(value, tuple) else value
    if not isinstance(text, str) or ":" not in text or not text.isprintable():
        raise ValueError("must have the form USER:PASSWORD")
    return text


def file_path(value: object) -> str:
    if not isinstance(value, str | os.PathLike):
        raise ValueError("must be the path of a file")
    return str(value)


def certificates(value: object) -> str:
    """Return the certificates in a PEM file, since workers on other machines lack the file."""
    text = file_path(value)
    if _PEM_BEGINS not in text:
        text = read_file(text, _MAX_PEM_BYTES).replace(b"\0", b"").decode("latin-1")
    # Keep only the certificates, so that a private key in the same file never reaches Redis.
    found = re.findall(f"{_PEM_BEGINS}([^-]*)-----END CERTIFICATE-----", text)
    try:
        blocks = [ssl.DER_cert_to_PEM_cert(base64.b64decode(block)) for block in found]
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata="".join(blocks))
    except (ValueError, ssl.SSLError):
        raise ValueError("must hold one or more certificates in PEM format") from None
    return "".join(blocks)


def proxy(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError("must be a URL such as http://host:3128")
    url = value if "://" in value else f"http://{value}"
    try:
        parts = urlsplit(url)
        valid = parts.scheme in _PROXY_SCHEMES and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or not url.isprintable():
        raise ValueError(f"must be a URL such as http://host:3128, not {hide_password(url)!r}")
    return url.replace("socks5://", "socks5h://", 1)  # the proxy resolves names, not dcrawl


def proxies(value: object) -> str | tuple[str, ...] | None:
    """Return a lone proxy as a string, which is how crawl version 1 stores it."""
    given = value if isinstance(value, list | tuple) else [value]
    urls = tuple(dict.fromkeys(map(proxy, given)))
    return urls[0] if len(urls) == 1 else urls or None


def some_of(*allowed: str) -> Check:
    def check(value: object) -> tuple[str, ...]:
        given = texts(value)
        for word in given:
            if word not in allowed:
                raise ValueError(f"must be one of {', '.join(allowed)}, not {word!r}")
        return tuple(word for word in allowed if word in given)

    return check


def split_extraction(rule: str) -> tuple[str, str, str | None]:
    """Return the name, selector and attribute of `NAME=CSS@attribute`."""
    name, _, selector = rule.partition("=")
    attribute = _ATTRIBUTE_AT_END.search(selector)
    if attribute is None:
        return name.strip(), selector.strip(), None
    return name.strip(), selector[: attribute.start()].strip(), attribute[1].lower()


def css_selectors(value: object) -> tuple[str, ...]:
    from selectolax.lexbor import LexborHTMLParser, SelectolaxError

    selectors = texts(value)
    # They are used as one list, in which an unclosed bracket would swallow those after it.
    for selector in (*selectors, ", ".join(selectors)) if selectors else ():
        try:
            LexborHTMLParser("").css(selector)
        except SelectolaxError:
            raise ValueError(f"{selector!r} is not a CSS selector") from None
    return selectors


def extractions(value: object) -> tuple[str, ...]:
    rules = texts([f"{k}={v}" for k, v in value.items()] if isinstance(value, Mapping) else value)
    names = set()
    for rule in rules:
        name, selector, _ = split_extraction(rule)
        if not _FIELD_NAME.fullmatch(name) or not selector:
            raise ValueError(f"must have the form NAME=CSS or NAME=CSS@attribute, not {rule!r}")
        if name.lower() in names:  # tables tell no two columns apart by case
            raise ValueError(f"names {name!r} twice")
        names.add(name.lower())
        css_selectors(selector)
    return rules


def function_name(value: object) -> str:
    if not isinstance(value, str) or not _FUNCTION.fullmatch(value):
        raise ValueError(f"must have the form module.function, not {value!r}")
    return value


def short_name(value: object) -> str:
    """Check the name of a pool, or the name or version of a spider."""
    if not isinstance(value, str) or not _SHORT_NAME.fullmatch(value):
        raise ValueError(f"must be 1 to 64 letters, digits and any of _.+-, not {value!r}")
    return value


def spider_id(value: object) -> str:
    if not isinstance(value, str) or not all(map(_SHORT_NAME.fullmatch, value.split("@", 1))):
        raise ValueError(f"must be a Spider, its NAME or its NAME@VERSION, not {value!r}")
    return value


def arguments(value: object) -> tuple[str, ...]:
    """Return `NAME=VALUE` texts in order of their names. No message quotes a value."""
    if isinstance(value, Mapping):
        if not all(isinstance(part, str) for pair in value.items() for part in pair):
            raise ValueError("must map strings to strings")
        pairs = [(name, "=", text) for name, text in value.items()]
    else:
        pairs = [arg.partition("=") for arg in texts(value)]
    if not all(_FIELD_NAME.fullmatch(name) and equals for name, equals, _ in pairs):
        raise ValueError("must have the form NAME=VALUE, with a NAME of letters, digits, _ and -")
    pairs.sort()
    for (name, *_), (next_name, *_) in itertools.pairwise(pairs):
        if name == next_name:
            raise ValueError(f"names {name!r} twice")
    return texts(["".join(pair) for pair in pairs])


def folder_or_url(value: object) -> str:
    """Make a folder's path absolute, since workers run in other folders."""
    if not isinstance(value, str | os.PathLike) or not str(value).strip():
        raise ValueError("must be a folder, or a URL such as s3://bucket/folder")
    text = str(value)
    return text if "://" in text else str(Path(text).expanduser().absolute())
