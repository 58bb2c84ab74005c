"""Outcomes on their way to Redis, less the links that this worker has sent before."""

import itertools
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from dcrawl._frontier.messages import Result, pack_links, url_id
from dcrawl._worker.outcome import Outcome

# Keeps each script short, however many links a page has.
_LINKS_PER_EXCHANGE = 1000
_MOST_LINKS_REMEMBERED = 100_000


@dataclass
class Parcel:
    results: list[Result] = field(default_factory=list)
    payloads: list[bytes] = field(default_factory=list)
    to_remember: list[list[str]] = field(default_factory=list)  # for each result, if it is taken


class Outbox:
    """Most of a page's links are on other pages too, so leaving them out spares Redis.

    A link is remembered only once Redis has said that it took it. Under a depth limit, links that
    are followed are never left out: another path to them may be shorter.
    """

    def __init__(self, refusal: Callable[[str, bool], str | None], depth_matters: bool) -> None:
        self._refusal = refusal
        self._depth_matters = depth_matters
        self._outcomes: deque[Outcome] = deque()
        self._sent: set[str] = set()

    def __bool__(self) -> bool:
        return bool(self._outcomes)

    def add(self, outcome: Outcome) -> None:
        links, size = outcome.links, _LINKS_PER_EXCHANGE
        last_part = (len(links) - 1) // size * size
        for start in range(0, last_part, size):
            part = replace(outcome.result, action="part")
            self._outcomes.append(Outcome(part, links=links[start : start + size]))
        if last_part > 0:
            outcome.links = links[last_part:]
        self._outcomes.append(outcome)

    def forget_links(self) -> None:
        self._sent.clear()

    def pack(self) -> Parcel:
        """The oldest outcomes. They stay in the outbox until they are `delivered`."""
        parcel, room = Parcel(), _LINKS_PER_EXCHANGE
        for outcome in self._outcomes:
            if room <= 0:
                break
            unsent = list(itertools.filterfalse(self._sent.__contains__, outcome.links))
            result, to_remember = self._with_links(outcome, unsent)
            parcel.results.append(result)
            parcel.payloads.append(outcome.payload)
            parcel.to_remember.append(to_remember)
            room -= len(unsent)
        return parcel

    def delivered(self, parcel: Parcel, verdicts: Sequence[str]) -> None:
        if len(self._sent) > _MOST_LINKS_REMEMBERED:
            self._sent.clear()
        for links, verdict in zip(parcel.to_remember, verdicts, strict=True):
            self._outcomes.popleft()
            if verdict == "taken":
                self._sent.update(links)

    def _with_links(self, outcome: Outcome, links: list[str]) -> tuple[Result, list[str]]:
        if not links:
            return outcome.result, links
        followed, refused = [], []
        skips: dict[str, list[str]] = {}
        for url in links:
            if reason := self._refusal(url, outcome.from_seed):
                skips.setdefault(reason, []).append(url_id(url, reason))
                refused.append(url)
            else:
                followed.append(url)
        result = replace(outcome.result, links=pack_links(followed) or None, skips=skips or None)
        return result, refused if self._depth_matters else links
