"""Whether a site was crawled completely, and if not, why."""

from collections.abc import Mapping

from dcrawl._coordinator.status import group_tallies
from dcrawl._frontier.messages import SiteCounts
from dcrawl._model.status import SiteStatus, Verdict

_REFUSALS = {"401", "403", "407", "429", "451"}
_LIMITS = {
    "max_pages": "--max-pages",
    "max_depth": "--max-depth",
    "max_time": "--max-time",
    "max_redirects": "--max-redirects",
    "long_url": "a trap guard",
    "repeating_path": "a trap guard",
    "endless": "a trap guard",
}


def status_of_site(hostname: str, counts: SiteCounts) -> SiteStatus:
    tallies = group_tallies([counts])
    site = SiteStatus(
        site=hostname,
        verdict="unfinished",
        scheduled=counts.scheduled,
        queued=counts.queued,
        in_flight=counts.in_flight,
        finished=counts.finished,
        statuses=dict(sorted(tallies["status"].items())),
        errors=tallies["error"],
        skipped=tallies["skipped"],
    )
    if counts.state == "done":
        site.verdict, site.detail = _verdict(site, counts)
    return site


def _verdict(site: SiteStatus, counts: SiteCounts) -> tuple[Verdict, str | None]:
    statuses, skipped = site.statuses, site.skipped
    good = _sum(statuses, "2") if statuses else counts.fetched  # an `html_parser` gives none
    refused = sum(count for status, count in statuses.items() if status in _REFUSALS)
    limit = next((_LIMITS[reason] for reason in skipped if reason in _LIMITS), None)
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
    if "robots_unavailable" in skipped:
        return "blocked", "in part, by a robots.txt that could not be read"
    failed = sum(site.errors.values()) + _sum(statuses, "5") + statuses.get("429", 0)
    return "complete", f"but {failed:,} of {site.finished:,} URLs failed" if failed else None


def _sum(statuses: Mapping[str, int], first_digit: str) -> int:
    return sum(count for status, count in statuses.items() if status.startswith(first_digit))
