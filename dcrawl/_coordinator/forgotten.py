"""Reading all records of a crawl that has forgotten some: from its parts, and from Redis."""

import tempfile
from collections.abc import Iterator
from functools import partial

import msgspec

from dcrawl._coordinator.crawl import CrawlClient
from dcrawl._frontier.cursor import RecordCursor
from dcrawl._model.errors import DcrawlError, RecordsForgotten
from dcrawl._model.outcomes import may_be_superseded
from dcrawl._model.page import Page
from dcrawl._results.parts.source import PartsSource
from dcrawl._results.parts.writer import id_of

_BYTES_PER_BATCH = 1024 * 1024

_encode_lines = msgspec.json.Encoder().encode_lines
_decode = msgspec.json.Decoder(Page).decode


def read_with_parts(crawl: CrawlClient, content: bool) -> Iterator[list[Page]]:
    """Yield each record once, or raise RecordsForgotten.

    Redis is read first, so whatever a follower has it forget meanwhile is in the parts by then.
    """
    entry, counts = crawl.store.retrying(partial(crawl.read_counts, in_full=True))
    parts = _find_parts(crawl)
    missing = sum(site.finished for site in counts.values())
    with tempfile.TemporaryFile() as spool:
        only_in_redis: set[int] = set()
        for hostname, site in counts.items():
            if site.records > site.forgotten:
                for batch in _read_rest(crawl, hostname, content and entry.options().keeps_content):
                    only_in_redis.update(map(id_of, batch))
                    spool.write(_encode_lines(batch))

        for batch in parts.batches(content):
            # Redis has the latest word on a failure or a check.
            kept = [p for p in batch if not (may_be_superseded(p) and id_of(p) in only_in_redis)]
            only_in_redis.difference_update(map(id_of, kept))
            missing -= len(kept)
            yield kept

        spool.seek(0)
        while lines := spool.readlines(_BYTES_PER_BATCH):
            kept = [page for page in map(_decode, lines) if id_of(page) in only_in_redis]
            missing -= len(kept)
            yield kept
    if missing > 0:
        raise crawl.forgotten_error(f"the parts in {parts.name} lack {missing:,} of them")


def _find_parts(crawl: CrawlClient) -> PartsSource:
    """Return the parts of any consumer. No record is forgotten before each has read it."""
    trouble = "there are no parts of whole records to read them from (JSON Lines or Parquet)"
    for consumer in crawl.store.retrying(crawl.read_entry).consumers().values():
        if consumer.output and consumer.has_parts:
            try:
                parts = PartsSource.at(consumer.output)
                if parts and parts.crawl_id == crawl.entry.id:
                    return parts
                trouble = "their parts cannot be found from here"
            except DcrawlError as error:
                trouble = f"their parts cannot be read ({error})"
    raise crawl.forgotten_error(trouble)


def _read_rest(crawl: CrawlClient, hostname: str, content: bool) -> Iterator[list[Page]]:
    site = crawl.frontier(hostname)
    cursor = RecordCursor(site, follows=False, content=content)
    while not cursor.has_caught_up:
        try:
            yield crawl.store.retrying(cursor.read)
        except RecordsForgotten:
            cursor.position = crawl.store.retrying(site.forgotten)
            cursor.has_caught_up = False
