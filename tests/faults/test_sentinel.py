"""Real sentinels, over a real primary and its replica."""

import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
import redis

import dcrawl
from dcrawl._frontier.store import Store
from tests.support.redis_server import PROGRAM, free_port
from tests.support.waiting import eventually
from tests.support.website import html
from tests.support.workers import working

PASSWORD = "--requirepass", "sesame", "--masterauth", "sesame"


class Service:
    """One sentinel watches the primary. The URL names a dead one before it."""

    def __init__(self, start_redis, folder, sentinel_password):
        self.primary = start_redis(*PASSWORD, "--repl-diskless-sync-delay", "0")
        self.replica = start_redis(*PASSWORD, "--replicaof", "127.0.0.1", str(self.primary.port))
        eventually(lambda: self.role(self.replica)[3] == b"connected")
        self.port = free_port()
        lines = [
            f"bind 127.0.0.1\nport {self.port}\nrequirepass '{sentinel_password}'",
            f"sentinel monitor main 127.0.0.1 {self.primary.port} 1",
            "sentinel auth-pass main sesame",
            "sentinel down-after-milliseconds main 500",
            "sentinel failover-timeout main 5000",
        ]
        (folder / "sentinel.conf").write_text("\n".join(lines))
        command = [PROGRAM, "sentinel.conf", "--sentinel", "--logfile", "sentinel.log"]
        self.process = subprocess.Popen(command, cwd=folder)
        self.log = folder / "sentinel.log"
        self.url = f"redis+sentinel://:sesame@127.0.0.1:{free_port()},127.0.0.1:{self.port}/main/2"

    def wait_for(self, event):
        eventually(lambda: self.log.exists() and event in self.log.read_text())

    def client_of(self, server):
        return redis.Redis("127.0.0.1", server.port, db=2, password="sesame")

    def role(self, server):
        return self.client_of(server).role()


@pytest.fixture
def start_service(start_redis, tmp_path):
    services = []

    def start(sentinel_password=""):
        services.append(service := Service(start_redis, tmp_path, sentinel_password))
        service.wait_for("+slave")
        return service

    yield start
    for service in services:
        service.process.kill()
        service.process.wait()


@pytest.mark.parametrize("fault", ["killed", "frozen"])
def test_a_crawl_goes_on_with_the_new_primary(start_service, serve, fault):
    service, release = start_service(), threading.Event()
    paths = [f"/{n}" for n in range(30)]
    site = serve({"/": html(*paths), "/20": html("/last", until=release), "*": html()})
    crawl = dcrawl.Coordinator(service.url).submit(site.url())
    followed = crawl.pages(follow=True)

    with working(service.url, 2, lease_timeout=3):
        urls = [next(followed).url for _ in range(10)]
        eventually(lambda: service.client_of(service.replica).keys("*:records"))
        old = service.primary
        old.kill() if fault == "killed" else old.process.send_signal(signal.SIGSTOP)
        service.wait_for("+switch-master")
        # It comes back as a primary, and stays one for some seconds.
        old.start() if fault == "killed" else old.process.send_signal(signal.SIGCONT)
        release.set()
        assert crawl.wait(60).is_complete
        urls += [page.url for page in followed]

    expected = sorted(map(site.url, ["/", "/last", *paths]))
    stored = dcrawl.Coordinator(service.client_of(service.replica)).get(crawl.name)
    assert stored.status().is_complete
    assert sorted(urls) == sorted(page.url for page in stored.pages()) == expected


@pytest.mark.parametrize(("password", "query"), [("sesame", ""), ("own", "?sentinel_password=own")])
def test_an_rq_worker_gets_past_the_sentinels_password(
    start_service, dcrawl_cli, serve, password, query
):
    dcrawl_cli.env["DCRAWL_REDIS_URL"] = url = start_service(password).url + query
    (dcrawl_cli.folder / "workers").symlink_to(Path(__file__).parents[2] / "workers")
    dcrawl_cli("submit", serve({"/": html()}).url(), "--name", "on-rq", "--rq-jobs", 1)
    arguments = "worker", "--config", "workers.rq_settings", "--serializer", "json"
    dcrawl_cli.start(*arguments, program=Path(sys.executable).with_name("rq"))
    assert dcrawl.Coordinator(url).get("on-rq").wait(60).statuses == {"200": 1}
    eventually(lambda: not Store(url).client.keys("rq:job:*"))  # or a job would outlive the test


def test_mistakes_are_named(start_service, real_redis):
    at = f"127.0.0.1:{start_service('hush').port}"
    mistakes = {
        f":hush@{at}/other": r"no service named 'other' \(they know main\)",
        f":hush2@{at}/main": "the sentinels need a password",
        f":hush@{at}/main": "needs a password, or refused the one given",
        f":hush@127.0.0.1:{free_port()}/main": "no sentinel answers",
        f"127.0.0.1:{real_redis.port}/main": "must name sentinels",
        f":hush@{at}": "is not a Sentinel URL",
        f"{at},/main?sentinel_password=hush": "is not a Sentinel URL",
        f"{at}/main/x": "is not a Sentinel URL",
        f"{at}/main?colour=red": "is not a Redis URL",
    }
    for rest, words in mistakes.items():
        with pytest.raises(dcrawl.DcrawlError, match=words) as raised:
            Store(f"redis+sentinel://{rest}").call("PING")
        assert "hush" not in str(raised.value)
