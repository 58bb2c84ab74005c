"""Starts, times and stops child processes. Linux only."""

import contextlib
import ctypes
import io
import os
import re
import resource
import select
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from benchmarks.bench import Failure

Command = Sequence[object]

_LONGEST_RUN = 3600
_WEIGHING_INTERVAL = 0.5  # seconds; the kernel walks all pages of each process
_PR_SET_PDEATHSIG = 1
_prctl = ctypes.CDLL(None).prctl


@dataclass
class Usage:
    seconds: float  # from start to exit
    cpu_seconds: float  # user and system, with the children that it waited for
    peak_rss: int  # bytes, of the process itself
    peak_pss: int = 0  # bytes, of it and its descendants, if that was asked for


@dataclass
class Child:
    name: str
    process: subprocess.Popen[bytes]
    output: IO[bytes]

    def failure(self, what: str) -> Failure:
        self.output.seek(0)
        return Failure(f"{self.name} {what}\n{self.output.read()[-2000:].decode(errors='replace')}")

    def wait_until(self, is_ready: Callable[[], object]) -> None:
        deadline = time.monotonic() + 60
        while not is_ready():
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise self.failure("did not get ready")
            time.sleep(0.02)

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def peak_rss(self) -> int:
        # Not `ru_maxrss`, which starts from the size of the harness at the fork.
        found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{self.process.pid}/status").read_text())
        return int(found[1]) * 1024 if found else 0


def program(name: str, package: str) -> str:
    if path := shutil.which(name) or shutil.which(name, path="/usr/sbin"):
        return path
    raise Failure(f"{name} is not on PATH: on Debian or Ubuntu, `apt-get install {package}`")


@contextlib.contextmanager
def started(
    command: Command, cwd: Path | None = None, environment: Mapping[str, object] | None = None
) -> Iterator[Child]:
    words = [str(word) for word in command]
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            words,
            cwd=cwd,
            env=_plain_environment()
            | {name: str(value) for name, value in (environment or {}).items()},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
            # The kernel ends it, should the harness be killed before it can.
            preexec_fn=lambda: _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL),
        )
        try:
            yield Child(Path(words[0]).name, process, output)
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()


def run(
    command: Command,
    cwd: Path | None = None,
    environment: Mapping[str, object] | None = None,
    good_statuses: Sequence[int] = (0,),
    weighs_tree: bool = False,
) -> Usage:
    peak_pss, interval = 0, _WEIGHING_INTERVAL if weighs_tree else 0.05
    start, cpu_before, peak = time.perf_counter(), _cpu_of_ended_children(), 0
    with (
        started(command, cwd, environment) as child,
        io.FileIO(os.pidfd_open(child.process.pid)) as exited,
    ):
        # Unlike `wait` with a timeout, which sleeps between looks, this sees the exit at once.
        while not select.select([exited], [], [], interval)[0]:
            if weighs_tree:
                peak_pss = max(peak_pss, _pss_of_tree(child.process.pid))
            peak = max(peak, child.peak_rss())
            if time.perf_counter() - start > _LONGEST_RUN:
                raise child.failure(f"did not end in {_LONGEST_RUN} s")
        seconds = time.perf_counter() - start
        if (status := child.process.wait()) not in good_statuses:
            raise child.failure(f"exited with status {status}")
    return Usage(seconds, _cpu_of_ended_children() - cpu_before, peak, peak_pss)


def output_of(command: Command) -> str:
    """Both streams, or nothing if the command fails."""
    try:
        words = [str(word) for word in command]
        return subprocess.check_output(words, stderr=subprocess.STDOUT, text=True).strip()
    except (OSError, subprocess.CalledProcessError):
        return ""


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def _pss_of_tree(root: int) -> int:
    """The memory of a process and its descendants, with each shared page split among its users."""
    parents, total = {}, 0
    for folder in filter(lambda each: each.name.isdigit(), Path("/proc").iterdir()):
        with contextlib.suppress(OSError):
            fields = (folder / "stat").read_bytes().rpartition(b")")[2].split()
            parents[int(folder.name)] = int(fields[1])
    family = [root]
    for member in family:
        family += [pid for pid, parent in parents.items() if parent == member]
        with contextlib.suppress(OSError):
            found = re.search(r"Pss:\s*(\d+)", Path(f"/proc/{member}/smaps_rollup").read_text())
            total += int(found[1]) * 1024 if found else 0
    return total


def _cpu_of_ended_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _plain_environment() -> dict[str, str]:
    """No proxy may take traffic off loopback, and no variable may name another Redis."""
    return {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("DCRAWL_") and not name.lower().endswith("_proxy")
    }
