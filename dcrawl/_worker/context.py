"""What the processor and the extensions work with: a worker, a crawl, a site and an attempt."""

import contextlib
import math
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeVar

from msgspec.structs import replace

from dcrawl._frontier.commits import HostReport, ReportHost
from dcrawl._frontier.entries import CrawlEntry, LiveCrawl
from dcrawl._frontier.messages import Reply, SiteSpec
from dcrawl._frontier.site import SiteFrontier
from dcrawl._frontier.tasks import Task
from dcrawl._model.content import ContentRequest
from dcrawl._model.errors import UnsupportedCrawl
from dcrawl._model.options import Options
from dcrawl._model.page import Page
from dcrawl._parsing.messages import ParsedPage
from dcrawl._transport import FetchResult, Request
from dcrawl._web.scope import Scope
from dcrawl._worker.config import WorkerConfig
from dcrawl._worker.cookies import Cookies
from dcrawl._worker.failure_log import FailureLog
from dcrawl._worker.link_filter import LinkFilter
from dcrawl._worker.outbox import Outbox, Outcome
from dcrawl._worker.parser import Parser
from dcrawl._worker.permits import Permits
from dcrawl._worker.request_builder import RequestBuilder
from dcrawl._worker.runner import Mailbox, Pending, Runner, Timers
from dcrawl._worker.slots import Slots
from dcrawl._worker.statistics import Statistics

if TYPE_CHECKING:
    from concurrent.futures import Future

    from dcrawl._spider import Spider
    from dcrawl._worker.proxies import ProxyPool

T = TypeVar("T")

# Seconds beyond the request's own timeout for which a lease is renewed. A worker that is stuck,
# though its heartbeat is not, then loses the lease like a dead one.
_PARSING_ALLOWANCE = 60.0


@dataclass(frozen=True)
class WorkerContext:
    """What all crawls of one running worker share."""

    config: WorkerConfig
    slots: Slots
    parser: Parser
    mailbox: Mailbox
    timers: Timers


class SpiderChanged(UnsupportedCrawl):
    """A retry has given the crawl another spider or other args, so a worker must join it anew."""


class CrawlContext:
    """What a worker's sites of one crawl share."""

    def __init__(self, worker: WorkerContext, entry: CrawlEntry) -> None:
        self.worker = worker
        self.options = entry.options()
        self.proxies: ProxyPool | None = None
        self.update(entry)
        self.spider: Spider | None = worker.config.spiders.get(self.options.spider or "")
        self.live: LiveCrawl = entry  # polled more often than the entry
        self.statistics = Statistics()
        self.failure_log = FailureLog(entry.name)
        self.outdated: dict[SiteContext, int] = {}  # sites with newer rules, and their versions

    def update(self, entry: CrawlEntry) -> None:
        """Take up new options or a new round. If this raises UnsupportedCrawl, nothing changes."""
        options = entry.options()
        if (options.spider, options.args) != (self.options.spider, self.options.args):
            raise SpiderChanged
        self.options, self.limits, self.entry = options, entry.limits(), entry
        seconds_left = ((entry.deadline() or math.inf) - entry.now) / 1000
        self.deadline = time.monotonic() + seconds_left
        self.longest_attempt = self.options.timeout + _PARSING_ALLOWANCE
        if options.proxies and not self.proxies:
            from dcrawl._worker import proxies

            self.proxies = proxies.ProxyPool(entry.name)
        if self.proxies:
            self.proxies.use(options.proxies)

    def follow_state(self, live: LiveCrawl) -> None:
        """Take up a pause or a resume, neither of which is a new revision."""
        self.live = live
        if live.state != self.entry.state:
            self.entry = replace(self.entry, state=live.state)
            self.limits = self.entry.limits()

    def frontier(self, hostname: str) -> SiteFrontier:
        return SiteFrontier(self.worker.config.store, self.entry.id, hostname)


@dataclass
class FailedRequest:
    """A failed request, while it is not known whether its page or its whole site is at fault."""

    requests_sent: int  # to the site, by the time that it failed
    has_seen_outage: bool
    is_away: Pending[bool] = field(default_factory=Pending)


class SiteContext:
    """A worker's state for one site of a crawl."""

    def __init__(self, crawl: CrawlContext, hostname: str) -> None:
        self.crawl = crawl
        self.config = config = crawl.worker.config
        self.frontier = crawl.frontier(hostname)
        spec = self.frontier.spec()
        self.seed_meta = spec.meta or None
        self.options, self.rules_version = self._options_for(spec), 0
        self.scope = Scope(hostname, spec.roots, spec.may_adopt_twin, self.options)
        self.link_filter = LinkFilter(
            self.scope,
            crawl.entry,
            config.speaks_http,
            self.frontier.robots,
            config.has_session,
            crawl.spider,
        )
        self.requests = RequestBuilder(self.scope, self.options, spec, config)
        self.outbox = Outbox(self.link_filter)
        self.permits = Permits(self.link_filter)
        self.runner = Runner()

        self.reply = Reply("running", fetched=0)  # to the last exchange
        self.leases: dict[str, float] = {}  # those held, and when to stop renewing each
        self.unstarted: deque[Attempt] = deque()
        self.requests_sent = 0
        self.open_requests = 0
        self.answers = 0  # responses since the last timeout
        self.needs_exchange = False  # even if there is nothing to commit or to ask for
        self.is_leaving = False  # the worker finishes what it holds here, and takes no more
        self.failures: dict[Attempt, FailedRequest] = {}  # these two are for outages.py
        self.is_probing = False
        self.flushing: list[Pending[None]] = []  # see `flush`
        # Goes up whenever Redis may have lost writes, or the rules have changed. Whoever leaves
        # things out because they were sent before must then send them again.
        self.resets = 0

    def read_spec(self, rules_version: int) -> None:
        """Take up the site's present scope, which added seeds may have changed."""
        self.requests.spec = spec = self.frontier.spec()
        self.scope.set_extent(spec.roots, spec.may_adopt_twin)
        if self.reply.has_twin:
            self.scope.adopt_twin()
        self.options, self.rules_version = self._options_for(spec), rules_version
        self.seed_meta = spec.meta or None

    def _options_for(self, spec: SiteSpec) -> Options:
        options = self.crawl.options
        return replace(options, sitemaps=False) if spec.is_foreign else options

    def prolong_lease(self, lease: str, wait: float = 0.0) -> None:
        """Give a task the time for a whole attempt again, after a wait of so many more seconds."""
        if lease in self.leases:
            self.leases[lease] = time.monotonic() + wait + self.crawl.longest_attempt

    @contextlib.contextmanager
    def keeping_a_slot(self) -> Iterator[None]:
        """Count a request as open while it is being prepared, so that no other takes its place."""
        slots = self.crawl.worker.slots
        self.open_requests += 1
        slots.kept += 1
        try:
            yield
        finally:
            self.open_requests -= 1
            slots.kept -= 1

    async def flush(self) -> None:
        """Wait for an exchange that leaves the outbox empty."""
        self.flushing.append(flushed := Pending[None]())
        self.needs_exchange = True
        await flushed

    async def wait_for_turn(self, url: str) -> bool:
        """Return True when one more request may start, or False if the site has ended."""
        self.needs_exchange = True
        return await self.permits.acquire(url, obeys_robots=False) == "granted"

    async def send(self, request: Request) -> FetchResult:
        """Make a request for which the host limiter has given a lease or a permit."""
        if self.crawl.options.proxy and self.crawl.proxies and not request.has_own_proxy:
            response = await self.crawl.proxies.send(self, request)
        else:
            response = await self.send_once(request)
        self.answers = 0 if response.failure == "timeout" else self.answers + 1
        return response

    async def send_once(self, request: Request) -> FetchResult:
        slots = self.crawl.worker.slots
        self.requests_sent += 1
        self.open_requests += 1
        try:
            return await slots.start(request)
        finally:
            self.open_requests -= 1
            slots.abort(request)  # if the task was cancelled


class Attempt:
    """One try at a task. The processor fills in the later attributes as it goes."""

    request: Request
    number: int  # of the request, among those that the worker has sent to the site
    response: FetchResult
    page: Page

    def __init__(self, site: SiteContext, lease: str, task: Task) -> None:
        self.site = site
        self.lease = lease
        self.task = task
        self.follow = task.follow
        self.login = site.reply.login  # as it was when the task was leased
        self._header = site.options.header  # likewise
        self.cookies: Cookies = {}  # the local ones: see cookies.py
        self.wanted_content: ContentRequest | None = None  # for the parser to take from the page
        self.parsed: ParsedPage | None = None  # if the response is a page
        self.rendered_html: bytes | None = None
        # Those of its responses, and for a rendered page those of all that it has loaded.
        self.archive_writes: tuple[Future[None], ...] = ()
        self.handler: str | None = None  # the spider's handler for the response, by name
        self.host_report: HostReport | None = None  # until it is sent

    @property
    def has_old_login(self) -> bool:
        """True if there has been a login since its lease, whose cookies it must leave alone."""
        is_adjusted = self._header != self.site.options.header
        return is_adjusted or self.login.generation != self.site.reply.login.generation

    def send_host_report(self) -> None:
        if self.host_report:
            report = ReportHost(self.lease, self.host_report, login=self.login.generation)
            self.site.outbox.add(Outcome(report))
            self.host_report = None

    async def wait_for(self, pending: Pending[T]) -> T:
        """Wait for something slow. Cookies and a Retry-After go to the fleet meanwhile."""
        self.send_host_report()
        return await pending
