"""Coordinator and worker in one process: the same engine, with nothing to set up."""

import contextlib
import logging
import math
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any

from dcrawl._coordinator.client import Client
from dcrawl._coordinator.crawl import CrawlClient
from dcrawl._coordinator.reader import Drain, read_batches
from dcrawl._coordinator.seeding import Seeding
from dcrawl._coordinator.waiting import wait_for_jobs
from dcrawl._crawl_iterator import CrawlIterator
from dcrawl._frontier.record_cache import record_cache
from dcrawl._frontier.servers import in_process_redis
from dcrawl._frontier.wakeups import listen
from dcrawl._inputs.seed_list import parse_rows
from dcrawl._model.errors import DcrawlError
from dcrawl._model.options import DEFAULT_SLOTS, Options
from dcrawl._model.page import Page
from dcrawl._model.parser import HtmlParser
from dcrawl._model.seed_row import SeedMeta, seeds_of
from dcrawl._web.scope import may_widen
from dcrawl._worker import Worker

if TYPE_CHECKING:
    import requests

    from dcrawl._spider.loading import SpiderSource
    from dcrawl._worker.pool import WorkerPool

log = logging.getLogger("dcrawl")

_POLL_INTERVAL = 0.05
_STUCK_CHECK_INTERVAL = 1.0


def crawl(
    urls: str | Iterable[str],
    *,
    meta: SeedMeta = None,
    session: "requests.Session | None" = None,
    html_parser: HtmlParser | None = None,
    slots: int | None = None,
    spider: "SpiderSource | None" = None,
    **options: Any,
) -> CrawlIterator:
    """Crawl in this process, with no Redis server, and yield each record as it comes.

    The options are those of the command line, as in `max_pages=100`. The crawl begins with the
    first record asked for, and stops when the iterator is closed or dropped.
    `meta` goes on the records of the seeds' sites: one dict for all, or one for each URL.
    """
    if spider is not None:
        from dcrawl._spider import load_spider

        spider = load_spider(spider)
        options["spider"] = spider.id
    parsed = Options.parse(options)
    check_capabilities(parsed)
    redis_client = in_process_redis()
    rows = parse_rows(urls, meta)
    client = Client(redis_client)
    submitted, seeding = client.start(seeds_of(rows), parsed, rows=rows, is_private=True)
    worker = Worker(
        redis_client,
        slots=default_slots(parsed) if slots is None else slots,
        crawls=[submitted.name],
        session=session,
        html_parser=html_parser,
        spider=spider,
        pool=parsed.pool,
    )
    return CrawlIterator(submitted, crawl_in_batches(submitted, seeding, worker))


def crawl_in_batches(
    submitted: CrawlClient, seeding: Seeding, worker: Worker
) -> Generator[list[Page], None, None]:
    with running_handlers(submitted, locally=True), working_in_background(worker, seeding) as work:
        yield from read_while_working(submitted, work, Drain(eager=True), forgets=True)
    for note in submitted.status().notes:
        log.warning("%s", note)


def check_capabilities(options: Options) -> None:
    """Raise if this machine lacks a browser or an extra for the crawl, or cannot archive it."""
    if options.documents:
        from dcrawl._documents import PDF_EXTRA, can_read_pdf

        if not can_read_pdf():
            raise DcrawlError(PDF_EXTRA)
    if options.render != "never":
        from dcrawl._render import why_no_browser

        if problem := why_no_browser():
            raise DcrawlError(problem)
    if options.warc:
        from dcrawl._archive import check_writable

        check_writable(options.warc)


@contextlib.contextmanager
def running_handlers(submitted: CrawlClient, locally: bool) -> Iterator[None]:
    """Enqueue the --on-done job after the block. If `locally`, run all jobs on a thread here."""
    options = submitted.entry.options()
    named = {"on_page": options.on_page, "on_done": options.on_done}
    functions = {option: function for option, function in named.items() if function}
    if not functions:
        yield
        return
    from dcrawl._handlers import running_jobs

    jobs = running_jobs(submitted.store, options.pool, functions)
    with jobs if locally else contextlib.nullcontext():
        yield
        _enqueue_done_job(submitted)


def finish_jobs(submitted: CrawlClient, locally: bool, gives_up: Callable[[], bool]) -> None:
    """Wait for the jobs of the crawl's handlers, which count in its verdict."""
    if submitted.jobs:
        _enqueue_done_job(submitted)
        wait_for_jobs(submitted, runs_them=locally, gives_up=gives_up)


def _enqueue_done_job(submitted: CrawlClient) -> None:
    from dcrawl._handlers import enqueue_done_job

    has_handler = submitted.entry.options().on_done
    while has_handler and not enqueue_done_job(submitted.store, submitted.entry):
        time.sleep(_POLL_INTERVAL)


def default_slots(options: Options) -> int:
    """Return enough slots that a lone worker can use the crawl's whole concurrency."""
    return max(DEFAULT_SLOTS, options.concurrency)


@contextlib.contextmanager
def working_in_background(
    worker: "Worker | WorkerPool", seeding: Seeding
) -> Iterator[Future[None]]:
    """Run the worker and the rest of the seeding on threads, which no slow reader can stall."""
    work: Future[None] = Future()
    seeding_errors: list[BaseException] = []
    is_over = threading.Event()

    def seed() -> None:
        try:
            seeding.finish(stop=is_over)
        except BaseException as error:
            seeding_errors.append(error)
            worker.stop(grace=0)

    def run() -> None:
        try:
            worker.run()
            if seeding_errors:
                raise seeding_errors[0]
        except BaseException as error:
            work.set_exception(error)
        else:
            work.set_result(None)
        finally:
            is_over.set()

    threads = [threading.Thread(target=run, name="dcrawl worker", daemon=True)]
    threads.append(threading.Thread(target=seed, name="dcrawl seeding", daemon=True))
    for thread in threads:
        thread.start()
    try:
        with record_cache.enabled():
            yield work
    finally:
        worker.stop(grace=0)
        for thread in threads:
            thread.join()


def read_while_working(
    submitted: CrawlClient, work: Future[None], drain: Drain | None = None, *, forgets: bool = False
) -> Iterator[list[Page]]:
    """Yield the records until the crawl ends, or the workers stop and all of theirs are read."""
    work_had_ended = False
    options = submitted.entry.options()
    forgets &= not may_widen(options)
    next_check = 0.0 if options.render != "never" or options.on_page else math.inf
    with _pausing_until_news(submitted, work) as pause:
        batches = read_batches(
            submitted, follow=True, drain=drain, forgets=forgets, has_own_workers=True, pause=pause
        )
        for batch in batches:
            yield batch
            if batch:
                continue
            if time.monotonic() >= next_check:
                _raise_if_stuck(submitted)
                next_check = time.monotonic() + _STUCK_CHECK_INTERVAL
            if work_had_ended:
                work.result()
                return
            work_had_ended = work.done()


@contextlib.contextmanager
def _pausing_until_news(
    submitted: CrawlClient, work: Future[None]
) -> Iterator[Callable[[float], None]]:
    """Yield a `sleep` that is cut short when a crawl changes its state, or the work ends."""
    news, is_over = threading.Event(), threading.Event()

    def pause(seconds: float) -> None:
        if news.wait(seconds) and not work.done():
            news.clear()

    work.add_done_callback(lambda _: news.set())
    arguments = submitted.store, "", lambda _: news.set(), is_over
    threading.Thread(target=listen, args=arguments, name="dcrawl news", daemon=True).start()
    try:
        yield pause
    finally:
        is_over.set()


def _raise_if_stuck(submitted: CrawlClient) -> None:
    limiter = submitted.status().limited_by
    if limiter == "no_browser":
        raise DcrawlError("pages need a browser, and it could not be started")
    if limiter == "failed_jobs":
        for line in submitted.last_job_failure():
            log.warning("%s", line)
        raise DcrawlError("failed jobs for --on-page have piled up to the --content-limit")
