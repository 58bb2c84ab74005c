"""The screen of `dcrawl status --watch`. It is laid out anew at each draw, so it fits any size."""

import heapq
import io
import sys
import time
from collections.abc import Sequence
from typing import NamedTuple, Self

from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from dcrawl._cli import status_tables as tables
from dcrawl._cli.console import printable
from dcrawl._cli.progress import per_second
from dcrawl._cli.status_views import CrawlView
from dcrawl._model.gaps import count_verdicts
from dcrawl._model.status import Activity, Overview, SiteStatus, Status
from dcrawl._words import counted, duration

_BLOCKS = " ▁▂▃▄▅▆▇█"
_STATE_STYLES = {"running": "green", "paused": "yellow", "failed": "red"}
_MAX_SITES = 10  # beyond this they are summed up, and those most worth a look are listed
_MAX_ERRORS = 10


class _Section(NamedTuple):
    """A table that may be cut short."""

    lines: list[str]  # the first is its heading
    total: int  # rows, including those that are not in `lines`


class Screen:
    def __init__(self) -> None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="replace")
        self._console = Console()
        self._view: CrawlView | Overview | None = None
        self._seen_at = 0.0
        self._trouble: Exception | None = None
        # Its own thread draws, so a resize shows even while a poll waits for Redis.
        self._live = Live(
            console=self._console, screen=True, refresh_per_second=2, get_renderable=self._draw
        )

    def __enter__(self) -> Self:
        self._live.start(refresh=True)
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def show(self, view: CrawlView | Overview) -> None:
        self._view, self._seen_at, self._trouble = view, time.monotonic(), None
        self._live.refresh()

    def warn(self, trouble: Exception) -> None:
        self._trouble = trouble

    def _draw(self) -> Group:
        if self._view is None:
            return Group(_text("Counting...", "dim"))
        width, height = self._console.size
        alarm = []
        if self._trouble:
            age = duration(time.monotonic() - self._seen_at)
            words = f"Waiting for Redis. These figures are {age} old: {self._trouble}"
            alarm = self._wrapped(words, "bold red")
        return Group(*alarm, *self._lay_out(self._view, width, height - len(alarm)))

    def _wrapped(self, words: str, style: str) -> list[Text]:
        return list(Text(printable(words), style).wrap(self._console, self._console.width))

    def _lay_out(self, view: CrawlView | Overview, width: int, height: int) -> list[Text]:
        name_width = max(12, width // 3)  # one long name must not push all figures off the screen
        if isinstance(view, Overview):
            top = [_text(tables.fleet_line(view), "bold")]
            crawls = sorted(view.crawls, key=lambda crawl: crawl.has_ended)
            sections = [_Section(tables.crawl_table(crawls, name_width), len(crawls))]
        else:
            top = self._header(view, width, chart_height=max(1, min(6, (height - 12) // 4)))
            sections = [_recent_errors(view.activity), _sites(view.sites, name_width)]
        workers = sorted(view.workers, key=lambda worker: not worker.troubles)
        sections.append(_Section(tables.worker_table(workers, name_width), len(workers)))
        return [*top, _text(""), *_share(height - len(top) - 1, [s for s in sections if s.total])]

    def _header(self, view: CrawlView, width: int, chart_height: int) -> list[Text]:
        status = view.status
        title = _text(f"{status.name}  ", "bold")
        title.append(tables.state_of(status), _STATE_STYLES.get(status.state))
        title.append(
            f"  {duration(status.elapsed)}, {counted(status.workers, 'worker')}", "not bold"
        )
        figures = (
            f"{per_second(status.rate)} pages/s, {status.queued:,} queued,"
            f" {status.in_flight:,} in flight"
        )
        lines = [title, _progress_bar(status, width), _text(figures)]
        if status.limited_because:  # in full, since it says what to do
            lines += self._wrapped(f"Held back: {status.limited_because}", "yellow")
        elif status.state == "running":
            lines.append(_text("Nothing seems to hold it back.", "dim"))
        lines += [_text(""), *_chart(view.activity, width, chart_height)]
        shown_elsewhere = ("note", "held back") if status.limited_because else ("note",)
        rows = [row for row in tables.details(status) if row[0] not in shown_elsewhere]
        if len(view.sites) > _MAX_SITES:
            rows.append(("sites", tables.verdicts(count_verdicts(view.sites))))
        return [*lines, *map(_text, tables.aligned(rows))]


def _text(words: str, style: str = "") -> Text:
    return Text(printable(words), style, no_wrap=True, overflow="ellipsis")


def _progress_bar(status: Status, width: int) -> Text:
    line = _text(f"{status.finished:,} of {status.scheduled:,} found so far  ")
    room = max(0, width - len(line))
    filled = room * status.finished // max(1, status.scheduled)
    return line.append("━" * filled, "green").append("─" * (room - filled), "dim")


def _chart(activity: Activity, width: int, height: int) -> list[Text]:
    rates = activity.rates[:-1]  # the last may still grow, and would look like a slump
    if not any(rates):
        return []
    columns = _fitted(rates, width)
    peak = max(columns)
    eighths = [max(1, round(8 * height * rate / peak)) if rate else 0 for rate in columns]
    rows = [
        _text("".join(_BLOCKS[max(0, min(8, bar - 8 * row))] for bar in eighths), "cyan")
        for row in reversed(range(height))
    ]
    span = duration(len(rates) * activity.step)
    return [*rows, _text(f"pages/s over {span}, up to {per_second(peak)}", "dim")]


def _fitted(rates: Sequence[float], width: int) -> list[float]:
    """Average neighbouring rates until they fit the width."""
    size = -(-len(rates) // width)
    groups = [rates[start : start + size] for start in range(0, len(rates), size)]
    return [sum(group) / len(group) for group in groups]


def _recent_errors(activity: Activity) -> _Section:
    rows = [
        (time.strftime("%H:%M:%S", time.localtime(error.time)), error.problem, error.url)
        for error in activity.mishaps[:_MAX_ERRORS]
    ]
    return _Section(tables.aligned([("TIME", "ERROR", "URL"), *rows]), len(rows))


def _sites(sites: Sequence[SiteStatus], name_width: int) -> _Section:
    """List the busy sites first, then those that went wrong."""
    listed = heapq.nlargest(
        _MAX_SITES,
        sites,
        key=lambda site: (site.in_flight > 0, bool(site.detail), site.queued),
    )
    return _Section(tables.site_table(listed, name_width), len(sites))


def _share(height: int, sections: Sequence[_Section]) -> list[Text]:
    """Give the tables equal shares of the height. What one does not need goes to the others."""
    # Each ends with a line that is blank, or counts its rows.
    wanted = [1 + len(section.lines) for section in sections]
    given = [0] * len(sections)
    for rank, index in enumerate(sorted(range(len(sections)), key=wanted.__getitem__)):
        given[index] = min(wanted[index], (height - sum(given)) // (len(sections) - rank))
    lines = []
    for section, room in zip(sections, given, strict=True):
        heading, *rows = section.lines
        if room > 2:
            shown = rows[: room - 2]
            gap = f"{len(shown)} of {section.total:,} shown" if len(shown) < section.total else ""
            lines += [_text(heading, "bold"), *map(_text, shown), _text(gap, "dim")]
    return lines
