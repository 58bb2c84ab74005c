"""Statuses with the totals and sentences that the dashboard shows, so that it needs no rules."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal

import msgspec
from msgspec import Struct

from dcrawl._coordinator.time_limit import expiry_warning, resume_warning
from dcrawl._frontier.entries import CrawlEntry
from dcrawl._model.broken import count_broken, counters_suffice
from dcrawl._model.gaps import conclusion, particulars, shortfall
from dcrawl._model.outcomes import ERRORS, RAISE, is_spider_fault
from dcrawl._model.status import STANDSTILLS, SiteStatus, Status, count_matching
from dcrawl._server.actions import Action, possible_actions
from dcrawl._words import counted

Tone = Literal["good", "calm", "busy", "warn", "bad"]
BrokenLinks = dict[str, str]  # as the report has them: the site of each, by its record's key

_MOST_SITES = 3


class CrawlSummary(Status, kw_only=True):
    """A crawl's status, with what a display of it needs."""

    broken: int
    is_broken_as_reported: bool  # or else it comes from the counters, which follow no redirects
    spider_errors: int  # pages on which its spider has failed
    situation: str  # what limits the crawl now, or how it ended
    brief: str | None  # the same for a list of crawls, unless all has gone well
    details: list[str]  # further sentences, as on single sites
    tone: Tone  # how much attention that deserves
    error_words: dict[str, str]  # for each error code that it has
    actions: list[Action]  # those that are possible now


class SiteSummary(Struct):
    """What a display of a site's row needs, beside its status."""

    broken: int
    explanation: str | None  # of its verdict


def summarize_crawl(status: Status, entry: CrawlEntry, links: BrokenLinks | None) -> CrawlSummary:
    tone, situation = _situation(status)
    brief = shortfall(status) if status.has_ended and not status.is_complete else situation
    details = list(_details(status))
    if overdue := expiry_warning(status):
        details.append(overdue)
        if tone in ("good", "calm"):
            tone, brief = "warn", overdue
    codes = status.errors | status.checks
    return CrawlSummary(
        **msgspec.structs.asdict(status),
        broken=count_broken(status) if links is None else len(links),
        is_broken_as_reported=links is not None or counters_suffice(status),
        spider_errors=count_matching(status.errors, is_spider_fault),
        situation=_for_redis(situation),
        brief=None if status.has_ended and tone == "good" else _for_redis(brief),
        details=list(map(_for_redis, details)),
        tone=tone,
        error_words={code: ERRORS[code].words for code in codes if code in ERRORS},
        actions=possible_actions(status, entry),
    )


def summarize_sites(
    sites: Sequence[SiteStatus], links: BrokenLinks | None
) -> dict[str, SiteSummary]:
    if links is None:
        broken = Counter({site.site: count_broken(site) for site in sites})
    else:
        broken = Counter(links.values())
    return {
        site.site: SiteSummary(broken[site.site], site.detail and _for_redis(site.detail))
        for site in sites
    }


def _for_redis(text: str) -> str:
    """Leave out the remedy that is only for a result file."""
    return text.replace(RAISE, "raise it here, or with `dcrawl adjust`")


def _situation(status: Status) -> tuple[Tone, str]:
    if status.has_ended:
        return _tone_of_end(status), conclusion(status)
    if warning := resume_warning(status):
        return "bad", warning
    if status.state == "paused":
        return "warn", "No request starts until it is resumed."
    if status.limited_because and status.limited_by in STANDSTILLS:
        return "bad", status.limited_because
    is_pushed_back = status.limited_by in ("retry_after", "pushback", "proxies")
    usual: Tone = "busy" if status.limited_by else "good"
    tone: Tone = "warn" if is_pushed_back or status.jobs_failed else usual
    return tone, status.limited_because or "Nothing limits it now."


def _tone_of_end(status: Status) -> Tone:
    if status.is_complete:
        return "busy" if status.jobs_waiting else "good"
    if status.state == "cancelled":
        return "calm"
    has_nothing = status.verdicts.keys() <= {"moved", "blocked", "unreachable"}
    return "bad" if status.state == "failed" or has_nothing else "warn"


def _details(status: Status) -> Iterator[str]:
    yield from particulars(status, _MOST_SITES)
    if status.forgotten:
        yield (
            f"Redis has forgotten {counted(status.forgotten, 'record')}: they are counted here,"
            " but only its consumers have them."
        )
