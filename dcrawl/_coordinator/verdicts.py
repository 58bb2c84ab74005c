"""Whether a site was crawled completely, and if not, why."""

from collections import Counter
from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from dcrawl._coordinator.exclusions import lifted_patterns, urls_to_readmit
from dcrawl._coordinator.status import group_counters
from dcrawl._frontier.entries import CrawlEntry
from dcrawl._frontier.messages import SiteCounts
from dcrawl._model.gaps import (
    Gap,
    give_verdict,
    half_read,
    is_mostly_refused,
    limits_met,
    unfetched,
)
from dcrawl._model.missing import lacking_resources
from dcrawl._model.outcomes import RETRY, is_spider_fault
from dcrawl._model.status import SiteStatus, count_matching
from dcrawl._words import counted

_AFTER_LATE_FOLLOWS = "set follow_links=False, or give the handler a pattern and no meta"


def status_of_site(
    entry: CrawlEntry, hostname: str, counts: SiteCounts, failed_jobs: int
) -> SiteStatus:
    counters = group_counters([counts])
    site = SiteStatus(
        site=hostname,
        verdict="unfinished",
        scheduled=counts.scheduled,
        queued=counts.queued,
        in_flight=counts.in_flight,
        finished=counts.finished,
        statuses=dict(sorted(counters["status"].items())),
        errors=counters["error"],
        skipped=counters["skipped"],
        handled=dict(sorted(counters["handled"].items())),
    )
    if counts.state == "done":
        pages = counters["pages"]
        judged = _with_spiders_pages_as_served(site)
        other_cuts = Counter(counters["cut"]) - Counter(counters["missing_cut"])
        gaps = [
            *_stops(entry, judged, counts, pages),
            *unfetched(judged, pages),
            *lacking_resources(counters["missing"], counts.missing),
            *half_read(other_cuts, pages.get("script_shells", 0), counters["sitemap"]),
        ]
        if routed := pages.get("unfollowed_routes"):
            words = f"routes such as #/page were not followed from {counted(routed, 'page')}"
            gaps.append(Gap(words, "crawl with --hash-routes"))
        if late := counters["follows"].get("unhandled"):
            words = (
                f"{counted(late, 'Follow')} came too late, so items or their meta may be missing"
            )
            gaps.append(Gap(words, _AFTER_LATE_FOLLOWS))
        if counts.is_wider:
            gaps.append(
                Gap("its earlier links were not tried in its wider scope", "crawl it again")
            )
        if failed_jobs:
            remedy = f"mend the handler, then {RETRY}"
            gaps.append(Gap(f"{counted(failed_jobs, 'handler job')} failed", remedy))
        give_verdict(site, gaps)
        if _has_moved(judged, counts):
            site.moved_to, site.verdict = counts.moved_to, site.verdict if gaps else "moved"
    return site


def _has_moved(site: SiteStatus, counts: SiteCounts) -> bool:
    return bool(counts.moved_to) and not any(code[0] == "2" for code in site.statuses)


def _with_spiders_pages_as_served(site: SiteStatus) -> SiteStatus:
    """Count as 200 what a handler has dealt with or failed on, since the site is not to blame."""
    served = sum(site.handled.values()) + count_matching(site.errors, is_spider_fault)
    if not served:
        return site
    statuses = Counter(site.statuses) - Counter(site.handled) + Counter({"200": served})
    return replace(site, statuses=statuses)


def _stops(
    entry: CrawlEntry, site: SiteStatus, counts: SiteCounts, pages: Mapping[str, int]
) -> Iterator[Gap]:
    """Yield what kept the crawl from the site's end: the site itself, and then the limits."""
    statuses, note = site.statuses, counts.note
    # Pages from an `html_parser` have no status.
    good = count_matching(statuses, lambda code: code[0] == "2") if statuses else counts.fetched
    limits = list(limits_met(site.skipped))
    if counts.login_failure and "login_failed" in site.errors:
        yield Gap(f"the login kept failing: {counts.login_failure}", verdict="blocked")
    elif is_mostly_refused(site, pages):
        yield Gap(note or "it turned the crawler away", verdict="blocked")
    elif counts.proxy_failure and "proxy" in site.errors:
        yield Gap(f"every proxy failed ({counts.proxy_failure})", verdict="unreachable")
    elif not good and "robots" in site.skipped:
        yield Gap(note or "robots.txt forbids where its seeds lead", verdict="blocked")
    elif not good and (note or not (limits or counts.moved_to)):
        yield Gap(note or "no request led to a page", verdict="unreachable")
    elif "site_down" in site.errors:
        subject = "it, or every proxy," if entry.options().proxy else "it"
        yield Gap(
            f"{subject} stopped answering after {counted(good, 'page')}", verdict="unreachable"
        )
    yield from limits
    if lifted := lifted_patterns(entry, counts):
        remedy = RETRY if urls_to_readmit(entry, counts) else "crawl it again"
        yield Gap(
            f"it may lack URLs that the lifted --exclude '{lifted[0]}' matched", remedy, "cut"
        )
