"""How browsers are found, replaced and ended."""

import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from dcrawl._render import why_no_browser
from dcrawl._render.installed import chromium_programs
from tests.render.support import (
    browsers_of,
    descendants,
    job,
    needs_browser,
    needs_proc,
    processes,
    script,
    text_of,
)
from tests.support.waiting import eventually

ROOT = Path(__file__).parents[2]
HELD = script("fetch('/held')")


def test_looking_for_a_browser_does_not_load_playwright():
    source = "import sys, dcrawl._render as r; r.why_no_browser(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", source], cwd=ROOT, text=True)
    assert "playwright" not in modules


def test_what_is_missing_is_named(monkeypatch, tmp_path):
    pytest.importorskip("playwright")
    monkeypatch.setenv("DCRAWL_CHROMIUM", str(tmp_path / "none"))
    assert "DCRAWL_CHROMIUM names no program" in why_no_browser()
    monkeypatch.delenv("DCRAWL_CHROMIUM")
    monkeypatch.setattr("shutil.which", lambda name, path=None: None)
    monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", str(tmp_path))
    assert "playwright install chromium" in why_no_browser()
    monkeypatch.setitem(sys.modules, "playwright", None)
    assert "pip install '.[render]'" in why_no_browser()


@needs_browser
def test_a_browser_that_does_not_start_is_no_browser(own_desk, monkeypatch):
    monkeypatch.setenv("DCRAWL_CHROMIUM", "false")
    rendered = own_desk.render("<p>")
    assert rendered.failure == "no_browser"
    assert rendered.detail.startswith("Chromium did not start")
    assert "\n" not in rendered.detail


@needs_browser
def test_a_stub_hides_no_browser_and_one_without_a_sandbox_runs_with_a_warning(
    own_desk, monkeypatch, tmp_path, caplog
):
    if (real := chromium_programs()[0]) is None:
        pytest.skip("Playwright's own browser has no path to wrap")
    programs = {
        "chromium-headless-shell": "echo requires the chromium snap >&2",
        "chromium": f'case "$*" in *--no-sandbox*) exec "{real}" "$@";; esac',
    }
    for name, source in programs.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{source}; exit 1")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setattr("dcrawl._render.installed.os.get_exec_path", lambda env=None: [tmp_path])
    monkeypatch.delenv("DCRAWL_CHROMIUM", raising=False)
    monkeypatch.setattr("os.geteuid", lambda: 1000)
    assert text_of(own_desk.render("<p>shown")) == "shown"
    assert "pages run without it" in caplog.text


@needs_browser
@needs_proc
def test_a_browser_is_replaced_when_used_up_and_closed_when_idle(own_desk, monkeypatch):
    monkeypatch.setattr("dcrawl._render.browsers.PAGES_PER_BROWSER", 2)
    before = descendants(os.getpid())
    own_desk.render("<p>")
    first = browsers_of(os.getpid()) - before
    assert [text_of(each) for each in own_desk.render_all([job("2"), job("3")])] == ["2", "3"]
    eventually(lambda: not first & processes().keys())
    assert len(first) == len(browsers_of(os.getpid()) - before) == 1
    monkeypatch.setattr("dcrawl._render.browsers.IDLE_SECONDS", 0)
    eventually(lambda: descendants(os.getpid()) <= before)


@needs_browser
@needs_proc
def test_a_page_that_swells_dies_alone(own_desk, monkeypatch):
    monkeypatch.setattr("dcrawl._render.browsers.MAX_MEMORY", 500 << 20)
    own_desk.renderer.start(job(HELD + "neighbour"))
    held = own_desk.next_event()
    bomb = script("const kept = new Uint8Array(600 << 20).fill(1); fetch('/held')")
    own_desk.renderer.start(job(bomb))
    while not hasattr(end := own_desk.next_event(), "failure"):
        pass
    assert end.failure == "browser_crashed"
    assert "memory" in end.detail
    own_desk.renderer.answer(held, None)
    assert text_of(own_desk.next_event()) == "neighbour"


@needs_browser
@needs_proc
def test_ctrl_c_spares_the_browser_and_a_killed_worker_leaves_nothing(dcrawl_cli):
    source = f"""if True:
        import signal, sys
        from tests.render.support import Desk, job
        signal.signal(signal.SIGINT, lambda *_: None)
        desk = Desk()
        for _ in range(2):
            desk.renderer.start(job({HELD!r}))
            held = desk.next_event()
            print("waiting", flush=True)
            sys.stdin.readline()
            desk.renderer.answer(held, None)
            print(desk.next_event().failure, flush=True)
    """
    with tempfile.TemporaryDirectory() as folder:  # tmp_path is too long for Chromium's socket
        dcrawl_cli.env |= {"PYTHONPATH": str(ROOT), "TMPDIR": folder}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        worker = dcrawl_cli.start("-c", source, program=sys.executable, **pipes)
        assert worker.stdout.readline() == b"waiting\n"
        os.killpg(worker.pid, signal.SIGINT)
        worker.stdin.write(b"\n")
        assert [worker.stdout.readline() for _ in range(2)] == [b"None\n", b"waiting\n"]

        family = descendants(worker.pid)
        assert browsers_of(worker.pid)
        worker.kill()
        eventually(lambda: not family & processes().keys())
        assert list(Path(folder).iterdir()) == []
