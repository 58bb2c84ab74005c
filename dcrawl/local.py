"""Crawl a link graph in this process, with no Redis and no HTTP.

The caller says what each page links to, and gets back every URL scheduled on the start's hostname.
URLs are compared in normalised form, but passed on and returned as first spelled, less fragment.
"""

import logging
import threading
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass

from dcrawl._model.errors import InvalidInput, hide_password
from dcrawl._model.parser import HtmlParser
from dcrawl._web.urls import hostname_of, normalize

__all__ = ["crawl", "crawl_concurrent", "crawl_sequential"]

_log = logging.getLogger(__name__)

_OnError = Callable[[str, Exception], object]
_LookUp = Callable[[str], list[str]]


def crawl_sequential(
    start_url: str,
    html_parser: HtmlParser,
    *,
    max_pages: int | None = None,
    max_depth: int | None = None,
    on_error: _OnError | None = None,
) -> list[str]:
    """Crawl breadth first on the calling thread.

    A look-up that raises is passed to `on_error(url, exception)`, or else logged, and the crawl
    goes on. Should `on_error` itself raise, the crawl ends with that exception.
    """
    visited = _Visited(start_url, max_pages, max_depth)
    look_up = _catching_errors(html_parser, on_error)
    queue = deque([visited.start])
    while queue:
        page = queue.popleft()
        queue.extend(visited.follow(page, look_up(page.spelling)))
    return visited.spellings()


def crawl_concurrent(
    start_url: str,
    html_parser: HtmlParser,
    *,
    max_workers: int = 16,
    max_pages: int | None = None,
    max_depth: int | None = None,
    on_error: _OnError | None = None,
) -> list[str]:
    """Like `crawl_sequential`, on a fixed pool of threads that call `get_urls` and `on_error`.

    Timing decides the order of the result, and which pages fit under `max_pages`. However the crawl
    ends, Ctrl-C included, the look-ups under way are waited for and no thread is left behind.
    """
    _check_count("max_workers", max_workers, least=1)
    visited = _Visited(start_url, max_pages, max_depth)
    _ThreadedCrawl(visited, _catching_errors(html_parser, on_error)).run(max_workers)
    return visited.spellings()


def crawl(
    startUrl: str, maxPages: int, maxWorkers: int, urlMap: Mapping[str, Sequence[str]]
) -> list[str]:
    """`crawl_concurrent` over a map from URL to links. A URL that the map lacks has no links."""
    _check_count("maxPages", maxPages, least=1)
    _check_count("maxWorkers", maxWorkers, least=1)
    if not isinstance(urlMap, Mapping):
        raise InvalidInput(f"urlMap must be a mapping, not {type(urlMap).__name__}")
    parser = _MapParser(urlMap)
    return crawl_concurrent(startUrl, parser, max_workers=maxWorkers, max_pages=maxPages)


@dataclass(slots=True)
class _Node:
    url: str  # normalised
    spelling: str
    depth: int
    links: dict[str, str] | None = None  # kept only if there is a depth limit


class _Visited:
    """Every page scheduled so far, and the limits on scheduling more. Not safe across threads."""

    def __init__(self, start_url: str, max_pages: int | None, max_depth: int | None) -> None:
        if max_pages is not None:
            _check_count("max_pages", max_pages, least=1)
        if max_depth is not None:
            _check_count("max_depth", max_depth, least=0)
        url = normalize(start_url) if isinstance(start_url, str) else None
        if url is None:
            shown = repr(hide_password(start_url) if isinstance(start_url, str) else start_url)
            raise InvalidInput(f"the start URL {shown} is not an absolute http or https URL")
        self.start = _Node(url, _spelling(start_url, url), depth=0)
        self._pages = {url: self.start}
        self._hostname = hostname_of(url)
        self._max_pages = max_pages
        self._max_depth = max_depth

    def follow(self, page: _Node, found: list[str]) -> list[_Node]:
        """Mark the links found on `page`, and return the pages that this newly schedules."""
        links = self._on_host(page, found)
        if self._max_depth is None:
            return self._mark_new(links, page.depth + 1)

        # Threads can reach a page by a long path before its short one. The better depth is then
        # carried on through the links already known, which may bring further pages within reach.
        page.links = links
        scheduled: list[_Node] = []
        sources = deque([page])
        while sources:
            source = sources.popleft()
            if source.links and source.depth < self._max_depth:
                scheduled += self._mark_new(source.links, source.depth + 1)
                sources += self._lower_depths(source.links, source.depth + 1)
        return scheduled

    def spellings(self) -> list[str]:
        return [page.spelling for page in self._pages.values()]

    def _on_host(self, page: _Node, found: list[str]) -> dict[str, str]:
        """Map each normalised URL on the crawl's hostname to the first link that names it."""
        links: dict[str, str] = {}
        for link in found:
            if not isinstance(link, str):
                continue
            url = link if link in self._pages else normalize(link, page.url)
            if url and hostname_of(url) == self._hostname:
                links.setdefault(url, link)
        return links

    def _mark_new(self, links: dict[str, str], depth: int) -> list[_Node]:
        new = []
        for url, link in links.items():
            if url not in self._pages and len(self._pages) != self._max_pages:
                page = self._pages[url] = _Node(url, _spelling(link, url), depth)
                new.append(page)
        return new

    def _lower_depths(self, links: dict[str, str], depth: int) -> list[_Node]:
        moved = []
        for url in links:
            if (page := self._pages.get(url)) and page.depth > depth:
                page.depth = depth
                moved.append(page)
        return moved


class _ThreadedCrawl:
    """One lock guards the visited set, the queue and the pending count.

    Only look-ups run outside it. Parsing links there too would be several times slower, because
    the URL parser lets go of the GIL on every call, and the threads would fight over it.
    """

    def __init__(self, visited: _Visited, look_up: _LookUp) -> None:
        self._visited = visited
        self._look_up = look_up
        self._changed = threading.Condition()
        self._queue: deque[_Node] = deque()
        self._pending = 0  # pages queued or being looked up; the crawl ends when this is zero
        self._stopped = False

    def run(self, max_workers: int) -> None:
        with ThreadPoolExecutor(max_workers, thread_name_prefix="dcrawl-local") as pool:
            try:
                workers = [pool.submit(self._work) for _ in range(max_workers)]
                with self._changed:
                    self._schedule([self._visited.start])
                    self._changed.notify()
                # Wait with a timeout only so that Python notices a Ctrl-C that comes just as the
                # wait begins.
                while wait(workers, timeout=1).not_done:
                    pass
                for worker in workers:
                    worker.result()
            finally:
                self._stop()

    def _work(self) -> None:
        try:
            with self._changed:
                page = self._take()
            while page:
                found = self._look_up(page.spelling)
                with self._changed:
                    self._finish(page, found)
                    page = self._take()
        finally:
            self._stop()  # after an exception, this worker's page would stay pending for ever

    def _take(self) -> _Node | None:
        while not self._queue and not self._stopped:
            self._changed.wait()
        if self._stopped:
            return None
        # Wake one more thread only if work is left over, so a chain of single links wakes nobody.
        if len(self._queue) > 1:
            self._changed.notify()
        return self._queue.popleft()

    def _finish(self, page: _Node, found: list[str]) -> None:
        self._schedule(self._visited.follow(page, found))
        self._pending -= 1
        if self._pending == 0:
            self._stop()

    def _schedule(self, pages: list[_Node]) -> None:
        self._queue += pages
        self._pending += len(pages)

    def _stop(self) -> None:
        with self._changed:
            self._stopped = True
            self._changed.notify_all()


@dataclass(frozen=True)
class _MapParser:
    links: Mapping[str, Sequence[str]]

    def get_urls(self, url: str) -> list[str]:
        return list(self.links.get(url, ()))


def _catching_errors(html_parser: HtmlParser, on_error: _OnError | None) -> _LookUp:
    """Wrap `get_urls`, so that a page whose look-up raises is reported and has no links."""
    if not callable(getattr(html_parser, "get_urls", None)):
        raise InvalidInput("html_parser must have a get_urls(url) method")
    report = _log_failure if on_error is None else on_error
    if not callable(report):
        raise InvalidInput(f"on_error must be callable, not {type(on_error).__name__}")

    def look_up(url: str) -> list[str]:
        try:
            return list(html_parser.get_urls(url))
        except Exception as error:
            report(url, error)
            return []

    return look_up


def _spelling(link: str, url: str) -> str:
    """Return `link` without its fragment if it is absolute, or else the normalised `url`."""
    spelling = link.partition("#")[0]
    return spelling if spelling == url or normalize(spelling) == url else url


def _check_count(name: str, value: object, *, least: int) -> None:
    if not isinstance(value, int) or isinstance(value, bool) or value < least:
        raise InvalidInput(f"{name} must be a whole number of at least {least}, not {value!r}")


def _log_failure(url: str, error: Exception) -> None:
    _log.warning("could not look up %s: %r", hide_password(url), error)
