"""What passes between the worker's thread and the browser's."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

AT_ONCE = 4  # pages rendered at once; further jobs wait, and their timeout starts later

ResourceKind = Literal["script", "style", "data"]
# Why a page went without something that the worker has not refused: see _model/missing.py.
Lack = Literal["limit", "browser", "integrity", "wrong_type", "stream", "long_poll", "timeout"]


@dataclass(eq=False)
class Job:
    """A fetched page that is to be rendered."""

    url: str
    status: int
    headers: dict[str, str]  # names in lower case
    body: bytes = field(repr=False)
    user_agent: str
    timeout: float  # seconds, not counting those spent waiting for answers
    max_bytes: int  # of the DOM
    cookies: Sequence[tuple[str, str]] = ()  # for `document.cookie`
    max_scrolls: int = 0  # screens that may load more
    crawl: str = ""  # only pages of one crawl may share what the browser has cached
    may_cache: bool = True  # the browser may keep a response, and not ask for it again
    shows_rules: bool = False  # write CSS rules that name URLs into the DOM, if scripts made them


@dataclass(eq=False)
class Wanted:
    """A request that a page waits for. It must be answered or refused."""

    job: Job
    url: str
    headers: dict[str, str]  # in lower case: Accept, Origin, Referer, and the script's own
    kind: ResourceKind
    method: str = "GET"
    body: bytes | None = field(default=None, repr=False)
    cookies: Sequence[str] = field(
        default=(), repr=False
    )  # each `name=value` that a script has set
    # The worker sets these: since when the host has had the request without answering it,
    sent_at: float | None = field(default=None, kw_only=True)
    # and whether it is refused because it could change the site.
    is_write: bool = field(default=False, kw_only=True)

    @property
    def is_preflight(self) -> bool:
        return "access-control-request-method" in self.headers

    @property
    def meant_method(self) -> str:
        """Its method, or for a preflight that of the request which it announces."""
        return self.headers.get("access-control-request-method", self.method)


class Answer(NamedTuple):
    status: int
    headers: dict[str, str]
    body: bytes  # decoded


Ask = Callable[[Wanted], Awaitable[Answer | None]]  # None is a refusal


@dataclass(eq=False)
class Rendered:
    """The result of a Job. It has either `html` or a `failure`."""

    job: Job
    html: bytes | None = field(default=None, repr=False)  # UTF-8, whatever its `meta` says
    navigated_to: str | None = None  # where the page tried to go
    reloads: bool = False  # it tried to load itself again
    # If it tried either: the cookies that its scripts had set, each as in a Set-Cookie header.
    cookies: Sequence[str] = field(default=(), repr=False)
    # Why it may be incomplete.
    cut: Literal["render_timeout", "render_requests", "max_scrolls"] | None = None
    lacked: Sequence[tuple[Wanted, Lack]] = ()
    needs_writes: bool = False  # it changed when its writes were refused, or it is still loading
    fonts: Sequence[str] = ()  # that the page asked for; the browser is given none
    failure: Literal["browser_crashed", "render_timeout", "too_large", "no_browser"] | None = None
    detail: str = ""
