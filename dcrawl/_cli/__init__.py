"""The command line. Each command imports what it needs when it runs, so that `--help` is quick."""

import os
import sys
from typing import NoReturn

import click

from dcrawl._cli.commands import dcrawl
from dcrawl._cli.console import Exit, print_stderr, start_logging
from dcrawl._cli.process import Process, collect_seldom, skip_last_collection
from dcrawl._cli.signals import unwinding_on_sigterm
from dcrawl._model.declaration import flag_of
from dcrawl._model.errors import DcrawlError, InvalidInput, InvalidOption, hide_password


def main() -> NoReturn:
    collect_seldom()
    start_logging()
    process = Process()
    try:
        with unwinding_on_sigterm():
            status = _run(sys.argv[1:], process)
        if sys.stdout:
            sys.stdout.flush()
    except BrokenPipeError:
        # The reader has all it wants, as with `| head`. Keep Python from complaining at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = Exit.OK
    except (KeyboardInterrupt, click.Abort):
        status = Exit.INTERRUPTED
    except OSError as error:
        cause = str(error.strerror or error).lower()
        status = _fail(f"{error.filename}: {cause}" if error.filename else cause, Exit.FAILED)
    if not process.may_run_handlers:
        skip_last_collection()
    sys.exit(status)


def _run(arguments: list[str], process: Process) -> int:
    try:
        with dcrawl.make_context("dcrawl", arguments or ["--help"], obj=process) as context:
            return dcrawl.invoke(context) or Exit.OK
    except click.exceptions.Exit as early:
        return early.exit_code
    except click.ClickException as error:
        words = " ".join(map(hide_password, error.format_message().split()))
        return _fail(words[:1].lower() + words[1:], Exit.USAGE)
    except InvalidOption as error:
        return _fail(f"{flag_of(error.option)} {error.problem}", Exit.USAGE)
    except InvalidInput as error:
        return _fail(str(error), Exit.USAGE)
    except DcrawlError as error:
        return _fail(str(error), Exit.FAILED)


def _fail(message: str, status: Exit) -> Exit:
    print_stderr(f"dcrawl: {message}")
    return status
