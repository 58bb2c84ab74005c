"""The crawl options, each declared once for Python, the command line and the HTTP API.

`Declaration` explains the traits. Each group of options has a module, and inherits the group before
it, since a Struct can have only one base with fields. That order is also the order of `--help`.
"""

import base64
import difflib
import functools
from collections.abc import Callable, Mapping
from typing import Any, Self

import msgspec

from dcrawl._model import validators
from dcrawl._model.declaration import Declaration, declarations_of, declare, flag_of
from dcrawl._model.errors import InvalidOption, UnsupportedCrawl
from dcrawl._model.options.keeping import KeepingOptions
from dcrawl._model.validators import checked
from dcrawl._version import __version__

DEFAULT_SLOTS = 256
DEFAULT_LEASE_TIMEOUT = 15.0


class Options(KeepingOptions, frozen=True, kw_only=True):
    """All the options: the inherited groups, and those for a crawl's place in a fleet."""

    pool: str | None = declare(
        None,
        "Leave the crawl to the workers of this pool.",
        "NAME",
        validators.short_name,
        may_change_on_resume=True,
        crawl_version=2,
    )
    expire: float | None = declare(
        None,
        "Delete the crawl from Redis this many seconds after its end.",
        "S",
        validators.number(1, 10**9),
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
        if values.get("documents") and not values.get("content"):
            raise InvalidOption("documents", "needs a format to keep: give --content too")
        for name in "content_selector", "content_drop":
            if values.get(name) and not (values.get("content") or values.get("audit")):
                raise InvalidOption(name, "needs a format to keep: give --content too")
        if values.get("hash_routes") and values.setdefault("render", "always") == "never":
            raise InvalidOption("hash_routes", "needs a browser: leave out --render never")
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
        # Workers of version 1 know one proxy, render pages without other hosts or POST, and follow
        # no check any further.
        has_checks = self.check_external or self.assets
        least = 2 if len(self.proxies) > 1 or self.render != "never" or has_checks else 1
        return max([least, *(option.crawl_version for option in self._in_use())])

    @property
    def proxies(self) -> tuple[str, ...]:
        return (self.proxy,) if isinstance(self.proxy, str) else self.proxy or ()

    @property
    def interval_ms(self) -> float:
        """The time between two requests to a host that --rate asks for, or 0 without it."""
        return 1000 / self.rate if self.rate else 0

    @property
    def keeps_content(self) -> bool:
        return bool(self.content or self.extract or self.audit or self.metadata or self.spider)

    @property
    def args_by_name(self) -> dict[str, str]:
        return dict(arg.split("=", 1) for arg in self.args)

    @property
    def has_login_header(self) -> bool:
        return not {"authorization", "cookie"}.isdisjoint(map(str.lower, self.site_headers()))

    @property
    def has_login(self) -> bool:
        return bool(self.cookies) or self.has_login_header

    def require_no_lower_limit(self, before: Self) -> None:
        for name in options_that(lambda option: option.raisable):
            limit, earlier = getattr(self, name), getattr(before, name)
            if limit is not None and (earlier is None or limit < earlier):
                has = "no such limit" if earlier is None else f"{earlier:,}"
                raise InvalidOption(name, f"can only be raised, and the crawl has {has}")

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
