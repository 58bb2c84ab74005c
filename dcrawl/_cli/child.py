"""One process of `--processes N`. WorkerPool sends it its settings on standard input."""

import contextlib
import json
import logging
import signal
import sys
import threading

from dcrawl._cli.process import collect_seldom, prepare_for_crawling, skip_last_collection


def main() -> int:
    """Run in a new interpreter."""
    _leave_signals_to_parent()
    collect_seldom()

    from dcrawl._cli.console import start_logging

    start_logging()
    status = work()
    skip_last_collection()
    return status


def work() -> int:
    """Wait for the settings, and work until the parent says to stop. Return the exit status."""
    _leave_signals_to_parent()

    from dcrawl._cli.console import Exit
    from dcrawl._cli.logs import Logs, log_as_json, log_in_detail
    from dcrawl._cli.workers import logging_start_and_stop
    from dcrawl._model.errors import DcrawlError
    from dcrawl._worker import ManagedWorker

    # Unbuffered, since a thread that waits on buffered input would hold its lock at exit.
    orders = open(0, "rb", buffering=0)  # noqa: SIM115
    if not (line := orders.readline()):  # the parent has ended without needing a worker
        return Exit.OK
    order = json.loads(line)
    given = order["settings"].pop("logs")
    logs = given and Logs(*given)
    if logs and logs.as_json:
        log_as_json()
    if logs and logs.verbose:
        log_in_detail()

    try:
        worker = ManagedWorker(**order["settings"])
        signal.signal(signal.SIGTERM, lambda *_: worker.stop())
        threading.Thread(
            target=lambda: worker.stop(float(orders.readline() or 0)), daemon=True
        ).start()
        prepare_for_crawling()
        with logging_start_and_stop(worker) if logs else contextlib.nullcontext():
            worker.run_as_child(burst=order["burst"])
    except DcrawlError as error:
        logging.getLogger("dcrawl").error("%s", error)
        return Exit.FAILED
    return Exit.OK


def _leave_signals_to_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the terminal sends Ctrl-C to the parent too
    signal.signal(signal.SIGTERM, signal.SIG_DFL)


if __name__ == "__main__":
    sys.exit(main())
