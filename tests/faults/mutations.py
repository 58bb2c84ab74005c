"""Shows that the fault tests can fail, by running them on copies of dcrawl with a safeguard out.

    python -m tests.faults.mutations [TEST ...]

A copy that is left as it is goes first, and must pass under the same timeout.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from tests.support.commands import DCRAWL

PROJECT = Path(__file__).parents[2]
TIMEOUT = 45  # seconds for one test: without lease recovery, a crawl hangs

TESTS = [
    "tests/faults/test_workers.py",
    "tests/faults/test_chaos.py",
    "tests/faults/test_namespaces.py",
    "tests/faults/test_redis.py::test_a_worker_may_lose_the_reply_to_every_exchange",
    "tests/faults/test_redis.py::test_after_a_rollback_a_follower_has_each_page_once",
]


class Mutation(NamedTuple):
    file: str
    old: str
    new: str

    def apply(self, copy):
        path = copy / self.file
        text = path.read_text()
        if text.count(self.old) != 1:
            sys.exit(f"{self.file} no longer has exactly one {self.old!r}")
        path.write_text(text.replace(self.old, self.new))


MUTATIONS = {
    "nothing": None,
    "the token check": Mutation(
        "dcrawl/_frontier/lua/site/lib/commit.lua",
        "had_lease and apply(",
        "apply(",
    ),
    "lease recovery": Mutation(
        "dcrawl/_frontier/lua/site/exchange.lua",
        "if request.reclaim then leases.reclaim_expired() end",
        "",
    ),
}


def make_copy(copy):
    """Returns the environment in which the copy runs, and not the dcrawl that is installed."""
    for name in "dcrawl", "tests":
        shutil.copytree(PROJECT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(PROJECT / "pyproject.toml", copy)
    environment = os.environ | {"PYTHONPATH": str(copy)}

    # Ask a child process, started as the tests start theirs, where it finds its code.
    imports = subprocess.run(
        [DCRAWL, "--version"],
        cwd=copy.parent,
        env=environment | {"PYTHONVERBOSE": "1"},
        capture_output=True,
        text=True,
        check=True,
    ).stderr
    if str(copy / "dcrawl") not in imports or f"{PROJECT / 'dcrawl'}{os.sep}" in imports:
        sys.exit("child processes would not run the copy")
    return environment


def run_tests(mutation, tests):
    """Returns how many tests ran, and the reason for each that failed."""
    with tempfile.TemporaryDirectory(prefix="dcrawl-mutation-") as folder:
        copy = Path(folder)
        environment = make_copy(copy)
        if mutation:
            mutation.apply(copy)
        pytest = [sys.executable, "-m", "pytest", f"--timeout={TIMEOUT}", "--junitxml=results.xml"]
        done = subprocess.run(
            [*pytest, *tests], cwd=copy, env=environment, capture_output=True, text=True
        )
        if done.returncode not in (0, 1):
            sys.exit(done.stdout + done.stderr)
        cases = ElementTree.parse(copy / "results.xml").iter("testcase")
    ran = [case for case in cases if case.find("skipped") is None]
    return len(ran), {
        case.get("name"): problem.get("message").splitlines()[0]
        for case in ran
        for problem in case
        if problem.tag in ("failure", "error")
    }


def main():
    as_expected = True
    for name, mutation in MUTATIONS.items():
        ran, red = run_tests(mutation, sys.argv[1:] or TESTS)
        print(f"With {name} taken out, {len(red)} of {ran} tests fail.", flush=True)
        for test, reason in sorted(red.items()):
            print(f"  {test}: {reason[:80]}", flush=True)
        as_expected &= bool(red) == bool(mutation)
    return 0 if as_expected else 1


if __name__ == "__main__":
    sys.exit(main())
