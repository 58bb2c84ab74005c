"""Statuses with the totals and sentences that the dashboard shows, so that it needs no rules."""

from typing import Literal

import msgspec
from msgspec import Struct

from dcrawl._frontier.entries import CrawlEntry
from dcrawl._model.gaps import conclusion
from dcrawl._model.outcomes import CRAWL_FAILURES, is_broken
from dcrawl._model.status import STANDSTILLS, SiteStatus, Status, count_matching
from dcrawl._server.actions import Action, possible_actions

Tone = Literal["good", "calm", "busy", "warn", "bad"]


class CrawlSummary(Status, kw_only=True):
    """A crawl's status, with what a display of it needs."""

    broken: int  # pages with an error, or a status of 400 or above
    situation: str  # what limits the crawl now, or how it ended
    tone: Tone  # how much attention that deserves
    actions: list[Action]  # those that are possible now


class SiteSummary(Struct):
    """What a display of a site's row needs, beside its status."""

    broken: int
    explanation: str | None  # of its verdict


def summarize_crawl(status: Status, entry: CrawlEntry) -> CrawlSummary:
    tone, situation = _situation(status)
    fields = msgspec.structs.asdict(status)
    return CrawlSummary(
        **fields,
        broken=_count_broken(status),
        situation=situation,
        tone=tone,
        actions=possible_actions(status, entry),
    )


def summarize_site(site: SiteStatus) -> SiteSummary:
    return SiteSummary(_count_broken(site), site.detail)


def _count_broken(status: Status | SiteStatus) -> int:
    return count_matching(status.statuses | status.errors, is_broken)


def _situation(status: Status) -> tuple[Tone, str]:
    match status.state:
        case "failed":
            return "bad", CRAWL_FAILURES[status.reason] if status.reason else "It failed."
        case "cancelled":
            return "calm", "Cancelled. Its records are kept."
        case "paused":
            return "warn", "No request starts until it is resumed."
        case "done":
            is_as_asked = (
                status.verdicts.keys() <= {"complete", "moved", "cut"} and not status.errors
            )
            tone: Tone = "good" if status.is_complete else "calm" if is_as_asked else "warn"
            return tone, conclusion(status)
    if not status.limited_because:
        return "good", "Nothing limits it now."
    if status.limited_by in STANDSTILLS:
        return "bad", status.limited_because
    is_pushed_back = status.limited_by in ("retry_after", "pushback", "proxies")
    return "warn" if is_pushed_back else "busy", status.limited_because
