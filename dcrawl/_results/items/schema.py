"""The columns that a table needs to hold some items, with every value as it is."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from dcrawl._results.formats.columns import TableColumn
from dcrawl._results.items.picker import TypedItem

# SQLite allows 2,000 columns, and every row pays for every column.
MOST_FIELDS = 1000
# Lists and dicts past these limits are kept as JSON.
_WIDEST = 100  # keys of the dicts in one place
_MOST_NESTED_FIELDS = 2000  # in all columns together
_DEEPEST = 16

_LARGEST_EXACT_FLOAT = 2**53
_INT64 = range(-(2**63), 2**63)

# No float can stand for a `long` integer, and 64 bits cannot hold a `huge` one.
_ValueKind = Literal[
    "text", "boolean", "real", "integer", "long", "huge", "list", "dict", "untyped"
]
_KINDS: dict[type, _ValueKind] = {str: "text", bool: "boolean", float: "real"}
_KINDS |= {list: "list", dict: "dict"}


@dataclass
class Shape:
    """What has been seen in one place of the items: a field, or a part of one."""

    kinds: set[_ValueKind] = field(default_factory=set)  # null is not among them
    element: "Shape | None" = None  # of the lists
    fields: "dict[str, Shape]" = field(default_factory=dict)  # of the dicts

    @property
    def kind(self) -> Literal["text", "boolean", "integer", "real", "list", "dict", "json"]:
        """The one type that holds all the values, or `json` if there is none."""
        if self.kinds <= {"text"}:
            return "text"
        if self.kinds == {"boolean"}:
            return "boolean"
        if self.kinds <= {"integer", "long"}:
            return "integer"
        if self.kinds <= {"integer", "real"}:
            return "real"
        if self.kinds == {"list"} and self.element and self.element.kind != "json":
            return "list"
        has_typed_fields = self.fields and all(s.kind != "json" for s in self.fields.values())
        return "dict" if self.kinds == {"dict"} and has_typed_fields else "json"

    def holds(self, value: Any) -> bool:
        """Whether a column of its kind can hold the value as it is."""
        if value is None or (kind := self.kind) == "json":
            return True
        found = _KINDS.get(type(value)) or _kind_of_integer(value)
        if found == kind == "list":
            return all(map((self.element or Shape()).holds, value))
        if found == kind == "dict":
            return all(
                name in self.fields and self.fields[name].holds(value[name]) for name in value
            )
        return found == kind or (found, kind) in (("long", "integer"), ("integer", "real"))

    @property
    def is_text_or_numbers(self) -> bool:
        return self.kinds <= {"text", "integer", "long", "real"}


class ItemSchema:
    """Give it each item, and then ask for the columns. Its size does not depend on their number."""

    def __init__(self) -> None:
        self.shapes: dict[str, Shape] = {}  # by field, in the order in which they first came
        self.has_other_fields = False  # that came after `MOST_FIELDS` was reached
        self._types: set[str] = set()
        self._nested_fields = 0

    def add(self, item: TypedItem) -> None:
        self._types.add(item.type)
        for name, value in item.fields.items():
            if name not in self.shapes:
                if len(self.shapes) == MOST_FIELDS:
                    self.has_other_fields = True
                    continue
                self.shapes[name] = Shape()
            self._widen(self.shapes[name], value, 0)

    def columns(self) -> Iterator[tuple[TableColumn, Shape]]:
        """Yield a column for each field, between those for the type and for the other fields."""
        if len(self._types) > 1 or not self.shapes:  # a table needs a column
            yield TableColumn(self._free("item_type"), "text", lambda item: item.type), Shape()
        for name, shape in self.shapes.items():
            yield field_column(name, shape), shape
        if self.has_other_fields:
            yield TableColumn(self._free("other_fields"), "json", self._others), Shape({"untyped"})

    def _widen(self, shape: Shape, value: Any, depth: int) -> None:
        if value is None:
            return
        kind = _KINDS.get(type(value)) or _kind_of_integer(value)
        shape.kinds.add(kind if depth < _DEEPEST else "untyped")
        if "untyped" in shape.kinds:
            return
        if kind == "list":
            shape.element = shape.element or Shape()
            for element in value:
                self._widen(shape.element, element, depth + 1)
        elif kind == "dict":
            self._widen_fields(shape, value, depth)

    def _widen_fields(self, shape: Shape, fields: dict[str, Any], depth: int) -> None:
        for name, value in fields.items():
            if name not in shape.fields:
                if len(shape.fields) == _WIDEST or self._nested_fields == _MOST_NESTED_FIELDS:
                    shape.kinds.add("untyped")
                    return
                self._nested_fields += 1
                shape.fields[name] = Shape()
            self._widen(shape.fields[name], value, depth + 1)

    def _others(self, item: TypedItem) -> dict[str, Any] | None:
        others = {name: value for name, value in item.fields.items() if name not in self.shapes}
        return others or None

    def _free(self, name: str) -> str:
        """Return a name for a column of dcrawl's own, which no field has in any case."""
        taken = {taken.lower() for taken in self.shapes}
        while name in taken:
            name = f"_{name}"
        return name


def field_column(name: str, shape: Shape) -> TableColumn:
    kind = shape.kind
    return TableColumn(
        name, "json" if kind in ("list", "dict") else kind, lambda item: item.fields.get(name)
    )


def _kind_of_integer(number: int) -> _ValueKind:
    if abs(number) <= _LARGEST_EXACT_FLOAT:
        return "integer"
    return "long" if number in _INT64 else "huge"
