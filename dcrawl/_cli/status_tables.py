"""Statuses as tables of plain text, for `dcrawl status` with and without `--watch`."""

from collections.abc import Mapping, Sequence

from dcrawl._cli.console import printable
from dcrawl._cli.progress import per_second
from dcrawl._cli.summary import slowdowns
from dcrawl._coordinator.time_limit import expiry_warning, resume_warning
from dcrawl._model.outcomes import CRAWL_FAILURES, is_broken
from dcrawl._model.status import Overview, SiteStatus, Status, WorkerStatus, count_matching
from dcrawl._words import counted, duration, listed

Row = Sequence[str | int]


def crawl_lines(status: Status) -> list[str]:
    rows = [
        ("name", status.name),
        ("state", state_of(status)),
        ("elapsed", duration(status.elapsed)),
        ("sites", f"{status.sites - status.unfinished_sites:,} of {status.sites:,} finished"),
        ("workers", f"{status.workers:,}"),
        ("scheduled", f"{status.scheduled:,}"),
        ("queued", f"{status.queued:,}"),
        ("in flight", f"{status.in_flight:,}"),
        ("finished", f"{status.finished:,}"),
        ("rate", f"{per_second(status.rate)} pages/s" if status.rate else ""),
    ]
    return aligned([row for row in rows if row[1]] + details(status))


def fleet_lines(fleet: Overview) -> list[str]:
    crawls = crawl_table(fleet.crawls) if fleet.crawls else ["No crawls."]
    workers = worker_table(fleet.workers) if fleet.workers else ["No workers."]
    return [*crawls, "", *workers]


def details(status: Status) -> list[tuple[str, str]]:
    """Return the rows of a status that are shown only when they are not empty."""
    limits = [status.limited_because] if status.limited_because else slowdowns(status)
    rows = [
        *(("held back", limit) for limit in limits),
        ("warning", resume_warning(status) or expiry_warning(status) or ""),
        ("items", f"{status.items:,}" if status.items else ""),
        ("statuses", listed(status.statuses)),
        ("errors", listed(status.errors)),
        ("checks", listed(status.checks)),
        ("skipped", listed(status.skipped)),
        ("cut short", listed(status.cut)),
        ("sitemaps", listed(status.sitemaps)),
        ("script shells", _if_any(status.script_shells, "page")),
        ("not modified", _if_any(status.not_modified, "page")),
        ("content", f"{_size(status.content_bytes)} waiting" if status.content_bytes else ""),
        ("drained", _if_any(status.drained, "record")),
        ("verdicts", verdicts(status.verdicts)),
        *(("missing", f"{site}: {detail}") for site, detail in status.gaps.items()),
        ("handlers", _if_any(status.jobs_waiting, "waiting job")),
        ("handlers", _if_any(status.jobs_failed, "failed job")),
        *(("note", note) for note in status.notes),
    ]
    return [row for row in rows if row[1]]


def crawl_table(crawls: Sequence[Status], name_width: int | None = None) -> list[str]:
    heading = (
        *("CRAWL", "STATE", "FINISHED", "QUEUED", "IN FLIGHT"),
        *("ITEMS", "PAGES/S", "ELAPSED", "HELD BACK"),
    )
    rows = [
        (
            _shortened(crawl.name, name_width),
            *(crawl.state, crawl.finished, crawl.queued, crawl.in_flight),
            crawl.items or "",
            "" if crawl.has_ended else per_second(crawl.rate),
            duration(crawl.elapsed),
            crawl.limited_because or "",
        )
        for crawl in crawls
    ]
    return _table(heading, rows)


def site_table(sites: Sequence[SiteStatus], name_width: int | None = None) -> list[str]:
    heading = "SITE", "VERDICT", "FINISHED", "TO GO", "BROKEN", "FAILED", "DETAIL"
    rows = [
        (
            _shortened(site.site, name_width),
            *(site.verdict, site.finished, site.queued + site.in_flight),
            count_matching(site.statuses, is_broken) - sum(site.handled.values()),
            sum(site.errors.values()),
            site.detail or "",
        )
        for site in sites
    ]
    return _table(heading, rows)


def worker_table(workers: Sequence[WorkerStatus], name_width: int | None = None) -> list[str]:
    heading = (
        *("WORKER", "FINISHED", "PAGES/S", "OPEN", "SLOTS", "HEARTBEAT"),
        *("POOL", "SPIDERS", "BROWSER", "TROUBLE"),
    )
    rows = [
        (
            _shortened(worker.id, name_width),
            *(worker.finished, per_second(sum(worker.rates.values()))),
            *(worker.open, worker.slots, f"{worker.last_heartbeat:.0f} s ago"),
            *(worker.pool or "", " ".join(worker.spiders)),
            "yes" if worker.renders else "",
            "; ".join(f"{crawl}: {trouble}" for crawl, trouble in worker.troubles.items()),
        )
        for worker in workers
    ]
    return _table(heading, rows)


def fleet_line(fleet: Overview) -> str:
    running = [crawl for crawl in fleet.crawls if crawl.state == "running"]
    return (
        f"{len(running):,} of {counted(len(fleet.crawls), 'crawl')} running,"
        f" {per_second(sum(crawl.rate for crawl in running))} pages/s,"
        f" {sum(crawl.queued for crawl in running):,} queued,"
        f" {counted(len(fleet.workers), 'worker')}"
    )


def verdicts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {verdict}" for verdict, count in counts.items())


def state_of(status: Status) -> str:
    return f"{status.state}: {CRAWL_FAILURES[status.reason]}" if status.reason else status.state


def aligned(rows: Sequence[Row]) -> list[str]:
    cells = [[f"{c:,}" if isinstance(c, int) else printable(c) for c in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


def _table(heading: Row, rows: Sequence[Row]) -> list[str]:
    """Lay out a table, leaving out the columns that are blank throughout."""
    columns = zip(heading, *rows, strict=True)
    filled = [column for column in columns if any(cell != "" for cell in column[1:])]
    return aligned(list(zip(*filled, strict=True)))


def _shortened(name: str, width: int | None) -> str:
    """Cut out the middle of a long name, since generated names differ at their end."""
    if width is None or len(name) <= width:
        return name
    tail = width // 2
    return f"{name[: width - tail - 1]}…{name[-tail:]}"


def _if_any(number: int, noun: str) -> str:
    return counted(number, noun) if number else ""


def _size(size: int) -> str:
    return f"{size / 2**20:,.1f} MiB" if size >= 2**20 else f"{size / 2**10:,.1f} KiB"
