"""Coordinator and worker in one process: the same engine, with nothing to set up."""

import contextlib
import logging
import math
import threading
import time
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any

from dcrawl._coordinator import Coordinator, Crawl
from dcrawl._coordinator.reader import Drain
from dcrawl._frontier.servers import in_process_redis
from dcrawl._frontier.store import RedisLike, Store
from dcrawl._model.errors import DcrawlError
from dcrawl._model.options import DEFAULT_SLOTS, Options
from dcrawl._model.page import Page
from dcrawl._model.parser import HtmlParser
from dcrawl._worker import Worker

if TYPE_CHECKING:
    import requests

    from dcrawl._worker.pool import WorkerPool

log = logging.getLogger("dcrawl")

_POLL_INTERVAL = 0.05
_LOOK_FOR_BROWSER = 1.0


def crawl(
    urls: str | Iterable[str],
    *,
    session: "requests.Session | None" = None,
    html_parser: HtmlParser | None = None,
    slots: int | None = None,
    **options: Any,
) -> Generator[Page, None, None]:
    """Crawl in this process, with no Redis server, and give each record as it comes.

    The options are those of the command line, as in `max_pages=100`. The crawl begins with the
    first record asked for, and stops when the iterator is closed or dropped.
    """
    check_capabilities(Options.parse(options))
    redis_client = in_process_redis()
    submitted = Coordinator(redis_client).submit(urls, **options)
    worker = Worker(
        redis_client,
        slots=default_slots(submitted) if slots is None else slots,
        crawls=[submitted.name],
        session=session,
        html_parser=html_parser,
    )
    return _pages(redis_client, submitted, worker)


def _pages(server: RedisLike, submitted: Crawl, worker: Worker) -> Generator[Page, None, None]:
    with running_handlers(server, submitted, locally=True), working_in_background(worker) as work:
        for batch in read_while_working(submitted, work, Drain(eager=True)):
            yield from batch
    for note in submitted.status().notes:
        log.warning("%s", note)


def check_capabilities(options: Options) -> None:
    """Refuse what this machine cannot do. A fleet would wait for a worker that can."""
    if options.render != "never":
        from dcrawl._render import why_no_browser

        if problem := why_no_browser():
            raise DcrawlError(problem)
    if options.warc:
        from dcrawl._archive import check_writable

        check_writable(options.warc)


@contextlib.contextmanager
def running_handlers(server: RedisLike, submitted: Crawl, locally: bool) -> Iterator[None]:
    """Sees to the job for the crawl's end, and runs all jobs if no RQ worker could reach them."""
    options = submitted._entry.options()
    named = {"on_page": options.on_page, "on_done": options.on_done}
    functions = {option: function for option, function in named.items() if function}
    if not functions:
        yield
        return
    from dcrawl._handlers import call_back, running_jobs

    store = Store(server)
    with running_jobs(store, functions) if locally else contextlib.nullcontext():
        yield
        while options.on_done and not call_back(store, submitted._entry):
            time.sleep(_POLL_INTERVAL)


def default_slots(submitted: Crawl) -> int:
    """Enough that a lone worker is not what limits the crawl's concurrency."""
    return max(DEFAULT_SLOTS, submitted._entry.options().concurrency)


@contextlib.contextmanager
def working_in_background(worker: "Worker | WorkerPool") -> Iterator[Future[None]]:
    """On a thread of its own, so that a slow reader of records does not make requests time out."""
    work: Future[None] = Future()

    def run() -> None:
        try:
            worker.run()
        except BaseException as error:
            work.set_exception(error)
        else:
            work.set_result(None)

    thread = threading.Thread(target=run, name="dcrawl worker", daemon=True)
    thread.start()
    try:
        yield work
    finally:
        worker.stop(grace=0)
        thread.join()


def read_while_working(
    submitted: Crawl, work: Future[None], drain: Drain | None = None
) -> Iterator[list[Page]]:
    """The records, until the crawl ends, or the work does and the last of them are given."""
    submitted._has_own_workers, work_had_ended = True, False
    next_look = math.inf if submitted._entry.options().render == "never" else 0.0
    for batch in submitted._batches(follow=True, drain=drain):
        yield batch
        if not batch:
            if time.monotonic() >= next_look:
                if submitted.status().limited_by == "no_browser":
                    raise DcrawlError("pages need a browser, and it could not be started")
                next_look = time.monotonic() + _LOOK_FOR_BROWSER
            if work_had_ended:
                work.result()
                return
            work_had_ended = work.done()
