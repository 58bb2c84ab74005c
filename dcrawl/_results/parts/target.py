"""Where parts go, and how they are named."""

import os
import re
from typing import NamedTuple, Self

from dcrawl._files import PART_NUMBER
from dcrawl._model.errors import InvalidInput, hide_password
from dcrawl._model.validators import checked, number, whole_number
from dcrawl._results.metadata import ItemChoice
from dcrawl._results.target import Format, require_library_for

_FORMATS = Format.PARQUET, Format.JSONL, Format.GZIP, Format.CSV
_ROWS = 100_000
_SECONDS = 30.0


class PartsTarget(NamedTuple):
    folder: str  # a path or a URL
    pattern: str  # of the files' names
    rows: int  # in a part, at most
    seconds: float  # that a follower keeps a record before it is in a part, at most
    items: ItemChoice | None

    @classmethod
    def of(
        cls, output: str, rows: int | None, seconds: float | None, items: ItemChoice | None
    ) -> Self:
        folder, pattern = os.path.split(output)
        if output.count(PART_NUMBER) > 1 or PART_NUMBER not in pattern:
            raise InvalidInput(
                f"cannot write {hide_password(output)}: {PART_NUMBER} must stand once, in the"
                " file's name"
            )
        require_library_for(format_of(pattern))
        rows = _ROWS if rows is None else checked("rows", rows, whole_number(1))
        seconds = _SECONDS if seconds is None else checked("part_seconds", seconds, number(0))
        return cls(folder or ".", pattern, rows, seconds, items)

    @property
    def is_read_back(self) -> bool:
        return not self.items and format_of(self.pattern) is not Format.CSV


def format_of(pattern: str) -> Format:
    for format in _FORMATS:
        if pattern.lower().endswith(format.value):
            return format
    offered = ", ".join(format.value for format in _FORMATS)
    raise InvalidInput(f"cannot write {pattern}: the formats for parts are {offered}")


def part_name(pattern: str, part: int) -> str:
    return pattern.replace(PART_NUMBER, f"{part:06}")


def is_part(pattern: str, name: str) -> bool:
    before, _, after = map(re.escape, pattern.partition(PART_NUMBER))
    return re.fullmatch(rf"{before}\d+{after}", name) is not None
