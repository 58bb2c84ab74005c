"""Writing items to a file, a row for each."""

import logging
from collections.abc import Iterator
from pathlib import Path

import msgspec

from dcrawl._results.files import draft_for, replacing
from dcrawl._results.formats.lines import replacing_gzipped
from dcrawl._results.formats.records import Records
from dcrawl._results.items import tables
from dcrawl._results.items.picker import ItemPicker, TypedItem
from dcrawl._results.items.schema import MOST_FIELDS, ItemSchema
from dcrawl._results.metadata import ItemChoice
from dcrawl._results.target import Format, Target

log = logging.getLogger("dcrawl")

_ITEMS_PER_BATCH = 1000
_BYTES_PER_BATCH = 4 * 1024 * 1024
_TABLE_WRITERS = {
    Format.CSV: tables.write_csv,
    Format.XLSX: tables.write_xlsx,
    Format.SQLITE: tables.write_sqlite,
    Format.PARQUET: tables.write_parquet,
}

_encode_lines = msgspec.json.Encoder().encode_lines
_decode = msgspec.json.Decoder(TypedItem).decode


def write(records: Records, target: Target, choice: ItemChoice) -> int:
    """Write the items, and return their number. The records are read once."""
    picker = ItemPicker(choice)
    (_write_table if target.format in _TABLE_WRITERS else _write_lines)(records, target, picker)
    return picker.count


def _write_lines(records: Records, target: Target, picker: ItemPicker) -> None:
    with (replacing_gzipped if target.format is Format.GZIP else replacing)(target.path) as file:
        for batch in records.batches(True):
            file.write(picker.to_lines(batch))
        picker.check(records.metadata)


def _write_table(records: Records, target: Target, picker: ItemPicker) -> None:
    """Set the items aside in a file until the last has been seen, which may change the columns."""
    schema = ItemSchema()
    with draft_for(target.path) as spool:
        with spool.open("wb") as file:
            for batch in records.batches(True):
                items = list(picker.pick(batch))
                file.write(_encode_lines(items))
                for item in items:
                    schema.add(item)
        picker.check(records.metadata)
        _TABLE_WRITERS[target.format](schema, _batches_in(spool), target.path)
    if schema.has_other_fields:
        log.warning("fields after the first %s share the last column, as JSON", f"{MOST_FIELDS:,}")


def _batches_in(spool: Path) -> Iterator[list[TypedItem]]:
    batch: list[TypedItem] = []
    size = 0
    with spool.open("rb") as file:
        for line in file:
            batch.append(_decode(line))
            size += len(line)
            if len(batch) == _ITEMS_PER_BATCH or size >= _BYTES_PER_BATCH:
                yield batch
                batch, size = [], 0
    yield batch
