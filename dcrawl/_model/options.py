"""The crawl options. Each is declared once, here, for Python and the command line alike."""

import base64
import difflib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self, get_args, get_origin

import msgspec
from msgspec import Meta

from dcrawl._model import validators
from dcrawl._model.errors import InvalidOption
from dcrawl._model.validators import Check, checked, number, whole_number
from dcrawl._version import __version__

DEFAULT_SLOTS = 256
DEFAULT_LEASE_TIMEOUT = 15.0
ADJUSTABLE = "rate", "concurrency", "exclude"  # while a crawl runs


@dataclass(frozen=True)
class About:
    help: str
    metavar: str | None = None
    check: Check | None = None
    flags: tuple[str, ...] = ()  # where they do not follow from the name
    is_local: bool = False  # it names a file, a folder or code, and so is not taken over HTTP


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
        tuple[str, ...],
        _about("Follow only URLs that match. Repeatable.", "RE", validators.patterns),
    ] = ()
    exclude: Annotated[
        tuple[str, ...],
        _about("Follow no URL that matches. Repeatable.", "RE", validators.patterns),
    ] = ()
    ignore_param: Annotated[
        tuple[str, ...],
        _about("Drop this URL parameter; 'utm_*' works. Repeatable.", "NAME", validators.texts),
    ] = ()
    sitemaps: Annotated[bool, _about("Also seed from the site's sitemaps.")] = False
    nofollow: Annotated[bool, _about("Follow no link that is marked nofollow.")] = False
    ignore_traps: Annotated[bool, _about("Turn off the guards against endless URLs.")] = False
    skip_duplicates: Annotated[
        bool, _about("Follow no links from a body already seen on the site.")
    ] = False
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
    user_agent: Annotated[
        str, _about("Its first word picks the robots.txt group.", "TEXT", validators.user_agent)
    ] = f"dcrawl/{__version__}"
    header: Annotated[
        tuple[str, ...],
        _about(
            "Send this header to the site. Repeatable.",
            "'NAME: VALUE'",
            validators.headers,
            flags=("-H", "--header"),
        ),
    ] = ()
    user: Annotated[
        str | None,
        _about(
            "Log in by Basic authentication.",
            "USER:PASSWORD",
            validators.login,
            flags=("-u", "--user"),
        ),
    ] = None
    cookies: Annotated[
        str | None,
        _about(
            "Start with these cookies, in Netscape format.",
            "FILE",
            validators.file_path,
            is_local=True,
        ),
    ] = None
    cacert: Annotated[
        str | None,
        _about(
            "Trust these certificates (PEM) and no others.",
            "FILE",
            validators.certificates,
            is_local=True,
        ),
    ] = None
    insecure: Annotated[bool, _about("Accept any certificate.", flags=("-k", "--insecure"))] = False
    proxy: Annotated[
        str | None, _about("Send every request through this proxy.", "URL", validators.proxy)
    ] = None
    transport: Annotated[Literal["curl", "requests"], _about("The HTTP client.")] = "curl"
    public_only: Annotated[bool, _about("Request nothing from a private address.")] = False
    render: Annotated[
        Literal["never", "auto", "always"],
        _about("Run pages in a browser; auto runs only empty script shells."),
    ] = "never"
    since: Annotated[
        str | None,
        _about(
            "Ask only for what has changed since this result.",
            "FILE",
            validators.file_path,
            is_local=True,
        ),
    ] = None
    content: Annotated[
        tuple[str, ...],
        _about(
            "Keep each page's main content. Repeatable.",
            "markdown|text|html",
            validators.some_of("markdown", "text", "html"),
        ),
    ] = ()
    extract: Annotated[
        tuple[str, ...],
        _about(
            "Keep the text, or an @attribute, of what matches. Repeatable.",
            "NAME=CSS",
            validators.extractions,
        ),
    ] = ()
    audit: Annotated[bool, _about("Keep what `dcrawl report` needs for a full audit.")] = False
    check_external: Annotated[bool, _about("Check each link that leaves the site.")] = False
    assets: Annotated[bool, _about("Check each image, script and style sheet.")] = False
    content_limit: Annotated[
        int, _about("MiB of content that may wait in Redis.", "N", whole_number(1, 10**6))
    ] = 256
    warc: Annotated[
        str | None,
        _about(
            "Archive every response in this folder or fsspec URL.",
            "DIR",
            validators.folder_or_url,
            is_local=True,
        ),
    ] = None
    on_page: Annotated[
        str | None,
        _about(
            "Call this with each record, as an RQ job.",
            "MODULE.FUNCTION",
            validators.function_name,
            is_local=True,
        ),
    ] = None
    on_done: Annotated[
        str | None,
        _about(
            "Call this with the last status, as an RQ job.",
            "MODULE.FUNCTION",
            validators.function_name,
            is_local=True,
        ),
    ] = None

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
        if "since" in values and "warc" in values:
            raise InvalidOption("since", "fetches no unchanged page, so none could be archived")
        return cls(**values)

    @property
    def keeps_content(self) -> bool:
        return bool(self.content or self.extract or self.audit)

    def secrets(self) -> list[str]:
        """The options whose values are never shown, and never written to a file."""
        holds_secret = {"header": self.header, "user": self.user, "cookies": self.cookies}
        holds_secret["proxy"] = self.proxy if "@" in (self.proxy or "") else None
        holds_secret["warc"] = self.warc if re.search("://[^/]*@", self.warc or "") else None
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
