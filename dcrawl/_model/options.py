"""The crawl options, each declared once for Python, the command line and the HTTP API.

`About` explains the traits. The order of the options is that of `--help`.
"""

import base64
import difflib
import functools
import re
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, Self, get_args

import msgspec

from dcrawl._model import validators
from dcrawl._model.declaration import About, Declaration, flag_of
from dcrawl._model.errors import InvalidOption, UnsupportedCrawl
from dcrawl._model.validators import checked, number, whole_number
from dcrawl._version import __version__

DEFAULT_SLOTS = 256
DEFAULT_LEASE_TIMEOUT = 15.0


class Options(msgspec.Struct, frozen=True, kw_only=True):
    # Which URLs
    max_depth: Annotated[
        int | None,
        About(
            "Most clicks from a seed, by the shortest path.", "N", whole_number(0), sets_extent=True
        ),
    ] = None
    max_pages: Annotated[
        int | None,
        About("Most URLs to schedule for each site.", "N", whole_number(1), sets_extent=True),
    ] = None
    max_time: Annotated[
        float | None,
        About("Start no request after this many seconds.", "S", number(0.001), sets_extent=True),
    ] = None
    max_redirects: Annotated[
        int, About("Longest chain of redirects to follow.", "N", whole_number(0), sets_extent=True)
    ] = 20
    scope: Annotated[
        Literal["host", "origin", "subdomains", "prefix"],
        About("Which URLs belong to a seed's site.", chooses_pages=True),
    ] = "host"
    include: Annotated[
        tuple[str, ...],
        About(
            "Follow only URLs that match. Repeatable.",
            "RE",
            validators.patterns,
            chooses_pages=True,
        ),
    ] = ()
    exclude: Annotated[
        tuple[str, ...],
        About(
            "Follow no URL that matches. Repeatable.",
            "RE",
            validators.patterns,
            adjustable=True,
            chooses_pages=True,
        ),
    ] = ()
    ignore_param: Annotated[
        tuple[str, ...],
        About(
            "Drop this URL parameter; 'utm_*' works. Repeatable.",
            "NAME",
            validators.texts,
            chooses_pages=True,
            shapes_records=True,
        ),
    ] = ()
    sitemaps: Annotated[bool, About("Also seed from the site's sitemaps.", chooses_pages=True)] = (
        False
    )
    nofollow: Annotated[
        bool,
        About("Follow no link that is marked nofollow.", chooses_pages=True, shapes_records=True),
    ] = False
    ignore_robots: Annotated[
        bool, About("Neither fetch nor obey robots.txt.", chooses_pages=True)
    ] = False
    ignore_traps: Annotated[
        bool, About("Turn off the guards against endless URLs.", sets_extent=True)
    ] = False
    skip_duplicates: Annotated[
        bool, About("Follow no links from a body already seen on the site.", chooses_pages=True)
    ] = False

    # How to fetch them
    concurrency: Annotated[
        int,
        About(
            "Open requests per host, over all workers.",
            "N",
            whole_number(1, 10_000),
            adjustable=True,
            may_change_on_resume=True,
        ),
    ] = 8
    rate: Annotated[
        float | None,
        About(
            "Requests a second per host, over all workers.",
            "N",
            number(1e-5),
            adjustable=True,
            may_change_on_resume=True,
        ),
    ] = None
    timeout: Annotated[
        float,
        About(
            "Seconds for one whole request.", "S", number(0.001, 86_400), may_change_on_resume=True
        ),
    ] = 30.0
    retries: Annotated[
        int,
        About(
            "Further tries for a URL that fails.",
            "N",
            whole_number(0, 1000),
            may_change_on_resume=True,
        ),
    ] = 2
    max_bytes: Annotated[
        int, About("Largest body, after decompression.", "N", whole_number(1), sets_extent=True)
    ] = 32 * 1024 * 1024
    user_agent: Annotated[
        str,
        About(
            "The User-Agent header. Its first word picks the robots.txt group.",
            "TEXT",
            validators.user_agent,
        ),
    ] = f"dcrawl/{__version__}"
    header: Annotated[
        tuple[str, ...],
        About(
            "Send this header to the site. Repeatable.",
            "'NAME: VALUE'",
            validators.headers,
            flags=("-H", "--header"),
            may_change_on_resume=True,
            secret_if=bool,
        ),
    ] = ()
    user: Annotated[
        str | None,
        About(
            "Log in by Basic authentication.",
            "USER:PASSWORD",
            validators.login,
            flags=("-u", "--user"),
            may_change_on_resume=True,
            secret_if=bool,
        ),
    ] = None
    cookies: Annotated[
        str | None,
        About(
            "Start with these cookies, in Netscape format.",
            "FILE",
            validators.file_path,
            may_change_on_resume=True,
            local=True,
            secret_if=bool,
        ),
    ] = None
    cacert: Annotated[
        str | None,
        About(
            "Trust these certificates (PEM) and no others.",
            "FILE",
            validators.certificates,
            may_change_on_resume=True,
            local=True,
        ),
    ] = None
    insecure: Annotated[
        bool,
        About("Accept any certificate.", flags=("-k", "--insecure"), may_change_on_resume=True),
    ] = False
    proxy: Annotated[
        str | None,
        About(
            "Send every request through this proxy.",
            "URL",
            validators.proxy,
            may_change_on_resume=True,
            secret_if=lambda url: "@" in url,
        ),
    ] = None
    transport: Annotated[
        Literal["curl", "requests"], About("The HTTP client.", may_change_on_resume=True)
    ] = "curl"
    public_only: Annotated[bool, About("Request nothing from a private address.")] = False
    render: Annotated[
        Literal["never", "auto", "always"],
        About(
            "Run pages in a browser; auto runs only those that are empty without scripts.",
            chooses_pages=True,
        ),
    ] = "never"
    since: Annotated[
        str | None,
        About(
            "Ask only for what has changed since this result.",
            "FILE",
            validators.file_path,
            local=True,
        ),
    ] = None

    # What to keep
    content: Annotated[
        tuple[str, ...],
        About(
            "Keep each page's main content. Repeatable.",
            "markdown|text|html",
            validators.some_of("markdown", "text", "html"),
        ),
    ] = ()
    extract: Annotated[
        tuple[str, ...],
        About(
            "Keep the text, or an @attribute, of what matches. Repeatable.",
            "NAME=CSS",
            validators.extractions,
            shapes_records=True,
        ),
    ] = ()
    audit: Annotated[bool, About("Keep what `dcrawl report` needs for a full audit.")] = False
    check_external: Annotated[
        bool, About("Check each link that leaves the site.", sets_extent=True)
    ] = False
    assets: Annotated[
        bool, About("Check each image, script and style sheet.", sets_extent=True)
    ] = False
    content_limit: Annotated[
        int,
        About(
            "MiB of content that may wait in Redis.",
            "N",
            whole_number(1, 10**6),
            may_change_on_resume=True,
        ),
    ] = 256
    warc: Annotated[
        str | None,
        About(
            "Archive every response in this folder or fsspec URL.",
            "DIR",
            validators.folder_or_url,
            local=True,
            secret_if=lambda url: bool(re.search("://[^/]*@", url)),
        ),
    ] = None
    on_page: Annotated[
        str | None,
        About(
            "Call this with each record, as an RQ job.",
            "MODULE.FUNCTION",
            validators.function_name,
            local=True,
        ),
    ] = None
    on_done: Annotated[
        str | None,
        About(
            "Call this with the last status, as an RQ job.",
            "MODULE.FUNCTION",
            validators.function_name,
            local=True,
        ),
    ] = None

    @classmethod
    @functools.cache
    def declarations(cls) -> Mapping[str, Declaration]:
        declarations = {}
        for field in msgspec.structs.fields(cls):
            value_type, about = get_args(field.type)
            declarations[field.name] = Declaration(field.name, value_type, field.default, about)
        return declarations

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        """Check keyword arguments. None stands for the default."""
        values = {}
        for name, value in given.items():
            option = cls.declarations().get("header" if name == "headers" else name)
            if option is None:
                near = difflib.get_close_matches(name, cls.declarations(), 1)
                hint = f"; did you mean {near[0]}?" if near else ""
                raise InvalidOption(name, f"is not a crawl option{hint}")
            if value is not None:
                values[option.name] = checked(name, value, option.check)
        # A User-Agent header also picks the robots.txt group, as it is the name that the site sees.
        for name, _, value in (line.partition(":") for line in values.get("header", ())):
            if name.lower() == "user-agent" and value.strip():
                values["user_agent"] = value.strip()
        if "since" in values and "warc" in values:
            raise InvalidOption("since", "fetches no unchanged page, so none could be archived")
        return cls(**values)

    @classmethod
    @functools.lru_cache
    def from_stored(cls, text: str) -> Self:
        """Read what `to_stored` wrote. An unknown option or value raises UnsupportedCrawl."""
        values = {}
        for name, value in msgspec.json.decode(text).items():
            option = cls.declarations().get(name)
            if option is None:
                raise _unsupported(f"the option {flag_of(name)!r}")
            try:
                values[name] = value = msgspec.convert(value, option.type)
                # To check a local option could be to open a file that Redis names.
                if value != option.default and not option.about.local:
                    option.check(value)
            except ValueError:
                raise _unsupported(f"the crawl's value of {flag_of(name)}") from None
        return cls(**values)

    def to_stored(self) -> str:
        """Return JSON for Redis. Newer options are left out if unused, for older workers' sake."""
        stored = {
            name: getattr(self, name)
            for name, option in self.declarations().items()
            if option.about.crawl_version == 1 or getattr(self, name) != option.default
        }
        return msgspec.json.encode(stored).decode()

    @property
    def crawl_version(self) -> int:
        """The lowest crawl version whose workers know every option that is in use."""
        return max((option.about.crawl_version for option in self._in_use()), default=1)

    @property
    def keeps_content(self) -> bool:
        return bool(self.content or self.extract or self.audit)

    def secrets(self) -> list[str]:
        """Return the names of the options that hold a secret."""
        return [o.name for o in self._in_use() if o.about.secret_if(getattr(self, o.name))]

    def without_secrets(self) -> dict[str, Any]:
        secrets = self.secrets()
        return {k: v for k, v in msgspec.structs.asdict(self).items() if k not in secrets}

    def site_headers(self) -> dict[str, str]:
        """Return the headers for the site itself. Other hosts get only the user agent."""
        headers = {"user-agent": ("User-Agent", self.user_agent)}
        if self.user:
            basic = f"Basic {base64.b64encode(self.user.encode()).decode()}"
            headers["authorization"] = "Authorization", basic
        for line in self.header:
            name, _, value = line.partition(":")
            headers[name.lower()] = name, value.strip()
        return dict(headers.values())

    def _in_use(self) -> list[Declaration]:
        return [o for o in self.declarations().values() if getattr(self, o.name) != o.default]


def options_that(has_trait: Callable[[About], bool]) -> list[str]:
    """Return the names of the options with a trait, in the order of their declarations."""
    return [name for name, option in Options.declarations().items() if has_trait(option.about)]


def _unsupported(what: str) -> UnsupportedCrawl:
    return UnsupportedCrawl(f"dcrawl {__version__} does not know {what}: upgrade dcrawl")


# The highest crawl version that this dcrawl knows.
CRAWL_VERSION = max(option.about.crawl_version for option in Options.declarations().values())
