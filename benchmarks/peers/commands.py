"""How each peer is installed and run.

All have no delay and quiet logs. None reads robots.txt, though dcrawl does. Each is left to weed
out repeated URLs by itself: the scripts keep no visited set of their own.
"""

import subprocess
import sys
from pathlib import Path
from typing import Literal

from benchmarks.bench import CONCURRENCY, WORK, Bench, Failure, say
from benchmarks.machine import version_of
from benchmarks.processes import Usage, program, run
from benchmarks.redis_server import fresh_redis

Peer = Literal["Scrapy", "scrapy-redis", "Crawlee", "wget2"]

_HERE = Path(__file__).parent
_WGET2_OPTIONS = [
    "--no-config",
    "--quiet",
    "--recursive",
    "--level=0",  # no limit
    "--max-threads=8",
    "--robots=off",
    "--ignore-tags=img,link,script",  # pages only, like the others
    "--delete-after",  # it then writes no files
]


def launch(bench: Bench, peer: Peer, url: str, records: Path) -> Usage:
    folder = records.parent
    if peer == "wget2":
        return run([program("wget2", "wget2"), *_WGET2_OPTIONS, url], folder)
    script = _HERE / ("with_crawlee.py" if peer == "Crawlee" else "with_scrapy.py")
    command = [_python(), script, url, records, CONCURRENCY]
    if peer == "scrapy-redis":
        with fresh_redis(bench) as redis:
            return run([*command, redis.url], folder)
    return run(command, folder)


def version(peer: Peer) -> str:
    if peer == "wget2":
        return version_of([program("wget2", "wget2"), "--version"])
    return version_of(
        [_python(), "-c", f"import importlib.metadata as m; print(m.version({peer!r}))"]
    )


def _python() -> Path:
    """That of the peers' own environment, which is made on first use."""
    home, wanted = WORK / "venv", _HERE / "requirements.txt"
    python, installed = home / "bin" / "python", home / wanted.name
    if not installed.exists() or installed.read_text() != wanted.read_text():
        say(f"installing the peers in {home}")
        for command in (
            [sys.executable, "-m", "venv", "--clear", home],
            [python, "-m", "pip", "install", "--quiet", "--requirement", wanted],
        ):
            if subprocess.run(command, stdout=sys.stderr).returncode:
                raise Failure("the peers could not be installed; --no-peers does without them")
        installed.write_text(wanted.read_text())
    return python
