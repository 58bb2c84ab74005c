"""The crawl options, each declared once for Python, the command line and the HTTP API.

`Declaration` explains the traits. The order of the options is that of `--help`.
"""

import base64
import difflib
import functools
import re
from collections.abc import Callable, Mapping
from typing import Any, Literal, Self

import msgspec

from dcrawl._model import validators
from dcrawl._model.declaration import Declaration, declarations_of, declare, flag_of
from dcrawl._model.errors import InvalidOption, UnsupportedCrawl
from dcrawl._model.validators import checked, number, whole_number
from dcrawl._version import __version__

DEFAULT_SLOTS = 256
DEFAULT_LEASE_TIMEOUT = 15.0


class Options(msgspec.Struct, frozen=True, kw_only=True):
    # Which URLs
    max_depth: int | None = declare(
        None,
        "Most clicks from a seed, by the shortest path.",
        "N",
        whole_number(0),
        sets_extent=True,
    )
    max_pages: int | None = declare(
        None, "Most URLs to schedule for each site.", "N", whole_number(1), sets_extent=True
    )
    max_time: float | None = declare(
        None, "Start no request after this many seconds.", "S", number(0.001), sets_extent=True
    )
    max_redirects: int = declare(
        20, "Longest chain of redirects to follow.", "N", whole_number(0), sets_extent=True
    )
    scope: Literal["host", "origin", "subdomains", "prefix"] = declare(
        "host", "Which URLs belong to a seed's site.", chooses_pages=True
    )
    include: tuple[str, ...] = declare(
        (),
        "Follow only URLs that match. Repeatable.",
        "RE",
        validators.patterns,
        chooses_pages=True,
    )
    exclude: tuple[str, ...] = declare(
        (),
        "Follow no URL that matches. Repeatable.",
        "RE",
        validators.patterns,
        adjustable=True,
        chooses_pages=True,
    )
    prefer: tuple[str, ...] = declare(
        (),
        "Fetch URLs that match first, and put them first in line for --max-pages. Repeatable.",
        "RE",
        validators.patterns,
        sets_extent=True,
        crawl_version=2,
    )
    ignore_param: tuple[str, ...] = declare(
        (),
        "Drop this URL parameter; 'utm_*' works. Repeatable.",
        "NAME",
        validators.texts,
        chooses_pages=True,
        shapes_records=True,
    )
    sitemaps: bool = declare(False, "Also seed from the site's sitemaps.", chooses_pages=True)
    nofollow: bool = declare(
        False, "Follow no link that is marked nofollow.", chooses_pages=True, shapes_records=True
    )
    ignore_robots: bool = declare(False, "Neither fetch nor obey robots.txt.", chooses_pages=True)
    ignore_traps: bool = declare(
        False, "Turn off the guards against endless URLs, and keep session ids.", sets_extent=True
    )
    skip_duplicates: bool = declare(
        False, "Follow no links from a body already seen on the site.", chooses_pages=True
    )

    # How to fetch them
    concurrency: int = declare(
        8,
        "Open requests per host, over all workers.",
        "N",
        whole_number(1, 10_000),
        adjustable=True,
        may_change_on_resume=True,
    )
    rate: float | None = declare(
        None,
        "Requests a second per host, over all workers.",
        "N",
        number(1e-5),
        adjustable=True,
        may_change_on_resume=True,
    )
    timeout: float = declare(
        30.0,
        "Seconds for one whole request.",
        "S",
        number(0.001, 86_400),
        may_change_on_resume=True,
    )
    retries: int = declare(
        2,
        "Further tries for a URL that fails.",
        "N",
        whole_number(0, 1000),
        may_change_on_resume=True,
    )
    patience: float = declare(
        300.0,
        "Seconds to wait for a site that has answered and then goes away.",
        "S",
        number(0),
        may_change_on_resume=True,
        crawl_version=2,
    )
    max_bytes: int = declare(
        32 * 1024 * 1024,
        "Largest body, after decompression.",
        "N",
        whole_number(1),
        sets_extent=True,
    )
    user_agent: str = declare(
        f"dcrawl/{__version__}",
        "The User-Agent header. The crawler's name in it picks the robots.txt group.",
        "TEXT",
        validators.user_agent,
    )
    header: tuple[str, ...] = declare(
        (),
        "Send this header to the site. Repeatable.",
        "'NAME: VALUE'",
        validators.headers,
        short_flag="-H",
        may_change_on_resume=True,
        secret_if=bool,
    )
    user: str | None = declare(
        None,
        "Log in by Basic authentication.",
        "USER:PASSWORD",
        validators.login,
        short_flag="-u",
        may_change_on_resume=True,
        secret_if=bool,
    )
    cookies: str | None = declare(
        None,
        "Start with these cookies, in Netscape format.",
        "FILE",
        validators.file_path,
        may_change_on_resume=True,
        local=True,
        secret_if=bool,
    )
    keep_cookies: Literal["needed", "all", "none"] = declare(
        "needed", "Which of the cookies that a site sets are sent back.", crawl_version=2
    )
    cacert: str | None = declare(
        None,
        "Trust these certificates (PEM) and no others.",
        "FILE",
        validators.certificates,
        may_change_on_resume=True,
        local=True,
    )
    insecure: bool = declare(
        False, "Accept any certificate.", short_flag="-k", may_change_on_resume=True
    )
    proxy: str | None = declare(
        None,
        "Send every request through this proxy.",
        "URL",
        validators.proxy,
        may_change_on_resume=True,
        secret_if=lambda url: "@" in url,
    )
    transport: Literal["curl", "requests"] = declare(
        "curl", "The HTTP client.", may_change_on_resume=True
    )
    public_only: bool = declare(False, "Request nothing from a private address.")
    render: Literal["never", "auto", "always"] = declare(
        "never",
        "Run pages in a browser; auto runs only those that are empty without scripts.",
        chooses_pages=True,
    )
    since: str | None = declare(
        None,
        "Ask only for what has changed since this result.",
        "FILE",
        validators.file_path,
        local=True,
    )

    # What to keep
    content: tuple[str, ...] = declare(
        (),
        "Keep each page's main content. Repeatable.",
        "markdown|text|html",
        validators.some_of("markdown", "text", "html"),
    )
    extract: tuple[str, ...] = declare(
        (),
        "Keep the text, or an @attribute, of what matches. Repeatable.",
        "NAME=CSS",
        validators.extractions,
        shapes_records=True,
    )
    audit: bool = declare(False, "Keep what `dcrawl report` needs for a full audit.")
    check_external: bool = declare(False, "Check each link that leaves the site.", sets_extent=True)
    assets: bool = declare(False, "Check each image, script and style sheet.", sets_extent=True)
    spider: str | None = declare(
        None,
        "Run the spider in this file or module.",
        "FILE_OR_MODULE",
        validators.spider_id,  # the code stays with the workers, and the crawl has its id
        local=True,
        crawl_version=2,
    )
    args: tuple[str, ...] = declare(
        (),
        "Give this to the spider, as response.args. Repeatable.",
        "NAME=VALUE",
        validators.arguments,
        local=True,
        secret_if=bool,
        crawl_version=2,
    )
    handler_timeout: float = declare(
        60.0,
        "Seconds for one call of the spider's code.",
        "S",
        number(0.001, 86_400),
        may_change_on_resume=True,
        crawl_version=2,
    )
    content_limit: int = declare(
        256,
        "MiB of content that may wait in Redis.",
        "N",
        whole_number(1, 10**6),
        may_change_on_resume=True,
    )
    warc: str | None = declare(
        None,
        "Archive every response in this folder or fsspec URL.",
        "DIR",
        validators.folder_or_url,
        local=True,
        secret_if=lambda url: bool(re.search("://[^/]*@", url)),
    )
    on_page: str | None = declare(
        None,
        "Call this with each record, as an RQ job.",
        "MODULE.FUNCTION",
        validators.function_name,
        local=True,
    )
    on_done: str | None = declare(
        None,
        "Call this with the last status, as an RQ job.",
        "MODULE.FUNCTION",
        validators.function_name,
        local=True,
    )

    # Where to run
    pool: str | None = declare(
        None,
        "Leave the crawl to the workers of this pool.",
        "NAME",
        validators.short_name,
        may_change_on_resume=True,
        crawl_version=2,
    )

    @classmethod
    @functools.cache
    def declarations(cls) -> Mapping[str, Declaration]:
        return declarations_of(cls)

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
        if values.get("args") and "spider" not in values:
            raise InvalidOption("args", "is for a spider: give the spider too")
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
                if value != option.default and not option.local:
                    option.check(value)
            except ValueError:
                raise _unsupported(f"the crawl's value of {flag_of(name)}") from None
        return cls(**values)

    def to_stored(self) -> str:
        """Return JSON for Redis."""
        return msgspec.json.encode(self.storable()).decode()

    def storable(self) -> dict[str, Any]:
        """Return the options by name, less the unused ones that an older dcrawl does not know."""
        return {
            name: getattr(self, name)
            for name, option in self.declarations().items()
            if option.crawl_version == 1 or getattr(self, name) != option.default
        }

    @property
    def crawl_version(self) -> int:
        """The lowest crawl version whose workers know every option that is in use."""
        return max((option.crawl_version for option in self._in_use()), default=1)

    @property
    def keeps_content(self) -> bool:
        return bool(self.content or self.extract or self.audit or self.spider)

    @property
    def args_by_name(self) -> dict[str, str]:
        return dict(arg.split("=", 1) for arg in self.args)

    @property
    def has_login_header(self) -> bool:
        return not {"authorization", "cookie"}.isdisjoint(map(str.lower, self.site_headers()))

    @property
    def has_login(self) -> bool:
        return bool(self.cookies) or self.has_login_header

    def secrets(self) -> list[str]:
        """Return the names of the options that hold a secret."""
        return [o.name for o in self._in_use() if o.secret_if(getattr(self, o.name))]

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


def options_that(has_trait: Callable[[Declaration], bool]) -> list[str]:
    """Return the names of the options with a trait, in the order of their declarations."""
    return [name for name, option in Options.declarations().items() if has_trait(option)]


def _unsupported(what: str) -> UnsupportedCrawl:
    return UnsupportedCrawl(f"dcrawl {__version__} does not know {what}: upgrade dcrawl")


# The highest crawl version that this dcrawl knows.
CRAWL_VERSION = max(option.crawl_version for option in Options.declarations().values())
