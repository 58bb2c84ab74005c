"""A worker's exchanges with Redis for one site: what it commits, and the tasks that it leases."""

import itertools
import math
import secrets
import time
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from dcrawl._frontier.commits import KEEP_THEIR_LEASE, Ack, FinishPage
from dcrawl._frontier.keys import WAKE_CHANNEL
from dcrawl._frontier.messages import Exchange, Reply, SiteReport
from dcrawl._frontier.store import Call
from dcrawl._frontier.tasks import Task
from dcrawl._worker import outages, retries
from dcrawl._worker.context import Attempt, CrawlContext, SiteContext
from dcrawl._worker.extension import Extension
from dcrawl._worker.outbox import CommitBatch, FilterFailed
from dcrawl._worker.processor import fail_unsent, run_task

# However long a site says that it has nothing, it is asked again: its pace may have changed.
_LONGEST_WAIT = 5.0  # seconds, for a worker that stays on the site
_LONGEST_WAIT_ON_AGENDA = 30_000  # ms, for a site that it has left
_WAIT_WHILE_HELD_BACK = 0.5

_RECLAIM_INTERVAL = 0.05  # seconds between two looks for leases that have run out


class PendingExchange(NamedTuple):
    """An exchange that awaits its reply."""

    call: Call
    batch: CommitBatch
    slots: int  # that it may fill, with tasks and permits
    is_held_back: bool


class SiteWork:
    def __init__(self, crawl: CrawlContext, extensions: Sequence[Extension], hostname: str) -> None:
        self._crawl = crawl
        self._extensions = extensions
        self.context = SiteContext(crawl, hostname)

        # Tokens begin at random, since a counter alone could repeat after Redis lost some history.
        nonce = secrets.token_urlsafe(6)
        self._tokens = (f"{nonce}{number}" for number in itertools.count())
        self._token = next(self._tokens)
        self._previous_token: str | None = None
        self._is_unanswered = False
        self._expects_more_tasks = False
        self._reclaim_at = 0.0

        self.joined = time.monotonic()
        self.last_leased = 0.0
        self.ask_at = 0.0  # when it is next worth asking for tasks or permits
        self.away_until = 0.0  # no exchange before this, since its slot of a Cluster is away
        self.is_crowded = False  # other sites hold half of the worker's slots
        self.has_more_to_send = False  # than its last exchange had room for

    # What the scheduler goes by

    @property
    def open(self) -> int:
        """The site's requests in this worker, counting those that are about to start."""
        return self.context.open_requests + len(self.context.unstarted)

    @property
    def room(self) -> int:
        """How many more tasks of the site this worker could take."""
        site = self.context
        if site.is_leaving or self.has_ended or outages.holds_back(site):
            return 0
        most = self._crawl.limits.concurrency
        # When slots are scarce, a site earns one with each response. So sites that hang get few.
        if self.is_crowded:
            most = min(most, 1 + site.answers)
        for extension in self._extensions:
            most = extension.limit_tasks(site, most)
        return max(0, most - self.open)

    @property
    def needs_exchange(self) -> bool:
        """True if an exchange is due even though the worker may want no tasks."""
        site = self.context
        return bool(site.outbox or site.unstarted) or site.needs_exchange or self._is_unanswered

    @property
    def has_ended(self) -> bool:
        return self.context.reply.state != "running"

    def wants_work(self, now: float) -> bool:
        is_time = max(self.ask_at, self.away_until) <= now
        return is_time and (self.room > 0 or bool(self.context.permits))

    def leave(self) -> None:
        site = self.context
        if not site.is_leaving:
            site.is_leaving = site.needs_exchange = True  # to give up its place at the limiter

    def stay(self) -> None:
        if self.context.is_leaving:
            self.context.is_leaving, self.joined, self.ask_at = False, time.monotonic(), 0.0

    def follow_crawl(self) -> None:
        """Take up the crawl's changed options, or its new round."""
        site = self.context
        site.link_filter.update(self._crawl.entry)
        options = self._crawl.options
        site.options = replace(site.options, header=options.header, proxy=options.proxy)
        site.requests.use_options(site.options)
        site.outbox.forget_sent_links()
        site.resets += 1
        site.needs_exchange, self.ask_at = True, 0.0

    def report(self) -> SiteReport:
        site, reply = self.context, self.context.reply
        is_due_at_once = site.is_leaving and reply.has_work
        wait = 0 if is_due_at_once else math.ceil(min(reply.wait, _LONGEST_WAIT_ON_AGENDA))
        hostname = site.frontier.hostname
        return SiteReport(hostname, reply.state, reply.fetched, wait, reply.round, reply.generation)

    # The exchange

    def prepare(
        self, want: int, free_slots: int, *, is_idle: bool, watch: bool, reclaim: bool
    ) -> PendingExchange:
        """Return an exchange that commits what is finished and leases up to `want` more tasks.

        Until a reply is given to `settle`, the next exchange repeats it under the same token.
        """
        site, config = self.context, self.context.config
        if is_repeat := self._is_unanswered:
            site.resets += 1  # Redis may be back from an outage without its last writes
        self._is_unanswered = True

        if is_held_back := any(extension.holds_back() for extension in self._extensions):
            want = 0
        site.permits.apply_robots()
        permits = min(site.permits.wanted, free_slots)
        batch, dictionary = self._next_batch(is_repeat)
        # A page keeps its slot until it is sent, or pages with many links would pile up here.
        want, self.has_more_to_send = max(0, want - batch.pages_left_over), bool(batch.left_over)
        slots = min(want + permits, max(want, free_slots))
        exchange = Exchange(
            site=site.frontier.id,
            worker=config.id,
            channel=WAKE_CHANNEL,
            limits=self._crawl.limits,
            token=self._token,
            lease_ms=config.lease_ms,
            commits=batch.commits,
            open=self.open,
            want=slots,
            previous=self._previous_token,
            cookie_version=site.requests.jar.version,
            rules_version=site.rules_version,
            brings_dictionary=dictionary is not None,
            watch=watch,
            is_idle=is_idle,
            reclaim=reclaim and self._is_time_to_reclaim(),
            permits=permits,
            origins=site.permits.awaited_origins,
        )
        for extension in self._extensions:
            extension.before_exchange(site, exchange, batch.outcomes)
        payloads = [*batch.payloads, dictionary] if dictionary else batch.payloads
        return PendingExchange(site.frontier.call(exchange, payloads), batch, slots, is_held_back)

    def settle(self, pending: PendingExchange, reply: Reply) -> None:
        """Take in the reply to an exchange."""
        site = self.context
        self._is_unanswered, self.away_until = False, 0.0
        self._previous_token, self._token = self._token, next(self._tokens)
        site.needs_exchange = reply.is_rolled_back or reply.needs_exchange
        for extension in self._extensions:
            extension.after_exchange(site, reply)
        if reply.is_rolled_back:
            self._start_over()
            if reply.rules_version > site.rules_version:
                self._crawl.outdated[site] = reply.rules_version
        else:
            self._acknowledge(pending.batch, reply.acks)
            self._learn(reply)
            self._take_leases(reply)
            self._choose_when_to_ask(pending, reply)

    def start_tasks(self) -> None:
        """Start the tasks that were leased. If Redis fails meanwhile, the rest stay unstarted."""
        site = self.context
        while site.unstarted:
            site.runner.start(run_task(site.unstarted[0], self._extensions))
            site.unstarted.popleft()
        while site.flushing and not (site.outbox or site.needs_exchange):
            site.flushing.pop().resolve(None)
        if site.failures:
            outages.probe_if_needed(site, self._expects_more_tasks, self._extensions)

    def hand_back(self) -> None:
        """Return all unfinished tasks to the queue."""
        site = self.context
        site.runner.cancel_all()
        while site.unstarted:
            site.outbox.add(retries.hand_back(site.unstarted.popleft()))

    def renew_leases(self) -> None:
        """Called from the heartbeat's thread."""
        site, now = self.context, time.monotonic()
        # Time spent waiting behind large bodies is no sign that a task is stuck.
        is_delayed = now < self._crawl.worker.slots.delayed_at + self._crawl.longest_attempt
        held = site.leases.copy().items()
        if leases := [lease for lease, until in held if is_delayed or now < until]:
            site.frontier.renew(site.config.id, leases, site.config.lease_ms)

    def _is_time_to_reclaim(self) -> bool:
        now = time.monotonic()
        if is_due := now >= self._reclaim_at:
            self._reclaim_at = now + _RECLAIM_INTERVAL
        # While the site was away, the leases of live workers have run out too.
        return is_due and not self.context.frontier.was_just_away

    def _next_batch(self, is_repeat: bool) -> tuple[CommitBatch, bytes | None]:
        """Also return a dictionary for the site's records, if the worker has just made one."""
        site, packer = self.context, self.context.outbox.packer
        lacks_dictionary = site.reply.has_dictionary and not packer.has_dictionary
        if lacks_dictionary and self._previous_token and site.outbox:
            packer.use(site.frontier.dictionary())
        while True:
            try:
                # One commit may get through where many were too much for Redis or for the link.
                return site.outbox.next_batch(only_one=is_repeat), packer.propose_dictionary()
            except FilterFailed as failed:
                site.outbox.replace_task(failed.lease, partial(fail_unsent, site, failed.error))

    def _start_over(self) -> None:
        site = self.context
        self._previous_token, self._reclaim_at = None, 0.0  # that exchange has reclaimed nothing
        site.outbox.start_over()
        site.requests.jar.version = -1
        site.resets += 1

    def _acknowledge(self, batch: CommitBatch, acks: list[Ack]) -> None:
        refused: list[Ack] = ["refused"]
        acks = acks or refused * len(batch.commits)  # a site that has ended takes no commits
        self.context.outbox.acknowledge(batch, acks)
        for commit, ack in zip(batch.commits, acks, strict=True):
            if not isinstance(commit, KEEP_THEIR_LEASE):
                self.context.leases.pop(commit.lease, None)
            if isinstance(commit, FinishPage) and ack != "refused":
                self._crawl.statistics.count(commit)

    def _learn(self, reply: Reply) -> None:
        """Catch up with what other workers have found out about the site."""
        site = self.context
        before, site.reply = site.reply, reply
        if reply.has_twin and not before.has_twin:
            site.scope.adopt_twin()
            site.outbox.forget_sent_links()
        if reply.robots_version != before.robots_version:
            site.link_filter.forget_robots()
            site.outbox.forget_sent_links()
        site.requests.reach = reply.reach or site.requests.reach
        if reply.cookie_version != site.requests.jar.version:
            site.requests.jar.replace(reply.cookie_version, reply.cookies)

    def _take_leases(self, reply: Reply) -> None:
        site, now = self.context, time.monotonic()
        for lease, details in itertools.zip_longest(reply.leases, reply.follows, fillvalue=""):
            site.leases[lease], self.last_leased = now + self._crawl.longest_attempt, now
            site.unstarted.append(Attempt(site, lease, Task.of_lease(lease, details)))
        site.permits.grant(reply.permits)
        if reply.is_out_of_time or self.has_ended:
            site.permits.expire_all()

    def _choose_when_to_ask(self, pending: PendingExchange, reply: Reply) -> None:
        """If the site gave all that it was asked for, ask as soon as there is room for more."""
        self._expects_more_tasks = bool(
            reply.has_work and pending.slots and not reply.has_quarantined
        )
        gave_all = reply.has_work and len(reply.leases) + reply.permits == pending.slots
        wait = min(reply.wait / 1000, _LONGEST_WAIT)
        if pending.is_held_back and not self.context.permits:
            wait = max(wait, _WAIT_WHILE_HELD_BACK)
        elif gave_all and (pending.slots or not self.context.permits):
            wait = 0  # not if permits found no free slot: to ask again at once would be a busy loop
        self.ask_at = time.monotonic() + wait
