"""Calls the simple commands in the test's own process, since start-up is most of their time.

tests/cli/test_start_up.py runs each of them as a real process.
"""

import contextlib
import gc
import logging
import os
import signal
import subprocess
import sys
import tempfile
from unittest import mock

import pytest

from dcrawl._cli import main
from dcrawl._results.target import is_result
from tests.support.commands import Commands

# These only read and write files or Redis. They start no worker and handle no signal.
IN_PROCESS = {
    *("submit", "wait", "status", "export", "report", "why", "diff"),
    *("pause", "resume", "adjust", "cancel", "retry", "delete"),
}
HANDLES_SIGNALS = {"--follow", "--watch"}


class QuickCommands(Commands):
    """Runs the commands of IN_PROCESS here, unless the call needs what only a process has."""

    def _run(self, arguments, settings):
        is_simple = arguments and arguments[0] in IN_PROCESS and not HANDLES_SIGNALS & {*arguments}
        if is_simple and arguments[0] == "retry":  # with a file, it crawls
            is_simple = not any(is_result(self.folder / word) for word in arguments[1:])
        # Python and libraries read variables such as PYTHONPATH and TZ only as they start.
        is_usual = not settings and all(name.startswith("DCRAWL_") for name in self.env)
        if is_simple and is_usual:
            return self._call_main(arguments)
        return super()._run(arguments, settings)

    def _call_main(self, arguments):
        with (
            # Real files, because dcrawl also writes to the descriptor.
            tempfile.TemporaryFile("w+") as stdout,
            tempfile.TemporaryFile("w+") as stderr,
        ):
            with (
                mock.patch.multiple(sys, argv=["dcrawl", *arguments], stdout=stdout, stderr=stderr),
                mock.patch.dict(os.environ, self.env),
                contextlib.chdir(self.folder),
                _restoring_process_settings(),
                pytest.raises(SystemExit) as end,
            ):
                main()
            stdout.seek(0)
            stderr.seek(0)
            return subprocess.CompletedProcess(
                arguments, end.value.code, stdout.read(), stderr.read()
            )


@contextlib.contextmanager
def _restoring_process_settings():
    """Undo what `main` does to logging and the garbage collector."""
    log = logging.getLogger("dcrawl")
    handlers, level, threshold = log.handlers[:], log.level, gc.get_threshold()
    on_interrupt = signal.getsignal(signal.SIGINT)
    try:
        yield
    finally:
        log.handlers = handlers
        log.setLevel(level)
        gc.set_threshold(*threshold)
        gc.unfreeze()
    assert signal.signal(signal.SIGINT, on_interrupt) is on_interrupt, "this needs a process"
