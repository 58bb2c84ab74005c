"""Reading the records in a folder of parts."""

from collections.abc import Iterator
from typing import Self

from dcrawl._model.errors import DcrawlError, InvalidInput
from dcrawl._model.page import Page
from dcrawl._results.metadata import Metadata
from dcrawl._results.parts import tables
from dcrawl._results.parts.ledger import PartsLedger
from dcrawl._results.parts.store import PartStore
from dcrawl._results.parts.target import format_of
from dcrawl._results.target import Format, require_library_for


class PartsSource:
    is_crawl = False

    def __init__(self, ledger: PartsLedger) -> None:
        self._store = ledger.store
        self.name, self.address = ledger.store.name, ledger.store.address
        self.crawl_id = ledger.contents.crawl_id
        if ledger.contents.items:
            raise InvalidInput(f"{self.name} holds a crawl's items, not its records")
        if (format := format_of(ledger.contents.pattern)) is Format.CSV:
            raise InvalidInput(f"{self.name} holds CSV: only JSON Lines and Parquet are read back")
        require_library_for(format)

    @classmethod
    def at(cls, location: str) -> Self | None:
        """Return the parts in that folder, if it has any. Raise if they hold no whole records."""
        store = PartStore(location)
        with store.errors("read"):
            ledger = PartsLedger.read(store)
        return cls(ledger) if ledger else None

    def metadata(self) -> Metadata | None:
        with self._store.errors("read"):
            return self._read_ledger().read_metadata()

    def batches(self, content: bool = True) -> Iterator[list[Page]]:
        with self._store.errors("read"):
            ledger = self._read_ledger()
            for part, rows in sorted(ledger.contents.rows.items()):
                if rows:
                    yield from self._read_part(ledger, part, content)

    def _read_ledger(self) -> PartsLedger:
        if ledger := PartsLedger.read(self._store):
            return ledger
        raise DcrawlError(f"the parts in {self.name} have been removed")

    def _read_part(self, ledger: PartsLedger, part: int, content: bool) -> Iterator[list[Page]]:
        contents, name = ledger.contents, f"{self.name.rstrip('/')}/{ledger.name_of(part)}"
        columns = [column for column in contents.columns if content or not column.is_content]
        count = 0
        with self._store.reading(*ledger.places_of(part)) as path:
            if path is None:
                raise DcrawlError(f"{name} is missing, so the records are not whole: put it back")
            for batch in tables.read(format_of(contents.pattern), columns, path):
                count += len(batch)
                yield batch
        if count != contents.rows[part]:
            raise DcrawlError(
                f"{name} has {count:,} records in place of {contents.rows[part]:,}: it was edited,"
                " or a retry is replacing some of them"
            )
