"""Whether a site was crawled completely, and if not, why."""

from dcrawl._coordinator.exclusions import lifted_patterns, urls_to_readmit
from dcrawl._coordinator.status import group_counters
from dcrawl._frontier.messages import SiteCounts
from dcrawl._frontier.registry import CrawlEntry
from dcrawl._model.outcomes import is_refusal, is_server_failure, skip_reason_of
from dcrawl._model.status import SiteStatus, Verdict, count_matching


def status_of_site(entry: CrawlEntry, hostname: str, counts: SiteCounts) -> SiteStatus:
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
    )
    if counts.state == "done":
        site.verdict, site.detail = _verdict(entry, site, counts)
    return site


def _verdict(entry: CrawlEntry, site: SiteStatus, counts: SiteCounts) -> tuple[Verdict, str | None]:
    statuses, skipped = site.statuses, site.skipped
    # Pages from an `html_parser` have no status.
    good = count_matching(statuses, lambda code: code[0] == "2") if statuses else counts.fetched
    refused = count_matching(statuses, is_refusal)
    limit = next((why.words for why in map(skip_reason_of, skipped) if why.effect == "limit"), None)
    if refused > good:
        return "blocked", counts.note or f"it refused {refused:,} of {site.finished:,} URLs"
    if not good and "robots" in skipped:
        return "blocked", counts.note or "robots.txt forbids where its seeds lead"
    if not good and (counts.note or not limit):
        return "unreachable", counts.note or "no request led to a page"
    if "site_down" in site.errors:
        return "unreachable", f"it stopped answering after {good:,} pages"
    if limit:
        return "cut", f"by {limit}"
    if lifted := lifted_patterns(entry, counts):
        remedy = "run `dcrawl retry`" if urls_to_readmit(entry, counts) else "crawl it again"
        return "cut", f"it may lack URLs that the lifted --exclude '{lifted[0]}' matched: {remedy}"
    if "robots_unavailable" in skipped:
        return "blocked", "in part, by a robots.txt that could not be read"
    failed = sum(site.errors.values()) + count_matching(statuses, is_server_failure)
    return "complete", f"but {failed:,} of {site.finished:,} URLs failed" if failed else None
