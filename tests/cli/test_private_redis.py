"""`dcrawl crawl --processes N` with no Redis named."""

import shutil
import signal
import tempfile
import threading
from pathlib import Path

import pytest
import redis

from tests.support.commands import records_in
from tests.support.waiting import eventually
from tests.support.website import html


@pytest.fixture
def scratch(dcrawl_cli, start_redis):
    """The command's temporary directory. Not under `tmp_path`, which is too long for a socket."""
    folder = Path(tempfile.mkdtemp(dir="/tmp"))
    dcrawl_cli.env["TMPDIR"] = str(folder)
    yield folder
    shutil.rmtree(folder)


def test_the_processes_share_a_server_that_is_gone_afterwards(dcrawl_cli, serve, scratch):
    site = serve({"/": html(*range(50)), "*": html()})
    assert len(records_in(dcrawl_cli("crawl", site.url(), "--processes", "2").stdout)) == 51
    assert set(site.page_hits().values()) == {1}
    assert list(scratch.iterdir()) == []


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_the_server_does_not_outlive_a_killed_crawl(dcrawl_cli, serve, scratch, number):
    site = serve({"/": html(until=threading.Event())})
    process = dcrawl_cli.start("crawl", site.url(), "--processes", "2")
    eventually(site.page_hits)
    with redis.Redis(unix_socket_path=str(next(scratch.glob("*/socket"))), retry=None) as client:
        server = client.connection_pool.get_connection()
        process.send_signal(number)
        process.wait()
        eventually(lambda: not list(scratch.iterdir()))
        with pytest.raises(redis.ConnectionError):
            server.read_response()


def test_without_a_server_program_it_says_what_to_install(dcrawl_cli, serve, tmp_path):
    dcrawl_cli.env["PATH"] = str(tmp_path)
    done = dcrawl_cli("crawl", serve({}).url(), "--processes", "2", code=1)
    assert "install redis-server or valkey-server" in done.stderr
