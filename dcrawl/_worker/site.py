"""A worker's dealings with one site: the leases that it holds, and its exchanges with Redis."""

import itertools
import math
import secrets
import time
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from dcrawl._frontier.keys import WAKE_CHANNEL
from dcrawl._frontier.messages import Exchange, Reply, SiteReport
from dcrawl._frontier.site import SiteFrontier
from dcrawl._frontier.store import Call
from dcrawl._transport import Request, Response
from dcrawl._web.scope import Scope
from dcrawl._worker.brief import Brief
from dcrawl._worker.checks import Consignor
from dcrawl._worker.courier import Courier
from dcrawl._worker.outbox import Outbox, Parcel
from dcrawl._worker.rules import Rules
from dcrawl._worker.workload import Workload

# Seconds beyond the request's own timeout for which a lease is renewed. A worker that is stuck,
# though its heartbeat is not, then loses the lease like a dead one.
_PARSING_ALLOWANCE = 60.0
_LONGEST_SILENCE = 5.0
_LONGEST_ABSENCE = 30_000  # ms, after which a site is looked at again: its pace may have changed


class Visit(NamedTuple):
    """An exchange on its way."""

    site: "SiteWork"
    call: Call
    parcel: Parcel
    want: int  # tasks
    slots: int  # that it may fill, with those and with the requests of pages in the browser


class SiteWork:
    def __init__(self, brief: Brief, frontier: SiteFrontier) -> None:
        self._brief = brief
        self._frontier = frontier
        member, options, extent = brief.member, brief.options, frontier.extent()
        if extent.is_foreign:
            options = replace(options, sitemaps=False)
        scope = Scope(frontier.hostname, extent.roots, extent.may_adopt_twin, options)
        self._rules = Rules(scope, options, member.speaks_http, frontier.robots)
        self._courier = Courier(scope, options, extent, member.public_only)
        self._outbox = Outbox(self._rules)
        self._consignor = Consignor(member.store, brief.entry, scope, options)
        self._work = Workload(brief, frontier, self._rules, self._courier, self._outbox)

        # Tokens begin at random, since a counter alone could repeat after Redis lost some history.
        nonce = secrets.token_urlsafe(6)
        self._tokens = (f"{nonce}{number}" for number in itertools.count())
        self._token = next(self._tokens)
        self._previous_token: str | None = None
        self._is_unanswered = False
        self._handover: tuple[int, int] | None = None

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
    def open(self) -> int:
        return self._work.open

    @property
    def needs_visit(self) -> bool:
        has_news = bool(self._outbox or self._handover) or self._work.needs_visit
        return has_news or self.summoned or self._is_unanswered

    @property
    def appetite(self) -> int:
        """How many more tasks the site may have in this worker."""
        if self.leaving or self.has_ended:
            return 0
        most = self._brief.limits.concurrency
        # Where slots are short, a site must earn them by answering, or a few that hang take all.
        if self.is_cramped:
            most = min(most, 1 + self.answers)
        if self._brief.options.render != "never":
            most = min(most, self._room_in_browser(most))
        return max(0, most - self.open)

    @property
    def is_waiting_in_browser(self) -> bool:
        renderings = self._work.renderings
        return bool(renderings.drafts and (renderings.permits_wanted or renderings.awaited_origins))

    @property
    def has_ended(self) -> bool:
        return self.reply.state != "running"

    def is_hungry(self, now: float) -> bool:
        return self.next_visit <= now and (self.appetite > 0 or self.is_waiting_in_browser)

    def leave(self) -> None:
        if not self.leaving:
            self.leaving = self.summoned = True  # one more visit gives up its place in line

    def follow_brief(self) -> None:
        self._rules.scope.set_exclusions(self._brief.options.exclude)
        self._outbox.forget_links()
        self._consignor.forget()
        self.summoned, self.next_visit = True, 0.0

    def report(self) -> SiteReport:
        reply = self.reply
        wait = (
            0 if self.leaving and reply.has_work else math.ceil(min(reply.wait, _LONGEST_ABSENCE))
        )
        return SiteReport(self._frontier.hostname, reply.state, reply.fetched, wait, reply.round)

    def prepare(
        self, want: int, free_slots: int, *, idle: bool, watch: bool, reclaim: bool
    ) -> Visit:
        """An exchange that commits what is finished and leases up to `want` more.

        Until it is settled, the next one repeats it under the same token.
        """
        if self._is_unanswered:
            self._consignor.forget()  # Redis may be back without the last things that it was told
        self._is_unanswered = True
        brief, renderings = self._brief, self._work.renderings
        parcel = self._pack()
        renderings.judge_needs()
        permits = min(renderings.permits_wanted, free_slots)
        slots = min(want + permits, max(want, free_slots))
        self._consignor.consign(parcel.to_check, self._courier.reach or "public")
        message = Exchange(
            site=self._frontier.id,
            worker=brief.member.id,
            channel=WAKE_CHANNEL,
            limits=brief.limits,
            token=self._token,
            previous=self._previous_token,
            lease_ms=brief.member.lease_ms,
            results=parcel.results,
            open=self.open,
            want=slots,
            permits=permits,
            origins=renderings.awaited_origins,
            renders=brief.options.render != "never" and brief.studio.has_browser,
            holds_back=brief.holds_back,
            handed=self._hand_over(),
            can_hand_over=not self.leaving and brief.can_hand_over,
            sheds=brief.sheds,
            cookie_version=self._courier.jar.version,
            idle=idle,
            brings_dictionary=parcel.has_dictionary,
            watch=watch,
            reclaim=reclaim,
        )
        return Visit(self, self._frontier.exchanging(message, parcel.payloads), parcel, want, slots)

    def settle(self, visit: Visit, reply: Reply) -> None:
        self._is_unanswered = False
        self._previous_token, self._token = self._token, next(self._tokens)
        self._handover = reply.handover
        self.summoned = reply.forgotten or reply.has_chores
        if reply.forgotten:
            self._start_over()
        else:
            self._note_verdicts(visit.parcel, reply)
            self._learn(reply)
            self._take(reply, visit.slots)

    def begin(self) -> Iterator[Request]:
        return self._work.begin(self.reply)

    def receive(self, response: Response) -> None:
        self._work.receive(response)
        self.answers = 0 if response.failure == "timeout" else self.answers + 1

    def collect_what_is_safe(self) -> None:
        self._work.collect_what_is_safe()

    def hand_back(self) -> list[Request]:
        return self._work.hand_back()

    def renew(self) -> None:
        """Called from the heartbeat's thread."""
        member, now = self._brief.member, time.monotonic()
        if leases := [lease for lease, until in self.held.copy().items() if now < until]:
            self._frontier.renew(member.id, leases, member.lease_ms)

    def _room_in_browser(self, otherwise: int) -> int:
        studio = self._brief.studio
        if self._work.renderings.awaited_origins:
            return max(1, studio.room)  # for the errand
        is_sure_to_render = self._brief.options.render == "always" or self._work.renderings.drafts
        return studio.room if is_sure_to_render or studio.room <= 0 else otherwise

    def _pack(self) -> Parcel:
        packer = self._outbox.packer
        lacks_dictionary = self.reply.has_dictionary and not packer.has_dictionary
        if lacks_dictionary and self._previous_token and self._outbox:
            packer.use(self._frontier.dictionary())
        parcel = self._outbox.pack()
        if dictionary := packer.propose_dictionary():
            parcel.payloads.append(dictionary)
            parcel.has_dictionary = True
        return parcel

    def _hand_over(self) -> int | None:
        handlers = self._brief.handlers
        if handlers is None or self._handover is None:
            return None
        return handlers.hand_over(self._frontier, *self._handover)

    def _start_over(self) -> None:
        self._previous_token = None
        self._outbox.start_over()
        self._consignor.forget()
        self._courier.jar.version = -1

    def _note_verdicts(self, parcel: Parcel, reply: Reply) -> None:
        verdicts = reply.verdicts or ["refused"] * len(parcel.results)
        self._outbox.delivered(parcel, verdicts)
        for result, verdict in zip(parcel.results, verdicts, strict=True):
            if result.action != "part":
                self.held.pop(result.lease, None)
            if result.action == "finish" and verdict != "refused":
                self._brief.news.add(result)

    def _learn(self, reply: Reply) -> None:
        """Catch up with what other workers have found out about the site."""
        before, self.reply = self.reply, reply
        if reply.has_twin and not before.has_twin:
            self._rules.scope.adopt_twin()
            self._outbox.forget_links()
        if reply.robots_version != before.robots_version:
            self._rules.robots.clear()
            self._outbox.forget_links()
        if reply.backlog and reply.backlog != before.backlog:
            self._brief.news.backlogs[self._frontier.hostname] = reply.backlog
        courier = self._courier
        courier.reach = reply.reach or courier.reach
        if reply.cookie_version != courier.jar.version:
            courier.jar.replace(reply.cookie_version, reply.cookies)

    def _take(self, reply: Reply, want: int) -> None:
        now, renderings = time.monotonic(), self._work.renderings
        allowed = self._brief.options.timeout + _PARSING_ALLOWANCE
        self.held.update(dict.fromkeys(reply.leases, now + allowed))
        # A page in the browser may wait long for its turn there, and for the host's pace.
        for draft in renderings.drafts.values():
            self.held[draft.lease] = now + 3 * allowed
        self._work.take(reply.leases, reply.permits)
        if reply.is_out_of_time or self.has_ended:
            renderings.refuse_all()
        if reply.leases:
            self.last_served = now
        would_give_more = reply.has_work and len(reply.leases) + reply.permits == want
        would_give_more &= want > 0 or not self.is_waiting_in_browser
        self.next_visit = now if would_give_more else now + min(reply.wait / 1000, _LONGEST_SILENCE)
