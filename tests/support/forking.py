"""Runs a command in a process forked from one that has dcrawl's imports behind it.

Those take most of a short command's time, and the tests run hundreds.
"""

import atexit
import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from dcrawl._cli import main

_forking = multiprocessing.get_context("forkserver")
_forking.set_forkserver_preload([__name__, "dcrawl._cli.solo", "fakeredis", "lupa.lua51"])


def run_forked(command, *, cwd, env, timeout):
    """Like `subprocess.run` with `capture_output` and `text`."""
    with tempfile.TemporaryDirectory() as folder:
        outputs = Path(folder, "stdout"), Path(folder, "stderr")
        process = _forking.Process(target=_become, args=(command, cwd, env, outputs))
        process.start()
        try:
            process.join(timeout)
            if process.exitcode is None:
                raise subprocess.TimeoutExpired(command, timeout)
        finally:
            process.kill()
            process.join()
        texts = [path.read_text() for path in outputs]
        return subprocess.CompletedProcess(command, process.exitcode, *texts)


def _become(command, cwd, env, outputs):
    for descriptor, path in enumerate(outputs, 1):
        with path.open("ab") as file:
            os.dup2(file.fileno(), descriptor)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.argv = list(map(str, command))
    try:
        main()
    finally:
        atexit._run_exitfuncs()  # multiprocessing would leave without them
