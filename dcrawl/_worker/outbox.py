"""One site's commits on their way to Redis. Their links are filtered as they are sent."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

from msgspec import json, structs

from dcrawl._frontier.codec import EncodedRecord, Packer
from dcrawl._frontier.commits import Ack, AddLinks, Commit, CommitWithLinks, FinishRobots
from dcrawl._frontier.sent import SentLinks
from dcrawl._frontier.tasks import Task, url_id
from dcrawl._model.follow import FollowRequest
from dcrawl._model.page import Page
from dcrawl._worker import follows
from dcrawl._worker.link_filter import LinkFilter, LinkKind, OriginRules

# This keeps each script short, however many links a page has. Content counts towards it too.
_LINKS_PER_BATCH = 1000
_BYTES_LIKE_A_LINK = 1000


@dataclass(slots=True)
class Outcome:
    """A commit, and what goes to Redis with it."""

    commit: Commit
    record: EncodedRecord | None = None
    payload: bytes = b""  # a page's content, a robots.txt, or the pages that a sitemap lists
    # All links are kept, though most are left out when sent: after a failover they must go again.
    links: Sequence[str] = ()
    link_kind: LinkKind = "link"
    nofollow: Sequence[str] = ()  # these are only counted
    follows: Sequence[FollowRequest] = ()
    page: Page | None = None
    task: Task | None = None  # of that page
    rules: OriginRules | None = None  # of a robots.txt, so that it need not be read back


@dataclass
class CommitBatch:
    """The commits of one exchange. The lists run side by side."""

    outcomes: list[Outcome] = field(default_factory=list)
    commits: list[Commit] = field(default_factory=list)
    payloads: list[bytes] = field(default_factory=list)
    to_remember: list[Sequence[str]] = field(default_factory=list)  # links, if they are accepted
    left_over: Sequence[Outcome] = ()  # those that had no room

    @property
    def pages_left_over(self) -> int:
        return sum(outcome.record is not None for outcome in self.left_over)


class FilterFailed(Exception):
    """The link filter has raised on the links of the task with this lease."""

    def __init__(self, lease: str, error: Exception) -> None:
        self.lease = lease
        self.error = error


class Outbox:
    """Most of a page's links are on other pages too, so those sent before are left out.

    A link is remembered only once Redis has accepted it. Under a depth limit, links that are
    followed are never left out, since another path to them may be shorter.
    """

    def __init__(self, link_filter: LinkFilter) -> None:
        self._link_filter = link_filter
        self._outcomes: deque[Outcome] = deque()
        self._sent = SentLinks()
        self._sent_ahead: list[Outcome] = []  # the links of tasks whose own commits are to come
        self.packer = Packer()

    def __bool__(self) -> bool:
        return bool(self._outcomes)

    def add(self, outcome: Outcome) -> None:
        """Add an outcome. If it has very many links, they go ahead of it in parts."""
        commit, count = outcome.commit, len(outcome.links) + len(outcome.nofollow)
        has_too_many = max(count, len(outcome.follows)) > _LINKS_PER_BATCH
        if has_too_many and isinstance(commit, CommitWithLinks):
            self._outcomes.extend(self._parts_of(outcome, commit))
            outcome = replace(outcome, links=(), nofollow=(), follows=())
        self._outcomes.append(outcome)

    def _parts_of(self, outcome: Outcome, commit: CommitWithLinks) -> Iterator[Outcome]:
        """Yield the Follows and then the links. Preferred ones lead, as fetching starts at once."""
        ahead = Outcome(AddLinks(commit.lease, source=commit.source), link_kind=outcome.link_kind)
        links, nofollow, patterns = outcome.links, outcome.nofollow, self._link_filter.preferences
        requests = sorted(outcome.follows, key=lambda f: not (f.prefer or f.url in patterns))
        if patterns:
            links = sorted(links, key=lambda url: url not in patterns)
        for start in range(0, len(requests), _LINKS_PER_BATCH):
            yield replace(ahead, follows=requests[start : start + _LINKS_PER_BATCH])
        for start in range(0, max(len(links), len(nofollow)), _LINKS_PER_BATCH):
            part = slice(start, start + _LINKS_PER_BATCH)
            yield replace(ahead, links=links[part], nofollow=nofollow[part])

    def replace_task(self, lease: str, substitute: Callable[[Outcome], Outcome]) -> None:
        """Put another outcome in the place of the one that ends a lease, and drop its links."""
        outcomes, self._outcomes = self._outcomes, deque()
        for outcome in outcomes:
            if outcome.commit.lease != lease or not isinstance(outcome.commit, CommitWithLinks):
                self._outcomes.append(outcome)
            elif not isinstance(outcome.commit, AddLinks):
                self._outcomes.append(substitute(outcome))

    def forget_sent_links(self) -> None:
        self._sent.clear()

    def start_over(self) -> None:
        """Assume nothing of what was sent before, since Redis may have lost it in a failover."""
        self.forget_sent_links()
        self.packer.use(None)
        self._outcomes.extendleft(reversed(self._sent_ahead))
        self._sent_ahead.clear()

    def next_batch(self, *, only_one: bool = False) -> CommitBatch:
        """Return the oldest commits. They stay in the outbox until they are acknowledged."""
        batch, room = CommitBatch(), _LINKS_PER_BATCH
        for outcome in self._outcomes:
            if room <= 0 or (only_one and batch.outcomes):
                batch.left_over = list(islice(self._outcomes, len(batch.outcomes), None))
                break
            links = outcome.links
            # Fewer rules apply to seeds and the like, so they are sent even if a link has been.
            if outcome.link_kind == "link":
                links = self._sent.unsent(links)
            try:
                commit, to_remember = self._with_links(outcome, links)
                if outcome.follows:
                    commit = self._with_follows(commit, outcome)
            except Exception as error:
                raise FilterFailed(outcome.commit.lease, error) from error
            record = self.packer.pack(outcome.record) if outcome.record else b""
            batch.outcomes.append(outcome)
            batch.commits.append(commit)
            batch.payloads.append(record + outcome.payload)
            batch.to_remember.append(to_remember)
            room -= max(1, len(links) + len(outcome.nofollow))
            room -= len(outcome.payload) // _BYTES_LIKE_A_LINK
            if outcome.follows:
                room -= len(outcome.follows)
                room -= len(json.encode(outcome.follows)) // _BYTES_LIKE_A_LINK
        return batch

    def acknowledge(self, batch: CommitBatch, acks: Sequence[Ack]) -> None:
        for links, ack in zip(batch.to_remember, acks, strict=True):
            outcome = self._outcomes.popleft()
            if isinstance(outcome.commit, AddLinks) and outcome.commit.lease:
                self._sent_ahead.append(outcome)
            elif self._sent_ahead:
                lease = outcome.commit.lease
                self._sent_ahead = [part for part in self._sent_ahead if part.commit.lease != lease]
            if links and ack == "accepted":
                self._sent.add(links)
            if outcome.rules and ack == "accepted" and isinstance(outcome.commit, FinishRobots):
                self._link_filter.use_robots(outcome.commit.origin, outcome.rules)
        # Pages need not wait for all the parts of a large sitemap.
        if self._outcomes and _is_of_sitemap(self._outcomes[0]):
            self._outcomes = deque(sorted(self._outcomes, key=_is_of_sitemap))

    def _with_links(self, outcome: Outcome, links: Sequence[str]) -> tuple[Commit, Sequence[str]]:
        """Return the commit with these links filtered into it, and those to remember."""
        if not links and not outcome.nofollow:
            return outcome.commit, links
        followed, skipped, excluded, unskipped, preferred = self._link_filter.classify(
            links, outcome.link_kind
        )
        if self._link_filter.options.max_depth is not None:
            links = [url for urls in skipped.values() for url in urls]
        for url in outcome.nofollow:
            reason = self._link_filter.scope.reason_to_skip(url) or "nofollow"
            skipped.setdefault(reason, []).append(url)
        commit = structs.replace(
            outcome.commit,
            links=" ".join(followed) or None,
            skips=_ids_by_reason(skipped) if skipped else None,
            excluded={url_id(url): True for url in excluded} or None,
            unskips=_ids_by_reason({"exclude": unskipped}) if unskipped else None,
        )
        return _preferring(commit, preferred), links

    def _with_follows(self, commit: Commit, outcome: Outcome) -> Commit:
        page, is_seeded = outcome.page, outcome.link_kind == "seed"
        seed = page.redirect_to if page and is_seeded else None
        offered, preferred = follows.offer(outcome.follows, self._link_filter, seed)
        return _preferring(structs.replace(commit, follows=offered), preferred)


def _preferring(commit: Commit, keys: list[str]) -> Commit:
    if keys and isinstance(commit, CommitWithLinks):
        return structs.replace(commit, preferred=[*keys, *(commit.preferred or ())])
    return commit


def _is_of_sitemap(outcome: Outcome) -> bool:
    return outcome.link_kind == "listed"


def _ids_by_reason(urls_by_reason: dict[str, list[str]]) -> dict[str, list[str]]:
    return {why: [url_id(url, why) for url in urls] for why, urls in urls_by_reason.items()}
