"""Exporting to numbered parts, from a crawl while it runs or from any other source."""

import contextlib
from collections.abc import Callable, Iterable
from typing import NamedTuple

from msgspec.structs import replace

from dcrawl._coordinator.consumer import Consumer, Delivery
from dcrawl._coordinator.draining import DrainLock
from dcrawl._frontier.consumer_cursor import ConsumerCursor, Mark
from dcrawl._model.errors import DcrawlError, InvalidInput
from dcrawl._model.outcomes import may_be_superseded
from dcrawl._results.export import records_of
from dcrawl._results.formats.columns import TableColumn, part_columns
from dcrawl._results.formats.records import Records
from dcrawl._results.items import require_items
from dcrawl._results.metadata import Metadata
from dcrawl._results.parts.ledger import Contents, PartsLedger
from dcrawl._results.parts.rows import StoredColumn
from dcrawl._results.parts.source import PartsSource
from dcrawl._results.parts.store import PartStore
from dcrawl._results.parts.target import PartsTarget, is_part
from dcrawl._results.parts.writer import PartWriter, id_of
from dcrawl._results.source import Source
from dcrawl._results.target import PARTS_BOOKKEEPING
from dcrawl._sources import CrawlSource

_SECONDS_WHEN_AWAITED = 1.0  # that records wait for a part while the crawl waits for room


class PartsWritten(NamedTuple):
    rows: int  # in the folder, with those of earlier runs
    parts: int
    metadata: Metadata | None


def export_parts(
    source: Source,
    target: PartsTarget,
    *,
    overwrite: bool = False,
    follow: bool = False,
    forget: bool = False,
    is_stopped: Callable[[], bool] = lambda: False,
) -> PartsWritten:
    """Write the parts. A folder that has some of a crawl's records gets the others."""
    if forget and target.items and target.items.type:
        raise InvalidInput(
            "--forget would lose the items of other types than --item-type: give it to a second"
            " export, which takes all"
        )
    store = PartStore(target.folder)
    if isinstance(source, PartsSource) and source.address == store.address:
        raise InvalidInput(f"{store.name} is being read, so -o must name another folder")
    with store.errors("write"):
        ledger = PartsLedger.read(store)
        if isinstance(source, CrawlSource):
            is_own = ledger and ledger.contents.crawl_id == source.crawl.entry.id
            if is_own or follow or forget or not source.crawl.count_forgotten():
                export = _CrawlExport(source, store, ledger, target, overwrite, follow, forget)
                return export.run(is_stopped)
        return _export_once(records_of(source), store, ledger, target, overwrite)


def _export_once(
    records: Records,
    store: PartStore,
    old: PartsLedger | None,
    target: PartsTarget,
    overwrite: bool,
) -> PartsWritten:
    if records.is_pipe:
        raise InvalidInput("parts cannot be made from a pipe: save it to a file first")
    if target.items:
        require_items(records.metadata)
    columns = part_columns(records)
    contents = _new_contents(target, columns, None, records.metadata)
    ledger = _create(store, old, contents, overwrite)
    _describe(ledger, records.metadata, is_whole=False)
    with contextlib.closing(PartWriter(ledger, columns, target.rows)) as writer:
        for number, page in enumerate(records.pages()):
            # A file may have been joined from several, so equal URLs must not replace each other.
            if writer.is_full or not writer.can_take(page, number):
                writer.commit()
            writer.add(page, number, "")
        if writer.picker:
            writer.picker.check(records.metadata)
        writer.commit()
    return _describe(ledger, records.metadata, is_whole=True)


class _CrawlExport:
    """Brings each record of a crawl into the folder once.

    A part is committed first, and acknowledged to Redis afterwards. If the follower dies in
    between, or Redis loses writes, records come again. Their ids are then those that the folder
    has gained since the site's bookmark, and those that the bookmark lists as `ahead`.
    """

    def __init__(
        self,
        source: CrawlSource,
        store: PartStore,
        ledger: PartsLedger | None,
        target: PartsTarget,
        overwrite: bool,
        follow: bool,
        forget: bool,
    ) -> None:
        self._source, self._target, self._follow = source, target, follow
        crawl = source.crawl
        self._metadata = Metadata.of(crawl.seeds(), crawl.options(), crawl.status())
        columns = part_columns(Records(source.batches, self._metadata, match_options=True))
        contents = _new_contents(target, columns, crawl.entry.id, self._metadata)
        is_new = ledger is None or ledger.contents.crawl_id != crawl.entry.id
        if ledger and not is_new:
            is_new = not _can_continue(ledger, target, overwrite)
            contents = contents if is_new else ledger.contents
        if target.items:
            require_items(self._metadata.lacking_content(contents.records_without_content))
        self._consumer = Consumer(crawl, contents.consumer, forgets=forget, drains=not forget)
        self._ledger = (
            _create(store, ledger, contents, overwrite) if is_new or not ledger else ledger
        )
        names = {column.name for column in contents.columns}
        self._columns = [column for column in columns if column.name in names]
        self._is_registered = (
            follow
            or forget
            or contents.consumer in crawl.store.retrying(crawl.read_entry).consumers()
        )
        self._drains = self._is_registered and not forget and crawl.options().keeps_content
        contents.is_only_copy |= forget or self._drains
        self._cursor_of: dict[str, ConsumerCursor] = {}
        self._ahead: dict[ConsumerCursor, set[int]] = {}
        self._marks: dict[ConsumerCursor, Mark] = {}

    def run(self, is_stopped: Callable[[], bool]) -> PartsWritten:
        ledger, consumer = self._ledger, self._consumer
        self._check_bookmarks(consumer.cursors.values())
        ledger.finish_last_commit()
        with contextlib.ExitStack() as stack:
            if self._drains:  # a follower with a single file would lack what this one drains
                stack.enter_context(DrainLock(consumer.crawl))
            if self._is_registered:
                consumer.register(ledger.store.address, has_parts=self._target.is_read_back)
            ledger.save()
            _describe(ledger, self._source.metadata(), is_whole=False)
            writer = PartWriter(ledger, self._columns, self._target.rows)
            stack.callback(writer.close)
            for delivery in consumer.deliveries(self._follow):
                if delivery:
                    self._take(writer, delivery)
                if writer.is_full or self._is_due(writer, is_idle=delivery is None):
                    self._commit(writer)
                if is_stopped():
                    break
            self._commit(writer)
        self._check_bookmarks(consumer.cursors.values())
        consumer.release()
        last = self._source.metadata()
        if not self._is_registered:  # so a follower may have drained content meanwhile
            ledger.contents.records_without_content = last.records_without_content
        ledger.save()
        is_whole = not is_stopped() and consumer.has_read_all()
        if is_whole and writer.picker and not any(ledger.contents.rows.values()):
            writer.picker.check(last.lacking_content(0))
        return _describe(ledger, last, is_whole)

    def _take(self, writer: PartWriter, delivery: Delivery) -> None:
        page, cursor, mark = delivery
        id = id_of(page)
        if not writer.can_take(page, id):
            self._commit(writer)
        if (ahead := self._ahead.get(cursor)) is None:
            ahead = self._begin_site(writer, cursor)
        if id not in ahead or writer.has_provisional(id):
            writer.add(page, id, cursor.site.hostname)
            ahead.discard(id)
        elif not may_be_superseded(page):  # or else a retry would bring the URL yet again
            ahead.discard(id)
        self._marks[cursor] = mark

    def _begin_site(self, writer: PartWriter, cursor: ConsumerCursor) -> set[int]:
        """Return the ids in the folder whose records lie after the cursor's bookmark."""
        self._check_bookmarks([cursor])
        site = cursor.site.hostname
        if stale := self._cursor_of.get(site):
            del self._ahead[stale]
            self._marks.pop(stale, None)
        self._cursor_of[site] = cursor
        saved = self._ledger.ids_since(site, cursor.bookmark.version)
        self._ahead[cursor] = {*cursor.bookmark.ahead, *saved, *writer.uncommitted_ids(site)}
        return self._ahead[cursor]

    def _check_bookmarks(self, cursors: Iterable[ConsumerCursor]) -> None:
        ledger = self._ledger
        if all(cursor.bookmark.version <= ledger.contents.commits for cursor in cursors):
            return
        if ledger.has_other_writer():
            raise ledger.busy_error()
        raise DcrawlError(
            f"{ledger.store.name} lacks parts that were exported to it: it is an older copy of the"
            " folder, so go on with the latest"
        )

    def _is_due(self, writer: PartWriter, is_idle: bool) -> bool:
        if not self._follow:
            return False
        if writer.age >= self._target.seconds:
            return True
        if not (is_idle and self._marks):
            return False
        has_only_repeats = writer.age < 0
        return has_only_repeats or (
            writer.age >= _SECONDS_WHEN_AWAITED and self._consumer.is_awaited
        )

    def _commit(self, writer: PartWriter) -> None:
        writer.commit()
        self._consumer.ack(self._marks, self._ledger.contents.commits, self._ahead)
        self._marks = {}


def _new_contents(
    target: PartsTarget, columns: list[TableColumn], crawl_id: str | None, metadata: Metadata | None
) -> Contents:
    return Contents(
        pattern=target.pattern,
        items=target.items,
        columns=list(map(StoredColumn.of, columns)),
        crawl_id=crawl_id,
        records_without_content=metadata.records_without_content if metadata else 0,
    )


def _can_continue(ledger: PartsLedger, target: PartsTarget, overwrite: bool) -> bool:
    """Whether the crawl's earlier parts are of the same kind. Raise if not, unless they may go."""
    contents = ledger.contents
    if (contents.pattern, contents.items) == (target.pattern, target.items):
        return True
    if overwrite:
        return False
    kind = "items" if contents.items else "records"
    kind += f" of the type {contents.items.type}" if contents.items and contents.items.type else ""
    raise InvalidInput(
        f"{ledger.store.name} holds this crawl's {kind} as {contents.pattern}, and a folder is one"
        " table: go on in that way, or give another folder"
    )


def _create(
    store: PartStore, old: PartsLedger | None, contents: Contents, overwrite: bool
) -> PartsLedger:
    if old and old.contents.is_only_copy and old.contents.records:
        raise InvalidInput(
            f"{store.name} may hold the only copy of records that have left Redis: give another"
            " folder, or remove this one yourself"
        )
    patterns = [contents.pattern, *([old.contents.pattern] if old else [])]
    earlier = [name for name in store.names_in() if any(is_part(one, name) for one in patterns)]
    if (earlier or (old and old.contents.records)) and not overwrite:
        raise InvalidInput(f"{store.name} holds other parts: add --overwrite to replace them")
    if old:
        store.remove(PARTS_BOOKKEEPING, recursive=True)
    for name in earlier:
        store.remove(name)
    return PartsLedger.create(store, contents)


def _describe(ledger: PartsLedger, metadata: Metadata | None, is_whole: bool) -> PartsWritten:
    """Write the metadata. Until the parts have all records, it says that the crawl is running."""
    contents = ledger.contents
    if metadata:
        metadata = metadata.lacking_content(contents.records_without_content)
        if metadata.status and metadata.status.has_ended and not is_whole:
            metadata.status = replace(metadata.status, state="running", verdicts={}, gaps={})
        ledger.write_metadata(metadata)
    rows = contents.rows.values()
    return PartsWritten(sum(rows), sum(map(bool, rows)), metadata)
