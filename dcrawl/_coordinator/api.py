"""The public `Coordinator` and `Crawl`. The rest of dcrawl uses `client.py` instead."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from dcrawl._coordinator import control
from dcrawl._coordinator.client import Client
from dcrawl._coordinator.crawl import CrawlClient
from dcrawl._coordinator.reader import Drain, read_batches
from dcrawl._coordinator.waiting import Waiter
from dcrawl._frontier.store import RedisLike
from dcrawl._inputs.seed_list import parse_rows
from dcrawl._model.options import Options
from dcrawl._model.page import Page
from dcrawl._model.seed_row import SeedMeta, seeds_of
from dcrawl._model.status import SiteStatus, Status, WorkerStatus

if TYPE_CHECKING:
    from dcrawl._spider.loading import SpiderSource


class Coordinator:
    """Submits and finds the crawls in one Redis, given as a URL or as a redis-py client."""

    def __init__(self, redis_client: RedisLike) -> None:
        self._client = Client(redis_client)

    def submit(
        self,
        urls: str | Iterable[str],
        *,
        name: str | None = None,
        meta: SeedMeta = None,
        spider: "SpiderSource | None" = None,
        **options: Any,
    ) -> "Crawl":
        """Start a crawl of the sites of these seeds. Workers do the rest.

        The options are those of the command line, as in `max_pages=100`. `spider` is a Spider, its
        "NAME@VERSION", or its "NAME": then the first worker that has it fixes the version.
        `meta` goes on the records of the seeds' sites: one dict for all, or one for each URL.
        """
        options["spider"] = _id_of(spider)
        rows = parse_rows(urls, meta)
        return Crawl(self._client.submit(seeds_of(rows), Options.parse(options), name, rows=rows))

    def get(self, name: str) -> "Crawl":
        """Return the crawl of that name, or raise UnknownCrawl."""
        return Crawl(self._client.get(name))

    def crawls(self) -> "list[Crawl]":
        return [Crawl(crawl) for crawl in self._client.crawls()]

    def workers(self) -> list[WorkerStatus]:
        return self._client.workers()


class Crawl:
    """A handle from `Coordinator.submit` or `Coordinator.get`. A crawl may have any number."""

    def __init__(self, crawl: CrawlClient) -> None:
        self._crawl = crawl
        self._waiter = Waiter(crawl)

    def __repr__(self) -> str:
        return f"<Crawl {self.name!r}>"

    @property
    def name(self) -> str:
        return self._crawl.name

    def status(self) -> Status:
        return self._crawl.status()

    def wait(
        self, timeout: float | None = None, *, on_progress: Callable[[Status], None] | None = None
    ) -> Status:
        """Block until the crawl is done, failed or cancelled, and return its last status.

        Raises WaitTimeout after `timeout` seconds, and UnknownCrawl if its keys vanish.
        """
        return self._waiter.wait(timeout, on_progress)

    def sites(self) -> list[SiteStatus]:
        """Return each site's counts and verdict, in the order of the seeds."""
        return self._crawl.sites()

    def pages(self, *, follow: bool = False, drain: bool = False) -> Iterator[Page]:
        """Yield the records so far, or with `follow` all as they come, until the crawl ends.

        With `drain`, content that you have been given is deleted from Redis once it piles up.
        """
        for batch in read_batches(self._crawl, follow=follow, drain=Drain() if drain else None):
            yield from batch

    def adjust(self, **changes: Any) -> None:
        """Change `rate`, `concurrency`, `exclude`, `proxy` or `headers`. None is the default.

        `max_pages` and `max_depth` can be raised, and a crawl that has ended then goes on.
        """
        control.adjust(self._crawl, changes)

    def retry(
        self, *, spider: "SpiderSource | None" = None, args: Mapping[str, str] | None = None
    ) -> int:
        """Queue the failed URLs of a crawl that has ended again, and return their number.

        `spider` moves the crawl to that version of its spider, and `args` changes those named.
        """
        return control.retry(self._crawl, _id_of(spider), args)

    def pause(self) -> None:
        """Let open requests finish, and start no more until `resume`."""
        control.pause(self._crawl)

    def resume(self) -> None:
        control.resume(self._crawl)

    def cancel(self) -> None:
        """End the crawl for good. Its records stay until it is deleted."""
        control.cancel(self._crawl)

    def delete(self) -> None:
        """Stop the crawl and remove all of it from Redis. If this is cut short, call it again."""
        control.delete(self._crawl)


def _id_of(spider: "SpiderSource | None") -> str | None:
    if spider is None:
        return None
    from dcrawl._spider.loading import spider_id

    return spider_id(spider)
