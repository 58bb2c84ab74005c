"""Installs the peers in the work folder on first use, and tells their versions."""

import subprocess
import sys
from pathlib import Path

from benchmarks.bench import WORK, Failure, say
from benchmarks.machine import version_of
from benchmarks.processes import Command, program

_SPIDER_RS_VERSION = "0.0.157"


def python() -> Path:
    """The interpreter of the Python peers' own environment."""
    home, requirements = WORK / "venv", Path(__file__).with_name("requirements.txt")
    interpreter = home / "bin" / "python"
    _install(
        home,
        requirements.read_text(),
        [sys.executable, "-m", "venv", "--clear", home],
        [interpreter, "-m", "pip", "install", "--quiet", "--requirement", requirements],
    )
    return interpreter


def node_modules() -> Path:
    """The folder that holds spider-rs. npm adds the package with this platform's binary."""
    home, package = WORK / "node", f"@spider-rs/spider-rs@{_SPIDER_RS_VERSION}"
    options = "--no-package-lock", "--ignore-scripts", "--no-audit", "--no-fund", "--prefix", home
    _install(home, package, [program("npm", "npm"), "install", *options, package])
    return home / "node_modules"


def version(peer: str) -> str:
    if peer == "wget2":
        return version_of([program("wget2", "wget2"), "--version"])
    if peer == "spider-rs":
        return _SPIDER_RS_VERSION
    return version_of(
        [python(), "-c", f"import importlib.metadata as m; print(m.version({peer!r}))"]
    )


def _install(home: Path, wanted: str, *commands: Command) -> None:
    """Runs `commands`, unless they have already put the packages `wanted` in `home`."""
    receipt = home / "requirements.txt"
    if receipt.exists() and receipt.read_text() == wanted:
        return
    say(f"installing peers in {home}")
    for command in commands:
        if subprocess.run([str(word) for word in command], stdout=sys.stderr).returncode:
            raise Failure("the peers could not be installed; --no-peers does without them")
    receipt.write_text(wanted)
