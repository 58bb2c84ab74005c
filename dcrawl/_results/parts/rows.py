"""Turning the rows of a Parquet part back into records."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import msgspec

from dcrawl._model.page import CONTENT_FIELDS, Page
from dcrawl._results.formats.columns import TableColumn


class StoredColumn(NamedTuple):
    name: str
    is_json: bool
    field: tuple[str, ...]  # as in TableColumn; empty for a column that only repeats a value

    @classmethod
    def of(cls, column: TableColumn) -> Self:
        return cls(column.name, column.kind == "json", column.field)

    @property
    def is_content(self) -> bool:
        return bool(self.field) and self.field[0] in CONTENT_FIELDS


def page_of_row(columns: Sequence[StoredColumn], row: Mapping[str, Any]) -> Page:
    fields: dict[str, Any] = {}
    for name, is_json, field in columns:
        if field and (value := row[name]) is not None:
            holder = fields.setdefault(field[0], {}) if len(field) > 1 else fields
            holder[field[-1]] = msgspec.json.decode(value) if is_json else value
    for follow in fields.get("follows", ()):
        follow["known_hash"] = follow["request_hash"] or ""
    return msgspec.convert(fields, Page)
