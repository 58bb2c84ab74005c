"""Outcomes on their way to Redis, less the links that this worker has sent before."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from dcrawl._frontier.codec import EncodedRecord, Packer
from dcrawl._frontier.messages import Result, url_id
from dcrawl._model.page import Page
from dcrawl._worker.outcome import Outcome
from dcrawl._worker.rules import Rules
from dcrawl._worker.sent import SentLinks

# Keeps each script short, however many links a page has.
_LINKS_PER_EXCHANGE = 1000
_BYTES_LIKE_A_LINK = 1000


@dataclass
class Parcel:
    results: list[Result] = field(default_factory=list)
    payloads: list[bytes] = field(default_factory=list)
    to_remember: list[list[str]] = field(default_factory=list)  # for each result, if it is taken
    to_check: list[Page] = field(default_factory=list)
    has_dictionary: bool = False  # as its last payload


class Outbox:
    """Most of a page's links are on other pages too, so leaving them out spares Redis.

    A link is remembered only once Redis has said that it took it. Under a depth limit, links that
    are followed are never left out: another path to them may be shorter.
    """

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self.packer = Packer()
        self._outcomes: deque[Outcome] = deque()
        self._sent = SentLinks()
        self._parts_sent: list[Outcome] = []  # of the page that is now at the front

    def __bool__(self) -> bool:
        return bool(self._outcomes)

    def add(self, outcome: Outcome) -> None:
        result, size = outcome.result, _LINKS_PER_EXCHANGE
        if len(outcome.links) + len(outcome.nofollow) > size:
            part = Result(result.lease, "part", result.source, body_id=result.body_id)
            part.may_be_original = result.may_be_original
            for start in range(0, max(len(outcome.links), len(outcome.nofollow)), size):
                links, nofollow = (
                    urls[start : start + size] for urls in (outcome.links, outcome.nofollow)
                )
                self._outcomes.append(Outcome(part, b"", links, outcome.link_kind, nofollow))
            outcome = Outcome(
                result, outcome.payload, content=outcome.content, to_check=outcome.to_check
            )
        self._outcomes.append(outcome)

    def forget_links(self) -> None:
        self._sent.clear()

    def start_over(self) -> None:
        """Redis may have forgotten anything that it was told."""
        self.forget_links()
        self.packer.use(None)
        self._outcomes.extendleft(reversed(self._parts_sent))
        self._parts_sent.clear()

    def pack(self) -> Parcel:
        """The oldest outcomes. They stay in the outbox until they are `delivered`."""
        parcel, room = Parcel(), _LINKS_PER_EXCHANGE
        for outcome in self._outcomes:
            if room <= 0:
                break
            unsent = outcome.links
            if outcome.link_kind == "link":  # the other kinds are let in where a link is not
                unsent = self._sent.unsent(unsent)
            result, to_remember = self._with_links(outcome, unsent)
            parcel.results.append(result)
            if result.action == "finish":
                parcel.payloads.append(
                    self.packer.pack(EncodedRecord(outcome.payload, b"")) + outcome.content
                )
            else:
                parcel.payloads.append(outcome.payload)
            if outcome.to_check:
                parcel.to_check.append(outcome.to_check)
            parcel.to_remember.append(to_remember)
            room -= len(unsent) + len(outcome.nofollow) + len(outcome.content) // _BYTES_LIKE_A_LINK
        return parcel

    def delivered(self, parcel: Parcel, verdicts: Sequence[str]) -> None:
        for links, verdict in zip(parcel.to_remember, verdicts, strict=True):
            outcome = self._outcomes.popleft()
            if outcome.result.action == "part" and outcome.result.lease and outcome.result.source:
                self._parts_sent.append(outcome)
            else:
                self._parts_sent.clear()
            if links and verdict == "taken":
                self._sent.add(links)

    def _with_links(self, outcome: Outcome, links: list[str]) -> tuple[Result, list[str]]:
        if not links and not outcome.nofollow:
            return outcome.result, links
        followed, refused = self._rules.sort(links, outcome.link_kind)
        to_remember = links
        if self._rules.options.max_depth is not None:
            to_remember = [url for urls in refused.values() for url in urls]
        for url in outcome.nofollow:
            refused.setdefault(self._rules.scope.refusal(url) or "nofollow", []).append(url)
        skips = {reason: [url_id(url, reason) for url in urls] for reason, urls in refused.items()}
        return replace(
            outcome.result, links=" ".join(followed) or None, skips=skips or None
        ), to_remember
