"""A status in plain words: was the site crawled completely, and if not, why."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from dcrawl._cli.console import Exit
from dcrawl._model.errors import DcrawlError
from dcrawl._model.outcomes import (
    CRAWL_FAILURES,
    SITE_FAULTS,
    is_broken,
    is_server_failure,
    is_sitemap_gap,
    skip_reason_of,
)
from dcrawl._model.status import SiteStatus, Status, count_matching
from dcrawl._words import counted

if TYPE_CHECKING:
    from dcrawl._coordinator.crawl import CrawlClient

_MAX_NOTES = 5


def exit_status(status: Status) -> Exit:
    return Exit.OK if status.state == "done" else Exit.FAILED


def summary_of(crawl: "CrawlClient", status: Status) -> list[str]:
    try:
        sites = crawl.sites() if status.state == "done" else []
    except DcrawlError:  # it was deleted since, or Redis is away: the status must do
        sites = []
    return summary(status, sites)


def summary(status: Status, sites: Sequence[SiteStatus]) -> list[str]:
    """Return the lines that `crawl` and `wait` print at the end."""
    crawled = status.finished - sum(status.checks.values())
    lines = [f"Crawled {counted(crawled, 'URL')} in {duration(status.elapsed)}"]
    lines[0] += f": {answers}." if (answers := _answers(status)) else "."
    bounds = [
        f"{count:,} {reason.words}"
        for code, count in status.skipped.items()
        if (reason := skip_reason_of(code)).effect == "bound"
    ]
    if bounds:
        lines.append(f"Links not followed: {', '.join(bounds)}.")
    if status.sitemaps:
        lines.append(f"Sitemaps: {listed(status.sitemaps)}.")
    if status.checks:
        lines.append(f"Checked: {listed(status.checks)}.")
    if status.not_modified:
        lines.append(f"Not modified since the earlier result: {status.not_modified:,}.")
    lines += status.notes[:_MAX_NOTES]
    if len(status.notes) > _MAX_NOTES:
        lines.append("Other seeds had trouble too.")
    return [*lines, _conclusion(status, sites)]


def _conclusion(status: Status, sites: Sequence[SiteStatus]) -> str:
    """Say whether the crawl is complete. That takes the verdict `complete` for every site."""
    gaps = "; ".join(_gaps(status)) or "; ".join(_bad_verdicts(sites))
    is_complete = status.state == "done" and {site.verdict for site in sites} == {"complete"}
    if gaps and not is_complete:
        subject = "The site was not" if status.sites == 1 else "Not every site was"
        return f"{subject} crawled completely: {gaps}."
    subject = "The site was" if status.sites == 1 else f"The {status.sites:,} sites were"
    if gaps:
        return f"{subject} crawled to the end, but {gaps}."
    return f"{subject} crawled {'completely' if is_complete else 'to the end'}."


def slowdowns(status: Status) -> Iterator[str]:
    if status.held_for:
        yield f"waiting {duration(status.held_for)} for a Retry-After"
    if status.slowed_sites:
        yield f"{counted(status.slowed_sites, 'site')} slowed after errors"


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {rest} s" if minutes else f"{seconds:.1f} s"


def listed(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{name}: {count:,}" for name, count in counts.items())


def _answers(status: Status) -> str:
    broken = {code: count for code, count in status.statuses.items() if is_broken(code)}
    moved = count_matching(status.statuses, lambda code: code.startswith("3"))
    fine = sum(status.statuses.values()) - sum(broken.values()) - moved
    parts = [
        fine and f"{fine:,} OK",
        moved and counted(moved, "redirect"),
        broken and f"{sum(broken.values()):,} broken ({listed(broken)})",
        status.errors and f"{sum(status.errors.values()):,} failed ({listed(status.errors)})",
    ]
    return ", ".join(str(part) for part in parts if part)


def _bad_verdicts(sites: Sequence[SiteStatus]) -> Iterator[str]:
    """Describe what the totals do not show, such as a site that refused most of its URLs."""
    bad = [site for site in sites if site.verdict in SITE_FAULTS]
    if len(sites) == 1:
        yield from (site.detail or site.verdict for site in bad)
        return
    for verdict, count in Counter(site.verdict for site in bad).items():
        yield f"{counted(count, 'site')} {'was' if count == 1 else 'were'} {verdict}"


def _gaps(status: Status) -> Iterator[str]:
    if status.reason:
        yield CRAWL_FAILURES[status.reason]
        return
    if status.state != "done":
        how = "cancelled" if status.state == "cancelled" else "stopped"
        yield f"it was {how} with {counted(status.queued + status.in_flight, 'URL')} to go"
    for code, count in status.skipped.items():
        if (reason := skip_reason_of(code)).effect != "bound":
            yield f"{reason.words} kept out {counted(count, 'URL')}"
    if failed := sum(status.errors.values()):
        yield f"{counted(failed, 'URL')} could not be fetched"
    if cut := sum(status.cut.values()):
        yield f"{counted(cut, 'page')} could be read only in part ({listed(status.cut)})"
    if status.script_shells:
        yield f"scripts must build {counted(status.script_shells, 'page')} (see --render)"
    if unread := count_matching(status.sitemaps, is_sitemap_gap):
        yield f"{counted(unread, 'sitemap')} could not be read whole"
    if withheld := count_matching(status.statuses, is_server_failure):
        yield f"the server failed on {counted(withheld, 'URL')}"
    if status.notes:
        yield "a seed led nowhere"
    elif status.state == "done" and status.statuses and min(map(int, status.statuses)) >= 300:
        yield "its redirects led to no page"
