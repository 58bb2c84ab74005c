"""The crawl options. Each is declared once, here, for Python and the command line alike."""

import base64
import difflib
import os
import re
import ssl
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self, get_args, get_origin
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta

from dcrawl._errors import InvalidInput, InvalidOption, hide_password
from dcrawl._files import read_file
from dcrawl._version import __version__

DEFAULT_SLOTS = 256
DEFAULT_LEASE_TIMEOUT = 15.0

Check = Callable[[Any], Any]  # returns the value to keep, or raises ValueError with the problem

_HEADER = re.compile(r"([\w!#$%&'*+.^`|~-]+):[ \t]*([^\x00-\x08\n-\x1f\x7f]*)", re.ASCII)
_UNDECODED = re.compile(r"[\ud800-\udfff]")
_PROXY_SCHEMES = ("http", "https", "socks5", "socks5h")
_PEM_BEGINS = "-----BEGIN CERTIFICATE-----"
_MOST_PEM_BYTES = 2 * 1024 * 1024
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
            raise ValueError(f"must be a number, {least:g} or more, not {value!r}")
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


def _texts(value: object) -> tuple[str, ...]:
    values = [value] if isinstance(value, str) else value
    if not isinstance(values, list | tuple | set) or not all(isinstance(v, str) for v in values):
        raise ValueError("must be a string or a list of strings")
    if any(_UNDECODED.search(text) for text in values):
        raise ValueError("must be valid UTF-8")
    return tuple(values)


def _patterns(value: object) -> tuple[str, ...]:
    patterns = _texts(value)
    for pattern in patterns:
        try:
            re.compile(pattern)
        except (re.error, OverflowError, RecursionError) as error:
            raise ValueError(f"{pattern!r} is not a regular expression: {error}") from None
    return patterns


def _headers(value: object) -> tuple[str, ...]:
    lines = _texts([f"{k}: {v}" for k, v in value.items()] if isinstance(value, Mapping) else value)
    # The line is not quoted back, since it may hold a secret.
    if not all(_HEADER.fullmatch(line) for line in lines):
        raise ValueError("must have the form 'Name: value', on one line")
    return lines


def _user_agent(value: object) -> object:
    if not isinstance(value, str) or not value.strip() or not value.isprintable():
        raise ValueError(f"must be one line of text, not {value!r}")
    return value.strip()


def _login(value: object) -> str:
    login = ":".join(value) if isinstance(value, tuple) else value
    if not isinstance(login, str) or ":" not in login or not login.isprintable():
        raise ValueError("must have the form USER:PASSWORD")
    return login


def _path(value: object) -> str:
    if not isinstance(value, str | os.PathLike):
        raise ValueError("must be the path of a file")
    return str(value)


def _certificates(value: object) -> str:
    """The certificates themselves, since workers on other machines do not have the file."""
    text = _path(value)
    if _PEM_BEGINS not in text:
        text = read_file(text, _MOST_PEM_BYTES).replace(b"\0", b"").decode("latin-1")
    # Only these, so that a private key in the same file goes nowhere.
    found = re.findall(f"{_PEM_BEGINS}([^-]*)-----END CERTIFICATE-----", text)
    try:
        blocks = [ssl.DER_cert_to_PEM_cert(base64.b64decode(block)) for block in found]
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata="".join(blocks))
    except (ValueError, ssl.SSLError):
        raise ValueError("must hold one or more certificates in PEM format") from None
    return "".join(blocks)


def _proxy(value: object) -> str:
    url = str(value) if "://" in str(value) else f"http://{value}"
    try:
        parts = urlsplit(url)
        valid = parts.scheme in _PROXY_SCHEMES and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or not url.isprintable():
        raise ValueError(f"must be a URL such as http://host:3128, not {hide_password(url)!r}")
    return url.replace("socks5://", "socks5h://", 1)  # the proxy resolves names, not dcrawl


@dataclass(frozen=True)
class About:
    help: str
    metavar: str | None = None
    check: Check | None = None
    flags: tuple[str, ...] = ()  # where they do not follow from the name


def _about(*details: Any, **named: Any) -> Meta:
    return Meta(extra={"about": About(*details, **named)})


class Options(msgspec.Struct, frozen=True, kw_only=True):
    max_depth: Annotated[
        int | None, _about("Most clicks from a seed, by the shortest path.", "N", whole_number(0))
    ] = None
    max_pages: Annotated[
        int | None, _about("Most URLs to schedule for each site.", "N", whole_number(1))
    ] = None
    max_time: Annotated[
        float | None, _about("Start no request after this many seconds.", "S", number(0.001))
    ] = None
    max_redirects: Annotated[
        int, _about("Longest chain of redirects to follow.", "N", whole_number(0))
    ] = 20
    scope: Annotated[
        Literal["host", "origin", "subdomains", "prefix"],
        _about("Which URLs belong to a seed's site."),
    ] = "host"
    include: Annotated[
        tuple[str, ...], _about("Follow only URLs that match. Repeatable.", "RE", _patterns)
    ] = ()
    exclude: Annotated[
        tuple[str, ...], _about("Follow no URL that matches. Repeatable.", "RE", _patterns)
    ] = ()
    ignore_param: Annotated[
        tuple[str, ...],
        _about("Drop this URL parameter; 'utm_*' works. Repeatable.", "NAME", _texts),
    ] = ()
    sitemaps: Annotated[bool, _about("Also seed from the site's sitemaps.")] = False
    nofollow: Annotated[bool, _about("Follow no link that is marked nofollow.")] = False
    ignore_traps: Annotated[bool, _about("Turn off the guards against endless URLs.")] = False
    concurrency: Annotated[
        int, _about("Open requests per host, over all workers.", "N", whole_number(1, 10_000))
    ] = 8
    rate: Annotated[
        float | None, _about("Requests a second per host, over all workers.", "N", number(1e-5))
    ] = None
    timeout: Annotated[
        float, _about("Seconds for one whole request.", "S", number(0.001, 86_400))
    ] = 30.0
    retries: Annotated[
        int, _about("Further tries for a URL that fails.", "N", whole_number(0, 1000))
    ] = 2
    max_bytes: Annotated[
        int, _about("Largest body, after decompression.", "N", whole_number(1))
    ] = 32 * 1024 * 1024
    ignore_robots: Annotated[bool, _about("Neither fetch nor obey robots.txt.")] = False
    skip_duplicates: Annotated[
        bool, _about("Follow no links from a body already seen on the site.")
    ] = False
    user_agent: Annotated[
        str, _about("Its first word picks the robots.txt group.", "TEXT", _user_agent)
    ] = f"dcrawl/{__version__}"
    header: Annotated[
        tuple[str, ...],
        _about(
            "Send this header to the site. Repeatable.",
            "'NAME: VALUE'",
            _headers,
            flags=("-H", "--header"),
        ),
    ] = ()
    user: Annotated[
        str | None,
        _about("Log in by Basic authentication.", "USER:PASSWORD", _login, flags=("-u", "--user")),
    ] = None
    cookies: Annotated[
        str | None, _about("Start with these cookies, in Netscape format.", "FILE", _path)
    ] = None
    cacert: Annotated[
        str | None, _about("Trust these certificates (PEM) and no others.", "FILE", _certificates)
    ] = None
    insecure: Annotated[bool, _about("Accept any certificate.", flags=("-k", "--insecure"))] = False
    proxy: Annotated[
        str | None, _about("Send every request through this proxy.", "URL", _proxy)
    ] = None
    transport: Annotated[Literal["curl", "requests"], _about("The HTTP client.")] = "curl"

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        """Check keyword arguments. None stands for the default."""
        known = {option.name: option for option in declared_options()}
        values = {}
        for name, value in given.items():
            option = known.get("header" if name == "headers" else name)
            if option is None:
                near = difflib.get_close_matches(name, known, 1)
                hint = f"; did you mean {near[0]}?" if near else ""
                raise InvalidOption(name, f"is not a crawl option{hint}")
            if value is not None:
                values[option.name] = checked(name, value, option.about.check or option.check_type)
        # However it is given, the name that the site sees is the one that robots.txt goes by.
        for name, _, value in (line.partition(":") for line in values.get("header", ())):
            if name.lower() == "user-agent" and value.strip():
                values["user_agent"] = value.strip()
        return cls(**values)

    def secrets(self) -> list[str]:
        """The options whose values are never shown, and never written to a file."""
        holds_secret = {"header": self.header, "user": self.user, "cookies": self.cookies}
        holds_secret["proxy"] = self.proxy if "@" in (self.proxy or "") else None
        return [name for name, is_secret in holds_secret.items() if is_secret]

    def without_secrets(self) -> dict[str, Any]:
        secrets = self.secrets()
        return {k: v for k, v in msgspec.structs.asdict(self).items() if k not in secrets}

    def site_headers(self) -> dict[str, str]:
        """What is sent to the site itself. Nobody else sees more than the user agent."""
        headers = {"user-agent": ("User-Agent", self.user_agent)}
        if self.user:
            basic = f"Basic {base64.b64encode(self.user.encode()).decode()}"
            headers["authorization"] = "Authorization", basic
        for line in self.header:
            name, _, value = line.partition(":")
            headers[name.lower()] = name, value.strip()
        return dict(headers.values())


@dataclass(frozen=True)
class Declared:
    name: str
    type: Any
    default: Any
    about: About

    @property
    def flags(self) -> tuple[str, ...]:
        return self.about.flags or (flag_of(self.name),)

    @property
    def choices(self) -> tuple[str, ...]:
        return get_args(self.type) if get_origin(self.type) is Literal else ()

    def check_type(self, value: object) -> object:
        allowed = self.choices or (True, False)
        if value not in allowed:
            raise ValueError(f"must be one of {', '.join(map(str, allowed))}, not {value!r}")
        return value if self.choices else bool(value)


def flag_of(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def declared_options() -> Iterator[Declared]:
    for field in msgspec.structs.fields(Options):
        value_type, meta = get_args(field.type)
        yield Declared(field.name, value_type, field.default, meta.extra["about"])
