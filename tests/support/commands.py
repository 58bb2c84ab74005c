"""Runs the command line as a user does: in processes of its own."""

import contextlib
import itertools
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

DCRAWL = Path(sys.executable).with_name("dcrawl")


def records_in(text):
    return [json.loads(line) for line in text.splitlines()]


class Commands:
    """Everything runs in `folder`, with `env` added to the environment."""

    def __init__(self, folder, program=DCRAWL):
        self.folder = folder
        self.program = program
        self.env = {}
        self._started = []
        self._numbers = itertools.count()

    def __call__(self, *arguments, code=0, **settings):
        """Run dcrawl to its end, and check its exit status. `settings` go to `subprocess.run`."""
        done = self._run(list(map(str, arguments)), settings)
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == code, done.stderr
        return done

    def start(self, *arguments, program=None, **settings):
        """Run in the background, in a group of its own. `.log` is the file of its stderr."""
        log = self.folder / f"process-{next(self._numbers)}.log"
        with log.open("w") as file:
            process = subprocess.Popen(
                [program or self.program, *map(str, arguments)],
                cwd=self.folder,
                env=os.environ | self.env,
                start_new_session=True,
                **{"stdin": subprocess.DEVNULL, "stdout": file, "stderr": file} | settings,
            )
        process.log = log
        self._started.append(process)
        return process

    def status(self, name):
        return json.loads(self("status", name, "--json").stdout)

    def records(self, file_name):
        return records_in((self.folder / file_name).read_text())

    def close(self):
        for process in self._started:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def _run(self, arguments, settings):
        return subprocess.run(
            [self.program, *arguments],
            cwd=self.folder,
            env=os.environ | self.env,
            capture_output=True,
            text=True,
            timeout=100,
            **settings,
        )
