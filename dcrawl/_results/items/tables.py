"""Items as CSV, Excel, SQLite and Parquet. A value that a format has no type for becomes JSON."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from dcrawl._results.formats import spreadsheet
from dcrawl._results.formats.columns import TableColumn
from dcrawl._results.formats.records import without_controls
from dcrawl._results.items.picker import TypedItem
from dcrawl._results.items.schema import ItemSchema, Shape
from dcrawl._results.jsonl import json_lines

_Batches = Iterable[list[TypedItem]]


def write_csv(schema: ItemSchema, batches: _Batches, path: Path) -> None:
    columns = [_for_csv(column) for column, _ in schema.columns()]
    spreadsheet.write_table(columns, chain.from_iterable(batches), path)


def write_xlsx(schema: ItemSchema, batches: _Batches, path: Path) -> None:
    from dcrawl._results.formats import workbook  # XlsxWriter is an extra

    columns = [_for_csv(column) for column, _ in schema.columns()]
    workbook.write_table("items", columns, chain.from_iterable(batches), path)


def write_sqlite(schema: ItemSchema, batches: _Batches, path: Path) -> None:
    from dcrawl._results.formats import sqlite

    # A column without a declared type keeps each text and each number as it is.
    columns = [
        column._replace(kind="any")
        if column.kind == "json" and shape.is_text_or_numbers
        else column
        for column, shape in schema.columns()
    ]
    with sqlite.new_database(path) as database:
        table = sqlite.Table(database, "items", list(_with_sql_names(columns)))
        table.insert(chain.from_iterable(batches))


def write_parquet(schema: ItemSchema, batches: _Batches, path: Path) -> None:
    import pyarrow as pa  # an extra, and slow to load

    from dcrawl._results.formats import parquet

    def type_of(shape: Shape) -> Any:
        if (kind := shape.kind) == "list":
            return pa.list_(type_of(shape.element or Shape()))
        if kind == "dict":
            return pa.struct([(name, type_of(field)) for name, field in shape.fields.items()])
        return pa.json_() if kind == "json" else parquet.TYPES[kind]

    typed = [
        (column if shape.kind == "json" else column._replace(kind="any"), type_of(shape))
        for column, shape in schema.columns()
    ]
    parquet.write_table(typed, batches, path)


def _for_csv(column: TableColumn) -> TableColumn:
    def read(item: TypedItem) -> object:
        return _csv_value(column.read(item))

    return TableColumn(str(_csv_value(column.name)), "any", read)


def _csv_value(value: object) -> object:
    """Turn lists and dicts into JSON, and also text with control characters, which it escapes."""
    has_controls = isinstance(value, str) and without_controls(value) != value
    if has_controls or isinstance(value, list | dict):
        return json_lines([value]).decode().removesuffix("\n")
    return value


def _with_sql_names(columns: Sequence[TableColumn]) -> Iterator[TableColumn]:
    """Add `_` to a name that is empty, or that SQL, which ignores case, would take for another."""
    names = [column.name.replace("\0", "_") for column in columns]
    wanted, taken = set(map(str.lower, names)), {""}
    for column, name in zip(columns, names, strict=True):
        free = name
        while free.lower() in taken or (free != name and free.lower() in wanted):
            free += "_"
        taken.add(free.lower())
        yield column._replace(name=free)
