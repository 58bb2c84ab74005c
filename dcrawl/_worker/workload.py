"""The tasks of one site that a worker holds, on their way from a lease to the outbox.

    unstarted ──▶ requested ──▶ in the browser ──▶ in the archive's hands ──▶ outbox

Most go straight from their response to the outbox.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from dcrawl._frontier.messages import Reply, Task
from dcrawl._frontier.site import SiteFrontier
from dcrawl._render import Rendered
from dcrawl._transport import Request, Response
from dcrawl._worker.brief import Brief
from dcrawl._worker.courier import Courier
from dcrawl._worker.outbox import Outbox
from dcrawl._worker.outcome import Draft, Outcome, deferred, handed_back
from dcrawl._worker.rendering import Renderings
from dcrawl._worker.rules import Rules
from dcrawl._worker.visitor import Visitor

if TYPE_CHECKING:
    from dcrawl._archive import Receipt


class Workload:
    def __init__(
        self, brief: Brief, frontier: SiteFrontier, rules: Rules, courier: Courier, outbox: Outbox
    ) -> None:
        self._brief = brief
        self._outbox = outbox
        self._visitor = Visitor(brief.member, rules, courier, frontier)
        self._unstarted: deque[str] = deque()
        self._requests: dict[Request, tuple[str, Task]] = {}
        self._receipts: dict[str, Receipt] = {}  # by lease
        self._unsafe: deque[tuple[Receipt, Outcome]] = deque()
        self._permits = 0
        self.renderings = Renderings(brief.studio, rules, courier, rules.options, self._rendered)

    @property
    def open(self) -> int:
        """Requests, counting those that are about to start."""
        return len(self._requests) + len(self.renderings.requests) + len(self._unstarted)

    @property
    def needs_visit(self) -> bool:
        return bool(self._unstarted) or self.renderings.has_news

    def take(self, leases: Sequence[str], permits: int) -> None:
        self._unstarted += leases
        self._permits = permits

    def begin(self, site: Reply) -> Iterator[Request]:
        """Tasks that need no request go straight to the outbox. May ask Redis, and so raise."""
        while self._permits and (request := self.renderings.next_request()):
            self._permits -= 1
            yield request
        self._visitor.prepare(self._unstarted)
        while self._unstarted:
            lease = self._unstarted[0]
            task = Task.of_lease(lease)
            step = self._visitor.begin(lease, task, site)
            self._unstarted.popleft()
            if isinstance(step, Outcome):
                self._outbox.add(step)
            else:
                self._requests[step] = lease, task
                yield step

    def receive(self, response: Response) -> None:
        archiver = self._brief.archiver
        receipt = archiver.add(response) if archiver and response.wire else None
        if response.request in self.renderings.requests:
            self._outbox.add(Outcome(self.renderings.receive(response)))
            return

        lease, task = self._requests[response.request]
        step = self._visitor.judge(lease, task, response, receipt.record_id if receipt else None)
        del self._requests[response.request]
        if receipt:
            self._receipts[lease] = receipt
        if isinstance(step, Outcome):
            self._finish(step)
            return
        self._outbox.add(Outcome(step.news))
        if self._brief.studio.has_browser:
            self.renderings.start(step)
        else:
            self._finish(deferred(lease))

    def collect_what_is_safe(self) -> None:
        while self._unsafe and self._unsafe[0][0].safe.done():
            receipt, outcome = self._unsafe.popleft()
            if (error := receipt.safe.exception()) and self._brief.archiver:
                self._brief.archiver.failed(error)
                outcome = handed_back(outcome.result.lease)
            self._outbox.add(outcome)

    def hand_back(self) -> list[Request]:
        """Give up all that is unfinished. Returns the requests to abort."""
        leases, requests = self.renderings.abandon()
        for lease in [*leases, *(lease for lease, _ in self._requests.values()), *self._unstarted]:
            self._outbox.add(handed_back(lease))
        requests += self._requests
        self._requests.clear()
        self._unstarted.clear()
        return requests

    def _rendered(self, draft: Draft, rendered: Rendered) -> None:
        self._finish(self._visitor.judge_rendering(draft, rendered))

    def _finish(self, outcome: Outcome) -> None:
        if receipt := self._receipts.pop(outcome.result.lease, None):
            self._unsafe.append((receipt, outcome))
        else:
            self._outbox.add(outcome)
