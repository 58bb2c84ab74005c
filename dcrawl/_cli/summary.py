"""A status in plain words: was the site crawled completely, and if not, why."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from dcrawl._cli.console import Exit
from dcrawl._model.errors import DcrawlError
from dcrawl._model.status import Reason, SiteStatus, Status
from dcrawl._words import counted

if TYPE_CHECKING:
    from dcrawl._coordinator.crawl import CrawlClient

_MOST_NOTES = 5

FAILURES: dict[Reason, str] = {
    "no_seed_fetched": "no seed could be fetched",
    "submit_interrupted": "its submit was interrupted",
    "keys_lost": "keys have vanished from Redis",
}
# These say what the site is. To keep to them is to crawl it completely.
_BOUNDS = {
    "off_site": "off the site",
    "scope": "outside --scope",
    "include": "not matching --include",
    "exclude": "matching --exclude",
    "robots": "forbidden by robots.txt",
    "nofollow": "marked nofollow",
    "check_robots": "not checked, as their own robots.txt forbids it",
    "check_private": "not checked, as they lead to a private address",
}
# These cut a crawl short.
_CUTS = {
    "max_pages": "--max-pages",
    "max_depth": "--max-depth",
    "max_time": "--max-time",
    "max_redirects": "--max-redirects",
    "robots_unavailable": "a robots.txt that could not be read",
    "long_url": "the guard against overlong URLs (see --ignore-traps)",
    "repeating_path": "the guard against repeating paths (see --ignore-traps)",
    "endless": "the guard against endless calendars and filters (see --ignore-traps)",
}
_HARMLESS_IN_SITEMAPS = ("read", "status_404", "status_410", "not_a_sitemap", "bad_url")


def exit_status(status: Status) -> Exit:
    return Exit.OK if status.state == "done" else Exit.FAILED


def summary_of(crawl: "CrawlClient", status: Status) -> list[str]:
    try:
        sites = crawl.sites() if status.state == "done" else []
    except DcrawlError:  # it has ended well, whatever has become of it or of Redis since
        sites = []
    return summary(status, sites)


def summary(status: Status, sites: Sequence[SiteStatus]) -> list[str]:
    """The verdicts say whether it is complete. Without them, any gap is taken to say no."""
    crawled = status.finished - sum(status.checks.values())
    lines = [f"Crawled {counted(crawled, 'URL')} in {duration(status.elapsed)}"]
    lines[0] += f": {answers}." if (answers := _answers(status)) else "."
    bounds = [
        f"{n:,} {_BOUNDS[reason]}" for reason, n in status.skipped.items() if reason in _BOUNDS
    ]
    if bounds:
        lines.append(f"Links not followed: {', '.join(bounds)}.")
    if status.sitemaps:
        lines.append(f"Sitemaps: {listed(status.sitemaps)}.")
    if status.checks:
        lines.append(f"Checked: {listed(status.checks)}.")
    if status.not_modified:
        lines.append(f"Not modified since the earlier result: {status.not_modified:,}.")
    lines += status.notes[:_MOST_NOTES]
    if len(status.notes) > _MOST_NOTES:
        lines.append("Other seeds had trouble too.")

    gaps = "; ".join(_gaps(status)) or "; ".join(_bad_verdicts(sites))
    is_complete = status.state == "done" and {site.verdict for site in sites} == {"complete"}
    if gaps and not is_complete:
        subject = "The site was not" if status.sites == 1 else "Not every site was"
        return [*lines, f"{subject} crawled completely: {gaps}."]
    subject = "The site was" if status.sites == 1 else f"The {status.sites:,} sites were"
    if gaps:
        return [*lines, f"{subject} crawled to the end, but {gaps}."]
    return [*lines, f"{subject} crawled {'completely' if is_complete else 'to the end'}."]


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
    by_code = {int(code): count for code, count in status.statuses.items()}
    fine = sum(count for code, count in by_code.items() if code < 300)
    moved = sum(count for code, count in by_code.items() if 300 <= code < 400)
    broken = {str(code): count for code, count in by_code.items() if code >= 400}
    parts = [
        fine and f"{fine:,} OK",
        moved and counted(moved, "redirect"),
        broken and f"{sum(broken.values()):,} broken ({listed(broken)})",
        status.errors and f"{sum(status.errors.values()):,} failed ({listed(status.errors)})",
    ]
    return ", ".join(str(part) for part in parts if part)


def _bad_verdicts(sites: Sequence[SiteStatus]) -> Iterator[str]:
    """What the totals do not show, such as a site that refused most of its URLs."""
    bad = [site for site in sites if site.verdict in ("blocked", "unreachable")]
    if len(sites) == 1:
        yield from (site.detail or site.verdict for site in bad)
        return
    for verdict, count in Counter(site.verdict for site in bad).items():
        yield f"{counted(count, 'site')} {'was' if count == 1 else 'were'} {verdict}"


def _gaps(status: Status) -> Iterator[str]:
    if status.reason:
        yield FAILURES[status.reason]
        return
    if status.state != "done":
        how = "cancelled" if status.state == "cancelled" else "stopped"
        yield f"it was {how} with {counted(status.queued + status.in_flight, 'URL')} to go"
    for reason, count in status.skipped.items():
        if reason not in _BOUNDS:
            yield f"{_CUTS.get(reason, reason)} kept out {counted(count, 'URL')}"
    if failed := sum(status.errors.values()):
        yield f"{counted(failed, 'URL')} could not be fetched"
    if cut := sum(status.cut.values()):
        yield f"{counted(cut, 'page')} could be read only in part ({listed(status.cut)})"
    if status.script_shells:
        yield f"scripts must build {counted(status.script_shells, 'page')} (see --render)"
    if unread := sum(n for name, n in status.sitemaps.items() if name not in _HARMLESS_IN_SITEMAPS):
        yield f"{counted(unread, 'sitemap')} could not be read whole"
    withheld = sum(n for code, n in status.statuses.items() if code == "429" or int(code) >= 500)
    if withheld:
        yield f"the server failed on {counted(withheld, 'URL')}"
    if status.notes:
        yield "a seed led nowhere"
    elif status.state == "done" and status.statuses and min(map(int, status.statuses)) >= 300:
        yield "its redirects led to no page"
