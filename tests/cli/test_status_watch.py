import contextlib
import json
import os
import pty
import re
import signal
import subprocess
import termios
import threading

import pytest

import dcrawl
from dcrawl._cli.status_views import FleetWatcher
from dcrawl._cli.watch import watch_status
from dcrawl._coordinator.client import Client
from dcrawl._coordinator.counts import SiteCounter
from dcrawl._coordinator.crawl import CrawlClient
from dcrawl._model.errors import UnknownCrawl
from tests.support.commands import records_in
from tests.support.waiting import eventually
from tests.support.website import html
from tests.support.workers import working

ROUTES = {"/": html("/a", "/gone"), "/a": html()}
LEAVE_SCREEN, SHOW_CURSOR = "\x1b[?1049l", "\x1b[?25h"


class Terminal:
    """Runs dcrawl on a pseudo-terminal, and keeps all that it writes."""

    def __init__(self, commands, *arguments):
        self._own_end, far_end = pty.openpty()
        self.resize(80, 24)
        commands.env |= {"TERM": "xterm", "COLUMNS": "", "LINES": ""}
        self.process = commands.start(*arguments, stdin=far_end, stdout=far_end, stderr=far_end)
        os.close(far_end)
        self._written = b""
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        with contextlib.suppress(OSError):
            while more := os.read(self._own_end, 65536):
                self._written += more
        os.close(self._own_end)

    def resize(self, width, height):
        termios.tcsetwinsize(self._own_end, (height, width))

    def screen(self):
        """The last one that was drawn whole."""
        return ["", "", *self._written.decode(errors="replace").split("\x1b[H")][-2]

    def end(self):
        """The exit status, and what is left on the terminal."""
        self._reader.join()
        text = self._written.decode()
        assert text.rindex(SHOW_CURSOR) > text.rindex("\x1b[?25l")
        return self.process.wait(), text[text.rindex(LEAVE_SCREEN) + len(LEAVE_SCREEN) :]


@pytest.fixture
def crawl(real_redis, serve):
    return dcrawl.Coordinator(real_redis.url).submit(serve(ROUTES).url(), name="docs")


def test_the_screen_outlasts_a_resize_and_an_outage(dcrawl_cli, start_redis, serve):
    server = start_redis("--appendonly", "yes", "--appendfsync", "always")
    dcrawl.Coordinator(server.url).submit(serve(ROUTES).url(), name="docs")
    terminal = Terminal(dcrawl_cli, "status", "docs", "--watch", "--redis", server.url)
    eventually(lambda: "1 queued" in terminal.screen())

    terminal.resize(50, 12)
    server.kill()
    eventually(lambda: "Waiting for Redis" in terminal.screen())
    eventually(lambda: terminal.screen().count("\n") == 11)
    server.start()
    eventually(lambda: "Waiting for Redis" not in terminal.screen())
    dcrawl.Worker(server.url).run(burst=True)

    code, left = terminal.end()
    assert code == 0
    assert "Crawled 3 URLs" in left


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_restores_the_terminal(fleet, crawl, number):
    terminal = Terminal(fleet, "status", "--watch")
    eventually(lambda: "docs" in terminal.screen())

    terminal.process.send_signal(number)

    assert terminal.end() == (130, "")


def test_a_long_name_leaves_room_for_the_figures(fleet, real_redis, serve):
    dcrawl.Coordinator(real_redis.url).submit(serve(ROUTES).url(), name=f"from{'-' * 100}to")
    terminal = Terminal(fleet, "status", "--watch")

    eventually(lambda: "1 queued" in terminal.screen())

    assert re.search("from-+…-+to +running +0 +1 ", terminal.screen())


def test_a_deleted_crawl_ends_the_watch_with_a_line(fleet, crawl):
    terminal = Terminal(fleet, "status", "docs", "--watch")
    eventually(lambda: "1 queued" in terminal.screen())

    crawl.delete()

    code, left = terminal.end()
    assert code == 1
    assert "docs" in left or "cancelled" in left  # if it looked in mid-deletion


def test_a_deletion_in_mid_count_is_no_loss_of_keys(crawl, real_redis, monkeypatch):
    def delete_and_count(*arguments):
        crawl.delete()
        return count(*arguments)

    count = SiteCounter.count
    monkeypatch.setattr(SiteCounter, "count", delete_and_count)

    with pytest.raises(UnknownCrawl):
        watch_status(Client(real_redis.url), "docs", as_json=True)


def test_json_is_a_status_a_line_until_the_end(fleet, crawl, real_redis):
    watch = fleet.start("status", "docs", "--watch", "--json", stdout=subprocess.PIPE, text=True)
    assert json.loads(watch.stdout.readline())["queued"] == 1

    with working(real_redis.client), watch.stdout as rest:
        last = records_in(rest.read())[-1]

    assert watch.wait() == 0
    assert (last["state"], last["statuses"]) == ("done", {"200": 2, "404": 1})


def test_a_pipe_gets_plain_lines_and_the_exit_status_of_wait(fleet, crawl):
    crawl.cancel()

    [line] = fleet("status", "docs", "--watch", code=1).stdout.splitlines()

    assert line.isprintable()
    assert line.endswith("cancelled")


def test_an_ended_crawl_is_counted_once(real_redis, crawl, monkeypatch):
    watcher = FleetWatcher(Client(real_redis.url))
    assert watcher.poll().crawls[0].state == "running"
    crawl.cancel()
    ended = watcher.poll()

    monkeypatch.delattr(CrawlClient, "status")

    assert ended.crawls[0].state == "cancelled"
    assert watcher.poll() == ended


def test_sites_come_with_their_verdicts(fleet, crawl, real_redis):
    dcrawl.Worker(real_redis.url).run(burst=True)

    [site] = json.loads(fleet("status", "docs", "--sites", "--json").stdout)
    _, row = fleet("status", "docs", "--sites").stdout.splitlines()

    assert (site["site"], site["verdict"]) == ("127.0.0.1", "complete")
    assert row.split()[:5] == ["127.0.0.1", "complete", "3", "0", "1"]
    assert "needs the name" in fleet("status", "--sites", code=2).stderr
