"""Columns that cannot change, as those of a folder of parts, and yet lose no value."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from dcrawl._results.formats.columns import TableColumn
from dcrawl._results.items.picker import TypedItem
from dcrawl._results.items.schema import ItemSchema, Shape, field_column


class FixedSchema(ItemSchema):
    """A value goes to the last column if its field has none, or one that `is_typed` otherwise."""

    def __init__(self, shapes: dict[str, Shape], is_typed: bool) -> None:
        super().__init__()
        self.shapes = shapes
        self.misfit: str | None = None  # the field of such a value
        self._is_typed = is_typed

    def columns(self) -> Iterator[tuple[TableColumn, Shape]]:
        yield TableColumn(self._free("item_type"), "text", lambda item: item.type), Shape()
        for name, shape in self.shapes.items():
            yield field_column(name, shape)._replace(read=partial(self._read, name)), shape
        yield TableColumn(self._free("other_fields"), "json", self._others), Shape({"untyped"})

    def _read(self, name: str, item: TypedItem) -> Any:
        value = item.fields.get(name)
        return value if self._fits(name, value) else None

    def _others(self, item: TypedItem) -> dict[str, Any] | None:
        others = {name: value for name, value in item.fields.items() if not self._fits(name, value)}
        self.misfit = self.misfit or next(iter(others), None)
        return others or None

    def _fits(self, name: str, value: object) -> bool:
        return name in self.shapes and (not self._is_typed or self.shapes[name].holds(value))
