"""A worker's dealings with one site: the leases that it holds, and its exchanges with Redis."""

import itertools
import math
import secrets
import time
from collections import deque
from collections.abc import Callable

from dcrawl._frontier.keys import WAKE_CHANNEL
from dcrawl._frontier.messages import Exchange, Limits, Reply, Report, Task
from dcrawl._frontier.site import SiteFrontier
from dcrawl._options import Options
from dcrawl._transport import Request, Response
from dcrawl._web.scope import Scope
from dcrawl._worker.courier import Courier
from dcrawl._worker.member import Member
from dcrawl._worker.outbox import Outbox
from dcrawl._worker.outcome import Outcome, handed_back
from dcrawl._worker.rules import Rules
from dcrawl._worker.visitor import Visitor

# Seconds beyond the request's own timeout for which a lease is renewed. A worker that is stuck,
# though its heartbeat is not, then loses the lease like a dead one.
_PARSING_ALLOWANCE = 60.0
_LONGEST_SILENCE = 5.0


class SiteWork:
    def __init__(
        self, member: Member, frontier: SiteFrontier, options: Options, limits: Limits
    ) -> None:
        self._member = member
        self._frontier = frontier
        self._options = options
        self._limits = limits
        extent = frontier.extent()
        scope = Scope(frontier.hostname, extent.roots, extent.may_adopt_twin, options)
        self._rules = Rules(scope, options, guards_traps=member.speaks_http)
        self._courier = Courier(scope, options, extent.is_secure, member.public_only)
        self._visitor = Visitor(member, self._rules, self._courier, frontier.robots)
        self._outbox = Outbox(self._rules)

        # Tokens begin at random, since a counter alone could repeat after Redis lost some history.
        nonce = secrets.token_urlsafe(6)
        self._tokens = (f"{nonce}{number}" for number in itertools.count())
        self._token = next(self._tokens)
        self._previous_token: str | None = None

        self._unstarted: deque[str] = deque()
        self.requests: dict[Request, tuple[str, Task]] = {}
        self.held: dict[str, float] = {}  # lease -> when to stop renewing it
        self.reply = Reply("running", fetched=0)
        self.next_visit = 0.0
        self.summoned = False  # to be visited even if the worker wants nothing
        self.leaving = False  # it takes no more, and finishes what it holds
        self.joined = time.monotonic()
        self.last_served = 0.0
        self.is_cramped = False  # other sites hold half of the worker's slots
        self.answers = 0  # since its last timeout

    @property
    def needs_visit(self) -> bool:
        return self.summoned or bool(self._outbox) or bool(self._unstarted)

    @property
    def appetite(self) -> int:
        """How many more requests the site may have open in this worker."""
        if self.leaving or self.has_ended:
            return 0
        most = self._limits.concurrency
        # Where slots are short, a site must earn them by answering, or a few that hang take all.
        if self.is_cramped:
            most = min(most, 1 + self.answers)
        return max(0, most - len(self.requests) - len(self._unstarted))

    @property
    def has_ended(self) -> bool:
        return self.reply.state != "running"

    def is_hungry(self, now: float) -> bool:
        return self.next_visit <= now and self.appetite > 0

    def leave(self) -> None:
        if not self.leaving:
            self.leaving = self.summoned = True  # one more visit gives up its place in line

    def report(self) -> Report:
        wait = 0 if self.leaving and self.reply.has_work else math.ceil(self.reply.wait)
        return Report(self._frontier.hostname, self.reply.state, self.reply.fetched, wait)

    def exchange(
        self,
        want: int,
        *,
        idle: bool,
        watch: bool,
        reclaim: bool,
        meanwhile: Callable[[], None] | None = None,
    ) -> int:
        """Commit what is finished and lease up to `want` more. Returns the pages committed.

        If this raises, the next call repeats it under the same token.
        """
        packer = self._outbox.packer
        if (
            self.reply.has_dictionary
            and self._previous_token
            and self._outbox
            and not packer.has_dictionary
        ):
            packer.use(self._frontier.dictionary())
        parcel = self._outbox.pack()
        if dictionary := packer.propose_dictionary():
            parcel.payloads.append(dictionary)
        message = Exchange(
            site=self._frontier.id,
            worker=self._member.id,
            channel=WAKE_CHANNEL,
            limits=self._limits,
            token=self._token,
            previous=self._previous_token,
            lease_ms=self._member.lease_ms,
            results=parcel.results,
            open=len(self.requests) + len(self._unstarted),
            want=want,
            cookie_version=self._courier.jar.version,
            idle=idle,
            brings_dictionary=dictionary is not None,
            watch=watch,
            reclaim=reclaim,
        )
        reply = self._frontier.exchange(message, parcel.payloads, meanwhile)
        self._previous_token, self._token = self._token, next(self._tokens)
        self.summoned = reply.forgotten
        if reply.forgotten:
            self._previous_token = None
            self._outbox.start_over()
            self._courier.jar.version = -1
            return 0

        verdicts = reply.verdicts or ["refused"] * len(parcel.results)
        self._outbox.delivered(parcel, verdicts)
        committed = 0
        for result, verdict in zip(parcel.results, verdicts, strict=True):
            if result.action != "part":
                self.held.pop(result.lease, None)
            committed += result.action == "finish" and verdict != "refused"
        self._learn(reply)
        self._take(reply, want)
        return committed

    def _learn(self, reply: Reply) -> None:
        """Catch up with what other workers have found out about the site."""
        before, self.reply = self.reply, reply
        if reply.has_twin and not before.has_twin:
            self._rules.scope.adopt_twin()
            self._outbox.forget_links()
        if reply.robots_version != before.robots_version:
            self._rules.robots.clear()
            self._outbox.forget_links()
        courier = self._courier
        courier.reach = reply.reach or courier.reach
        if reply.cookie_version != courier.jar.version:
            courier.jar.replace(reply.cookie_version, reply.cookies)

    def _take(self, reply: Reply, want: int) -> None:
        now = time.monotonic()
        self.held.update(
            dict.fromkeys(reply.leases, now + self._options.timeout + _PARSING_ALLOWANCE)
        )
        self._unstarted.extend(reply.leases)
        if reply.leases:
            self.last_served = now
        would_give_more = reply.has_work and len(reply.leases) == want
        self.next_visit = now if would_give_more else now + min(reply.wait / 1000, _LONGEST_SILENCE)

    def next_request(self) -> Request | None:
        """Begin on a new lease. Those that need no request go straight to the outbox."""
        while self._unstarted:
            lease = self._unstarted[0]
            task = Task.of_lease(lease)
            step = self._visitor.begin(lease, task, self.reply)  # may ask Redis, and so raise
            self._unstarted.popleft()
            if not isinstance(step, Outcome):
                self.requests[step] = lease, task
                return step
            self._outbox.add(step)
        return None

    def receive(self, response: Response) -> None:
        lease, task = self.requests[response.request]
        self._outbox.add(self._visitor.judge(lease, task, response))
        del self.requests[response.request]
        self.answers = 0 if response.failure == "timeout" else self.answers + 1

    def hand_back(self) -> list[Request]:
        """Give up all that is unfinished. Returns the requests to abort."""
        requests = list(self.requests)
        for lease in [*(lease for lease, _ in self.requests.values()), *self._unstarted]:
            self._outbox.add(handed_back(lease))
        self.requests.clear()
        self._unstarted.clear()
        return requests

    def renew(self) -> None:
        """Called from the heartbeat's thread."""
        now = time.monotonic()
        if leases := [lease for lease, until in self.held.copy().items() if now < until]:
            self._frontier.renew(self._member.id, leases, self._member.lease_ms)
