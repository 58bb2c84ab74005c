"""What `dcrawl status` shows of hand-made statuses. test_status_watch.py runs the real thing."""

import pytest
from rich.cells import cell_len

from dcrawl._cli.console import print_lines
from dcrawl._cli.status_tables import crawl_lines, fleet_lines, site_table
from dcrawl._cli.status_views import CrawlView
from dcrawl._cli.watch_screen import Screen
from dcrawl._model.status import Activity, Overview, RecentError, SiteStatus, Status, WorkerStatus

HOSTILE = "\x1b]0;title\x07\x9b2J\n[bold]\u202e日本語"
BARE = Status(name="docs", id="1", state="running")
BUSY = Status(
    name="docs",
    id="1",
    state="running",
    scheduled=9000,
    queued=2992,
    in_flight=8,
    finished=6000,
    statuses={"200": 5990, "404": 10},
    rate=41.5,
    limited_by="crawl_delay",
    limited_because=f"a Crawl-delay {HOSTILE}",
    checks={"200": 7},
    script_shells=1,
    not_modified=2000,
    content_bytes=3 * 2**20,
    drained=40,
    notes=[HOSTILE],
)
WORKER = WorkerStatus(
    id="w1",
    slots=256,
    open=8,
    finished=6000,
    rates={"docs": 40, "blog": 2},
    renders=True,
    troubles={"docs": HOSTILE},
    last_heartbeat=3.2,
)
SITES = [
    *(SiteStatus(site=f"site-{n}.example", verdict="complete") for n in range(9998)),
    SiteStatus(site="shut.example", verdict="blocked", detail=HOSTILE, statuses={"403": 1}),
    SiteStatus(site="busy.example", verdict="unfinished", queued=2992, in_flight=8),
]
MISHAPS = [RecentError(0, f"http://busy.example/{HOSTILE * 20}", "404")] * 50
CRAWL = CrawlView(BUSY, Activity(0, 1, [*range(240)], MISHAPS), SITES, [WORKER] * 30)


def squeezed(text):
    """Its lines, without the padding. None may hold a character that steers a terminal."""
    lines = text.split("\n")
    assert all(map(str.isprintable, lines))
    return [" ".join(line.split()) for line in lines]


@pytest.fixture
def draw(monkeypatch, capsys):
    def draw(view, width, height):
        monkeypatch.setenv("COLUMNS", str(width))
        monkeypatch.setenv("LINES", str(height))
        monkeypatch.setenv("TTY_COMPATIBLE", "0")  # no colours, whatever the environment
        screen = Screen()
        screen.show(view)
        screen._console.print(screen._draw())
        return capsys.readouterr().out.removesuffix("\n")

    return draw


def test_a_crawl_shows_only_what_is_set(capsys):
    print_lines(crawl_lines(BARE))
    assert squeezed(capsys.readouterr().out)[-2:] == ["finished 0", ""]

    print_lines(crawl_lines(BUSY))
    lines = squeezed(capsys.readouterr().out)
    assert {"rate 42 pages/s", "checks 200: 7", "script shells 1 page"} < set(lines)
    assert {"not modified 2,000 pages", "content 3.0 MiB waiting", "drained 40 records"} < set(
        lines
    )
    assert any(line.startswith("held back a Crawl-delay \\x1b") for line in lines)


def test_workers_have_columns_only_for_what_is_set(capsys):
    print_lines(fleet_lines(Overview([], [WorkerStatus(id="w", slots=1, open=0, finished=0)])))
    assert squeezed(capsys.readouterr().out)[2].endswith("HEARTBEAT")

    print_lines(fleet_lines(Overview([BUSY], [WORKER])))
    assert squeezed(capsys.readouterr().out)[-2].startswith("w1 6,000 42 8 256 3 s ago yes docs: ")


def test_every_site_is_listed(capsys):
    print_lines(site_table(SITES))
    _, *rows, _ = squeezed(capsys.readouterr().out)
    assert len(rows) == 10_000
    assert rows[-2].startswith("shut.example blocked 0 0 1 0 \\x1b")
    assert rows[-1] == "busy.example unfinished 0 3,000 0 0"


@pytest.mark.parametrize("view", [CRAWL, Overview([BUSY] * 100, [WORKER] * 100)])
@pytest.mark.parametrize(("width", "height"), [(40, 24), (80, 24), (200, 60)])
def test_the_screen_fits(draw, view, width, height):
    screen = draw(view, width, height)
    assert len(squeezed(screen)) <= height
    assert max(map(cell_len, screen.split("\n"))) <= width


def test_the_screen_sums_up_many_sites_and_lists_the_notable(draw):
    lines = squeezed(draw(CRAWL, 100, 50))

    assert "sites 1 unfinished, 9,998 complete, 1 blocked" in lines
    assert [line.split()[0] for line in lines if ".example " in line][:2] == [
        "busy.example",
        "shut.example",
    ]
    assert any("[bold]" in line for line in lines)  # as text, not as markup
    assert any(line.startswith("▁") and line.endswith("█") for line in lines)


@pytest.mark.parametrize(("width", "height"), [(1, 1), (80, 24)])
def test_the_screen_bears_a_crawl_that_has_not_begun(draw, width, height):
    view = CrawlView(BARE, Activity(0, 1, [], []), [], [])
    assert draw(view, width, height).startswith(("docs", "…"))
