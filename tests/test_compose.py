"""docker-compose.yml: what Compose makes of it, and a crawl in containers if an engine answers."""

import json
import re
import secrets
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.commands import records_in
from tests.support.redis_server import free_port
from tests.support.waiting import eventually

ROOT = Path(__file__).parents[1]
DOCKERFILE = (ROOT / "workers/Dockerfile").read_text()
PAGES = 200

# A digest of the files that go into the image. It runs in the image, and on the checkout.
DIGEST = """
import hashlib, pathlib, sys
source, workers = map(pathlib.Path, sys.argv[1:])
paths = [source / "pyproject.toml", *(source / "dcrawl").rglob("*"), *workers.rglob("*")]
files = sorted(p.read_bytes() for p in paths if p.is_file() and p.suffix != ".pyc")
print(hashlib.sha256(b"".join(files)).hexdigest())
"""


class Compose:
    def __init__(self, *command):
        self.command = command

    def __call__(self, *words):
        done = self.attempt(*words)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def attempt(self, *words):
        command = [*self.command, *map(str, words)]
        return subprocess.run(
            command, cwd=ROOT, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )

    def services(self):
        return json.loads(self("--profile", "*", "config", "--format", "json"))["services"]


@pytest.fixture
def compose():
    for compose in Compose("docker", "compose"), Compose("docker-compose"):
        # The obsolete version 1 spells its name otherwise.
        if (
            shutil.which(compose.command[0])
            and "Docker Compose" in compose.attempt("version").stdout
        ):
            return compose
    pytest.skip("Docker Compose is not on PATH")


@pytest.fixture
def stack(compose, tmp_path, monkeypatch):
    """The services and a site. They are a project of their own, to leave a real fleet alone."""
    if compose.attempt("ls").returncode:
        pytest.skip("no container engine answers")
    monkeypatch.setenv("DCRAWL_REDIS_PORT", str(free_port()))
    project, override = f"dcrawl-test-{secrets.token_hex(4)}", tmp_path / "override.json"
    stack = Compose(*compose.command, "-p", project, "-f", "docker-compose.yml", "-f", override)
    site = write_site(tmp_path / "site")

    def use_image(image):
        services = {name: {"image": image} for name in ("worker", "coordinator", "rq-worker")}
        services["site"] = {"image": image, "command": "python -m http.server -d /site 8080"}
        services["site"] |= {"volumes": [f"{site}:/site:ro"], "init": True}
        override.write_text(json.dumps({"services": services}))

    use_image("dcrawl-worker")
    try:
        if not holds_this_checkout(stack):
            use_image(project)
            stack("build", "worker")
        yield stack
    finally:
        stack("--profile", "*", "down", "--volumes", "--timeout", 1)


def write_site(folder):
    folder.mkdir()
    for n in range(PAGES):
        links = "".join(f'<a href="{k}.html">more</a>' for k in (2 * n + 1, 2 * n + 2) if k < PAGES)
        (folder / f"{n}.html").write_text(f"<title>Page {n}</title><h1>Heading {n}</h1>{links}")
    return folder


def holds_this_checkout(stack):
    """Whether the image that `up` has built is current. It saves a build, which needs a network."""
    run = "run", "--rm", "-T", "--pull", "never", "site", "python", "-c", DIGEST, "/src", "workers"
    own = subprocess.check_output([sys.executable, "-c", DIGEST, ROOT, ROOT / "workers"], text=True)
    return stack.attempt(*run).stdout == own


def test_only_redis_and_workers_start_and_only_loopback_is_served(compose):
    ports = [port for service in compose.services().values() for port in service.get("ports", [])]

    assert [port["host_ip"] for port in ports] == ["127.0.0.1"] * 2
    assert sorted(compose("config", "--services").split()) == ["redis", "worker"]


def test_a_token_goes_to_serve_alone_and_has_no_default(compose, monkeypatch):
    def tokens():
        services = compose.services()
        found = {name: s.get("environment", {}).get("DCRAWL_TOKEN") for name, s in services.items()}
        return {name: token for name, token in found.items() if token}

    monkeypatch.delenv("DCRAWL_TOKEN", raising=False)
    assert tokens() == {}
    monkeypatch.setenv("DCRAWL_TOKEN", "sesame")
    assert tokens() == {"serve": "sesame"}


def test_redis_has_a_memory_limit_and_evicts_nothing(compose, monkeypatch):
    monkeypatch.delenv("DCRAWL_REDIS_MEMORY", raising=False)
    command = " ".join(compose.services()["redis"]["command"])
    assert "--maxmemory 1gb --maxmemory-policy noeviction" in command
    monkeypatch.setenv("DCRAWL_REDIS_MEMORY", "6gb")
    assert "6gb" in compose.services()["redis"]["command"]


def test_the_image_is_given_its_files_and_does_not_run_as_root():
    let_in = re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
    copied = " ".join(re.findall(r"^COPY (.+) \S+$", DOCKERFILE, re.MULTILINE)).split()

    assert sorted(copied) == sorted(let_in)
    assert all((ROOT / name).exists() for name in copied)
    assert re.search(r"^USER [1-9]", DOCKERFILE, re.MULTILINE)


@pytest.mark.timeout(900)  # it may have to build the image
def test_containers_crawl_a_site_and_keep_it_over_a_restart_of_redis(stack):
    def in_worker(*command):
        return stack.attempt("exec", "-T", "worker", *command).stdout

    stack("--profile", "rq", "up", "--detach", "--no-build", "--wait", "--scale", "worker=2")
    stack(
        *("run", "--rm", "-T", "coordinator", "http://site:8080/0.html", "--name", "example"),
        *("--strict", "--spider", "spiders/headings.py", "--content", "text"),
        *("--on-page", "workers.handlers.index_page", "--on-done", "workers.handlers.save_status"),
    )
    status = json.loads(eventually(lambda: in_worker("cat", "output/example.json")))
    stack("restart", "redis")
    items = records_in(eventually(lambda: in_worker("dcrawl", "export", "example", "--items")))

    assert (status["statuses"], status["jobs_failed"]) == ({"200": PAGES}, 0)
    assert sorted(item["text"] for item in items) == sorted(f"Heading {n}" for n in range(PAGES))
