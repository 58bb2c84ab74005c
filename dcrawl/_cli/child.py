"""One process of `--processes N`. WorkerPool starts it, and sends it settings on standard input."""

import contextlib
import json
import logging
import signal
import sys
import threading

from dcrawl._cli.process import collect_seldom, prepare_for_crawling, skip_last_collection


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the terminal sends Ctrl-C to the parent too
    collect_seldom()

    from dcrawl._cli.console import Exit, start_logging
    from dcrawl._cli.logs import Logs, log_as_json, log_in_detail
    from dcrawl._cli.workers import logging_start_and_stop
    from dcrawl._model.errors import DcrawlError
    from dcrawl._worker import ManagedWorker

    # Unbuffered, since a thread that waits on buffered input would hold its lock at exit.
    orders = open(sys.stdin.fileno(), "rb", buffering=0)  # noqa: PTH123, SIM115
    order = json.loads(orders.readline())
    given = order["settings"].pop("logs")
    logs = given and Logs(*given)
    start_logging()
    if logs and logs.as_json:
        log_as_json()
    if logs and logs.verbose:
        log_in_detail()

    worker = ManagedWorker(**order["settings"])
    signal.signal(signal.SIGTERM, lambda *_: worker.stop())
    threading.Thread(target=lambda: worker.stop(float(orders.readline() or 0)), daemon=True).start()
    prepare_for_crawling()
    try:
        with logging_start_and_stop(worker) if logs else contextlib.nullcontext():
            worker.run_as_child(burst=order["burst"])
    except DcrawlError as error:
        logging.getLogger("dcrawl").error("%s", error)
        sys.exit(Exit.FAILED)
    skip_last_collection()


if __name__ == "__main__":
    main()
