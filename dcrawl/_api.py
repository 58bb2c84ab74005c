"""The public `Coordinator` and `Crawl`. The rest of dcrawl uses `_coordinator/` directly."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from dcrawl._coordinator import control, time_limit
from dcrawl._coordinator.client import Client
from dcrawl._coordinator.crawl import CrawlClient
from dcrawl._coordinator.reader import Drain, read_batches, read_whole
from dcrawl._coordinator.waiting import Waiter
from dcrawl._files import PART_NUMBER
from dcrawl._frontier.store import RedisLike
from dcrawl._inputs.seed_list import parse_rows
from dcrawl._model.errors import InvalidInput, InvalidOption
from dcrawl._model.options import Options
from dcrawl._model.page import Page
from dcrawl._model.seed_row import SeedMeta, seeds_of
from dcrawl._model.status import SiteStatus, Status, WorkerStatus
from dcrawl._model.validators import checked, short_name, whole_number

if TYPE_CHECKING:
    from dcrawl._coordinator.batches import Batch
    from dcrawl._spider.loading import SpiderSource

log = logging.getLogger("dcrawl")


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
        if follow or drain:
            batches = read_batches(self._crawl, follow=follow, drain=Drain() if drain else None)
        else:
            batches = read_whole(self._crawl)
        for batch in batches:
            yield from batch

    def batches(
        self,
        size: int = 1000,
        consumer: str = "default",
        forget: bool = False,
        *,
        follow: bool = True,
    ) -> "Iterator[Batch]":
        """Yield the records after this consumer's last `ack()`, until the crawl ends.

        From this call on, no record is forgotten before the consumer has acknowledged it. With
        `forget`, those that it has leave Redis. Without `follow`, it stops when none is waiting.
        """
        from dcrawl._coordinator.batches import batches_of
        from dcrawl._coordinator.consumer import Consumer

        size = checked("size", size, whole_number(1))
        reader = Consumer(self._crawl, checked("consumer", consumer, short_name), forgets=forget)
        reader.register()
        return batches_of(reader, size, follow)

    def remove_consumer(self, name: str) -> None:
        """Stop keeping records for a consumer that will not come back."""
        from dcrawl._coordinator.consumer import remove_consumer

        remove_consumer(self._crawl, name)

    def export(
        self,
        path: str | os.PathLike[str],
        *,
        follow: bool = False,
        forget: bool = False,
        rows: int | None = None,
        part_seconds: float | None = None,
        items: bool = False,
        item_type: str | None = None,
        overwrite: bool = False,
    ) -> int:
        """Write the records as `dcrawl export` does, and return how many rows the output holds.

        `follow`, `forget`, `rows` and `part_seconds` need numbered parts: "DIR/part-{n}.parquet".
        """
        from dcrawl._export import export_file
        from dcrawl._results.metadata import ItemChoice
        from dcrawl._sources import CrawlSource

        if item_type is not None and not items:
            raise InvalidOption("item_type", "needs items=True")
        source, output = CrawlSource(self._crawl), os.fspath(path)
        choice = ItemChoice(item_type) if items else None
        if PART_NUMBER not in output:
            if follow or forget or rows is not None or part_seconds is not None:
                raise InvalidInput(
                    "follow, forget, rows and part_seconds need numbered parts, as in"
                    " 'DIR/part-{n}.parquet'"
                )
            return export_file(source, output, overwrite, choice)
        from dcrawl._parts_export import export_parts
        from dcrawl._results.parts.target import PartsTarget

        target = PartsTarget.of(output, rows, part_seconds, choice)
        return export_parts(source, target, overwrite=overwrite, follow=follow, forget=forget).rows

    def add(
        self,
        urls: str | Iterable[str],
        meta: SeedMeta = None,
        *,
        cookies: "str | os.PathLike[str] | None" = None,
    ) -> None:
        """Add seeds, while the crawl runs or once it is done. It is safe to add one again.

        `meta` is as in `submit`. A crawl that has `cookies` needs their file again.
        """
        from dcrawl._coordinator.adding import add

        add(self._crawl, parse_rows(urls, meta), cookies=cookies)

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

    def resume(self, *, extend: bool = False) -> None:
        """`max_time` runs on during a pause. With `extend`, raise it by the length of the pause."""
        if not extend and (warning := time_limit.resume_warning(self._crawl.status())):
            log.warning("%s", warning)
        control.resume(self._crawl, extend=extend)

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
