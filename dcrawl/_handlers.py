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
from rq import Queue, Retry, SimpleWorker
from rq.serializers import JSONSerializer
from rq.timeouts import TimerDeathPenalty

from dcrawl._coordinator.crawl import CrawlClient
from dcrawl._frontier.registry import LiveCrawl, Registry
from dcrawl._frontier.store import Store
from dcrawl._model.errors import InvalidOption, UnknownCrawl, UnsupportedCrawl
from dcrawl._model.page import Page
from dcrawl._results.jsonl import as_written

log = logging.getLogger("dcrawl")

_RETRIES = 3
_JOB_OVERHEAD = 500  # bytes that RQ keeps of a job beside its arguments
_POLL_INTERVAL = 0.05


def queue_in(store: Store) -> Queue:
    return Queue("dcrawl", connection=store.client, serializer=JSONSerializer)


def bytes_waiting(store: Store, job_size: int) -> int:
    """Estimate the queue's size in Redis, from the size of one job."""
    with store.plain_errors():
        return queue_in(store).count * (job_size + _JOB_OVERHEAD)


def enqueue_page_jobs(store: Store, function: str, pages: Sequence[Page]) -> int:
    """Enqueue an --on-page job for each record, and return the mean size of a job."""
    records = [msgspec.to_builtins(as_written(page)) for page in pages]
    _enqueue(store, function, [(record, record["url"]) for record in records])
    return len(msgspec.json.encode(records)) // max(1, len(records))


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
        _enqueue(store, str(function), [(status, crawl.name)])
        claim = registry.claim_done_job(crawl, enqueued=True)
    return claim == "settled"


def _enqueue(store: Store, function: str, calls: Sequence[tuple[object, str]]) -> None:
    jobs = [
        Queue.prepare_data(
            function, (argument,), description=subject, result_ttl=0, retry=Retry(max=_RETRIES)
        )
        for argument, subject in calls
    ]
    with store.plain_errors():
        queue_in(store).enqueue_many(jobs)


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
def running_jobs(store: Store, functions: Mapping[str, str]) -> Iterator[None]:
    """Run a private Redis's jobs on a thread. The block ends only when the queue is empty.

    The functions, given by option, are imported on the thread that calls them: what a module
    opens as it loads, such as an SQLite database, may be bound to that thread.
    """
    imported: Future[None] = Future()
    queue, is_over = queue_in(store), threading.Event()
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
