"""Passing records to users' own code, as RQ jobs. Only an RQ worker ever imports that code."""

import contextlib
import importlib
import logging
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any

import msgspec
import redis
from rq import SimpleWorker
from rq.serializers import JSONSerializer
from rq.timeouts import TimerDeathPenalty

from dcrawl._coordinator.crawl import CrawlClient
from dcrawl._frontier.entries import LiveCrawl
from dcrawl._frontier.handler_jobs import CrawlJobs, queue_in
from dcrawl._frontier.registry import Registry
from dcrawl._frontier.store import Store
from dcrawl._model.errors import InvalidOption, UnknownCrawl, UnsupportedCrawl
from dcrawl._model.page import Page
from dcrawl._results.jsonl import as_written

log = logging.getLogger("dcrawl")

_POLL_INTERVAL = 0.05


def enqueue_page_jobs(jobs: CrawlJobs, function: str, hostname: str, pages: Sequence[Page]) -> int:
    """Enqueue an --on-page job for each of a site's records, and return their size in bytes."""
    records = [msgspec.to_builtins(as_written(page)) for page in pages]
    jobs.enqueue(function, hostname, [(record, record["url"]) for record in records])
    return len(msgspec.json.encode(records))


def enqueue_done_job(store: Store, crawl: LiveCrawl) -> bool:
    """Enqueue the --on-done job of a crawl that has ended, unless that has been done.

    Returns False while another process is doing it, which may yet die: call again later.
    """
    registry = Registry(store)
    try:
        ended = CrawlClient(store, registry.get(crawl.name, crawl.id))
        function = ended.entry.options().on_done
    except (UnknownCrawl, UnsupportedCrawl):  # it is gone, or its job is for a newer dcrawl
        return True
    claim = registry.claim_done_job(crawl, enqueued=False)
    if claim == "yours":
        status = msgspec.to_builtins(ended.read_status(*ended.read_counts()))
        CrawlJobs(store, crawl).enqueue(str(function), "", [(status, crawl.name)])
        claim = registry.claim_done_job(crawl, enqueued=True)
    return claim == "settled"


def check_importable(option: str, function: str) -> None:
    """Raise unless the handler can be imported. Like `rq worker`, look in the current folder."""
    if (folder := str(Path.cwd())) not in sys.path:
        sys.path.insert(0, folder)
    module, _, name = function.rpartition(".")
    try:
        found = getattr(importlib.import_module(module), name)
    except Exception as error:
        raise InvalidOption(option, f"{function} cannot be imported: {error}") from None
    if not callable(found):
        raise InvalidOption(option, f"{function} is not a function")


class _WorkerOnThread(SimpleWorker):
    death_penalty_class = TimerDeathPenalty

    def _install_signal_handlers(self) -> None:
        """Leave the signals to the crawl."""

    def subscribe(self) -> None:
        """Listen for no commands, since no other process can reach this Redis."""

    def handle_exception(self, job: Any, *exc_info: Any) -> None:
        if not job.retries_left:
            log.warning("%s failed on %s: %r", job.func_name, job.description, exc_info[1])


@contextlib.contextmanager
def running_jobs(store: Store, pool: str | None, functions: Mapping[str, str]) -> Iterator[None]:
    """Run a private Redis's jobs on a thread. The block ends only when the queue is empty.

    The functions, given by option, are imported on the thread that calls them: what a module
    opens as it loads, such as an SQLite database, may be bound to that thread.
    """
    imported: Future[None] = Future()
    queue, is_over = queue_in(store, pool), threading.Event()
    worker = _WorkerOnThread([queue], connection=store.client, serializer=JSONSerializer)
    worker.log = logging.Logger("rq", logging.CRITICAL + 1)

    def run() -> None:
        try:
            for option, function in functions.items():
                check_importable(option, function)
        except BaseException as error:
            imported.set_exception(error)
            return
        imported.set_result(None)
        with contextlib.suppress(redis.ConnectionError):  # Redis has died, which the crawl reports
            while True:
                was_over = is_over.is_set()
                if queue.count:
                    worker.work(burst=True, logging_level="CRITICAL")
                elif was_over:
                    return
                else:
                    is_over.wait(_POLL_INTERVAL)

    thread = threading.Thread(target=run, name="dcrawl handlers", daemon=True)
    thread.start()
    try:
        imported.result()
        yield
    finally:
        is_over.set()
    thread.join()
