"""docker-compose.yml, with no Docker engine: its services run here as local processes."""

import json
import re
import secrets
import shlex
import shutil
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest
import redis
import rq
import yaml

import dcrawl
from tests.support import redis_server
from tests.support.commands import records_in
from tests.support.waiting import eventually
from tests.support.website import Answer, html, in_turn
from workers import handlers

ROOT = Path(__file__).parents[1]
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
DOCKERFILE = (ROOT / "workers/Dockerfile").read_text()


class Stack:
    """Only host names, ports and Redis's data directory differ from what the file says."""

    def __init__(self, commands):
        self.commands = commands
        self.shell = {}  # variables that Compose would find set
        self.web_port = redis_server.free_port()
        (commands.folder / "workers").symlink_to(ROOT / "workers")  # as in the image
        for source, target, *_ in (mount.split(":") for mount in SERVICES["worker"]["volumes"]):
            if source.startswith("./"):
                (commands.folder / Path(target).relative_to("/home/dcrawl")).symlink_to(
                    ROOT / source
                )
        while True:  # another process may take the port between the probe and the start
            self.port = redis_server.free_port()
            if self.start_redis():
                break
        self.client = redis.Redis("127.0.0.1", self.port)

    def start_redis(self):
        self.redis = server = self.start("redis", "--bind", "127.0.0.1")
        eventually(lambda: server.poll() is not None or "Ready to accept" in server.log.read_text())
        return server.poll() is None

    def start(self, name, *arguments):
        service = SERVICES[name]
        environment = service.get("environment", {})
        self.commands.env = {
            key: self.shell[key] if value is None else self._local(value)
            for key, value in environment.items()
            if value is not None or key in self.shell
        }
        return self._run(
            *shlex.split(service.get("entrypoint") or service["command"]), more=arguments
        )

    def is_healthy(self, name):
        form, *command = SERVICES[name]["healthcheck"]["test"]
        assert form == "CMD"
        return self._run(*command).wait() == 0

    def _run(self, program, *words, more=()):
        program = shutil.which(program, path=Path(sys.executable).parent) or program
        return self.commands.start(*map(self._local, words), *more, program=program)

    def _local(self, text):
        text = re.sub(r"\$\{(\w+)-(.*)\}", lambda match: self.shell.get(*match.groups()), text)
        own = {"//redis:": "//127.0.0.1:", "6379": self.port, "/data": self.commands.folder}
        own |= {"0.0.0.0": "127.0.0.1", "8000": self.web_port}
        return re.sub("|".join(own), lambda match: str(own[match[0]]), text)


@pytest.fixture
def stack(dcrawl_cli):
    if not shutil.which("redis-server"):
        pytest.skip("redis-server is not on PATH")
    return Stack(dcrawl_cli)


@pytest.fixture
def compose():
    for command in (["docker", "compose"], ["docker-compose"]):
        if shutil.which(command[0]):
            version = subprocess.run([*command, "version"], capture_output=True, text=True)
            if version.stdout.startswith("Docker Compose"):  # unlike the obsolete version 1
                return lambda *words, command=command: subprocess.check_output(
                    [*command, *words], cwd=ROOT, text=True
                )
    pytest.skip("Docker Compose is not on PATH")


def test_compose_accepts_the_file_and_starts_only_redis_and_workers(compose):
    everything = json.loads(compose("--profile", "*", "config", "--format", "json"))

    assert everything["services"].keys() == SERVICES.keys()
    ports = [
        port for service in everything["services"].values() for port in service.get("ports", [])
    ]
    assert [port["host_ip"] for port in ports] == ["127.0.0.1"] * 2
    assert sorted(compose("config", "--services").split()) == ["redis", "worker"]


def test_compose_gives_a_token_to_serve_alone_and_has_none_of_its_own(compose, monkeypatch):
    def tokens():
        services = json.loads(compose("--profile", "*", "config", "--format", "json"))["services"]
        found = {name: s.get("environment", {}).get("DCRAWL_TOKEN") for name, s in services.items()}
        return {name: token for name, token in found.items() if token}

    monkeypatch.delenv("DCRAWL_TOKEN", raising=False)
    assert tokens() == {}
    monkeypatch.setenv("DCRAWL_TOKEN", "sesame")
    assert tokens() == {"serve": "sesame"}


def test_the_image_is_given_its_files_and_does_not_run_as_root():
    let_in = re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
    copied = " ".join(re.findall(r"^COPY (.+) \S+$", DOCKERFILE, re.MULTILINE)).split()

    assert sorted(copied) == sorted(let_in)
    assert all((ROOT / name).exists() for name in copied)
    assert re.search(r"^USER [1-9]", DOCKERFILE, re.MULTILINE)


@pytest.mark.parametrize(("service", "options"), [("worker", []), ("rq-worker", ["--rq-jobs", 2])])
def test_the_services_crawl_a_site(stack, serve, service, options):
    site = serve({"/": html("/a", "/b"), "/a": html("/b"), "/b": html("/")})
    for _ in range(2):
        stack.start(service)

    coordinator = stack.start("coordinator", site.url(), "--name", "example", *options)

    assert coordinator.wait() == 0, coordinator.log.read_text()
    assert site.page_hits() == {"/": 1, "/a": 1, "/b": 1}
    assert len(records_in(stack.commands("export", "example").stdout)) == 3
    eventually(lambda: not stack.client.keys("rq:job:*"))  # or a work horse would outlive the test


@pytest.mark.parametrize(("service", "options"), [("worker", []), ("rq-worker", ["--rq-jobs", 1])])
def test_the_services_run_the_sample_spider(stack, serve, service, options):
    site = serve({"/": Answer("<h1>Tea <b>pots</b></h1>")})
    stack.start(service)

    coordinator = stack.start(
        "coordinator", site.url(), "--name", "example", "--spider", "spiders/headings.py", *options
    )

    assert coordinator.wait() == 0, coordinator.log.read_text()
    (record,) = records_in(stack.commands("export", "example").stdout)
    assert record["items"] == [{"url": site.url(), "text": "Tea pots"}]
    eventually(lambda: not stack.client.keys("rq:job:*"))


def test_serve_needs_a_token_and_its_health_check_does_not(stack):
    stack.commands.env = {"DCRAWL_REDIS_URL": f"redis://127.0.0.1:{stack.port}", "DCRAWL_TOKEN": ""}
    assert (
        "DCRAWL_TOKEN" in stack.commands(*SERVICES["serve"]["command"].split()[1:], code=2).stderr
    )
    assert not stack.is_healthy("serve")

    stack.shell["DCRAWL_TOKEN"] = secrets.token_hex(16)
    server = stack.start("serve")

    eventually(lambda: "http://" in server.log.read_text())
    eventually(lambda: stack.is_healthy("serve"))
    with pytest.raises(HTTPError, match="401"):
        urlopen(f"http://127.0.0.1:{stack.web_port}/metrics")


def test_the_sample_handlers_index_a_crawl_and_bear_repeats(stack, serve, monkeypatch):
    site = serve({"/": html("/a", "/gone"), "/a": html(title="Aardvarks")})
    stack.start("worker")
    stack.start("rq-worker")
    output = stack.commands.folder / "output"

    coordinator = stack.start(
        *("coordinator", site.url(), "--name", "example", "--content", "text"),
        *("--on-page", "workers.handlers.index_page", "--on-done", "workers.handlers.save_status"),
    )

    assert coordinator.wait() == 0, coordinator.log.read_text()
    eventually((output / "example.json").exists)
    eventually(lambda: not stack.client.keys("rq:job:*"))
    assert json.loads((output / "example.json").read_text())["finished"] == 3
    with closing(sqlite3.connect(output / "search.sqlite")) as index:
        found = index.execute("SELECT url FROM pages WHERE pages MATCH 'aardvarks'").fetchall()
        assert found == [(site.url("/a"),)]
        monkeypatch.chdir(stack.commands.folder)
        handlers.index_page({"url": site.url("/a"), "status": 200, "title": "Again"})
        assert index.execute("SELECT count(*) FROM pages").fetchone() == (2,)


def test_a_stopped_worker_hands_back_its_requests(stack, serve):
    site = serve({"/": in_turn(html(until=threading.Event()), html())})
    crawl = dcrawl.Coordinator(stack.client).submit(site.url())
    worker = stack.start("worker")
    eventually(site.page_hits)

    worker.terminate()

    assert worker.wait() == 0
    assert (crawl.status().queued, crawl.status().in_flight) == (1, 0)
    stack.start("worker")
    assert crawl.wait().statuses == {"200": 1}


def test_a_stopped_rq_worker_finishes_its_turn(stack, serve):
    asked = threading.Event()
    site = serve({"/": html(until=asked)})
    stack.start("coordinator", site.url(), "--name", "example", "--rq-jobs", 1)
    worker = stack.start("rq-worker")
    eventually(site.page_hits)

    worker.terminate()
    eventually(lambda: "warm shut down" in worker.log.read_text())
    asked.set()

    eventually(lambda: rq.Worker.count(stack.client) == 0)
    assert stack.commands.status("example")["statuses"] == {"200": 1}


def test_redis_keeps_a_crawl_over_a_restart_and_evicts_nothing(stack, serve):
    crawl = dcrawl.Coordinator(stack.client).submit(serve({}).url())
    assert stack.is_healthy("redis")
    # While a slow disk syncs its log, Redis puts off the next write for up to two seconds.
    eventually(lambda: stack.client.info("persistence")["aof_buffer_length"] == 0)

    stack.redis.kill()
    stack.redis.wait()
    assert not stack.is_healthy("redis")
    eventually(stack.start_redis)

    assert stack.is_healthy("redis")
    assert crawl.status().queued == 1
    assert stack.client.info("memory")["maxmemory_policy"] == "noeviction"
