"""Copies items and `meta` as plain JSON values, or says which field cannot be stored."""

import dataclasses
import math
from collections.abc import Iterable, Mapping
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import Any
from uuid import UUID

import msgspec

from dcrawl._model.errors import InvalidInput

MAX_DEPTH = 32
MAX_META_BYTES = 64 * 1024
_INTEGERS = range(-(2**63), 2**63)  # what SQLite and Parquet hold
_NUMBER_BYTES = 8


def to_plain(value: object, name: str, max_bytes: int) -> tuple[Any, int]:
    """Return a copy of the value and about its size as JSON. Errors call the value `name`."""
    copier = _Copier(name, max_bytes)
    return copier.copy(value), copier.size


def checked_meta(meta: object) -> dict[str, Any]:
    if not isinstance(meta, Mapping):
        raise InvalidInput(f"meta must be a dict, not {type(meta).__name__}")
    plain: dict[str, Any] = to_plain(meta, "meta", MAX_META_BYTES)[0]
    return plain


def is_dataclass_instance(value: object) -> bool:
    return dataclasses.is_dataclass(type(value))


class _Copier:
    def __init__(self, name: str, max_bytes: int) -> None:
        self.size = 0
        self._name = name
        self._max_bytes = max_bytes
        self._path: list[str | int] = []
        self._parents: list[int] = []  # the ids of the containers on the path

    def copy(self, value: Any) -> Any:
        if isinstance(value, Enum):
            return self.copy(value.value)
        if isinstance(value, str):
            return self._text(value)
        if value is None or isinstance(value, int | float):
            return self._number(value)
        if isinstance(value, Mapping):
            return self._container(value, value.items(), has_names=True)
        if hasattr(type(value), "getall"):  # before lists, as a SelectorList is one
            raise self._error(f"is a {type(value).__name__}: call .get() or .getall() on it")
        if isinstance(value, list | tuple):
            return list(self._container(value, enumerate(value), has_names=False).values())
        if is_dataclass_instance(value):
            names = (field.name for field in dataclasses.fields(value))
            return self._container(value, ((n, getattr(value, n)) for n in names), has_names=True)
        return self._text(self._as_text(value))

    def _container(
        self, container: object, entries: Iterable[tuple[Any, object]], has_names: bool
    ) -> dict[Any, Any]:
        if id(container) in self._parents:
            raise self._error("contains itself")
        if len(self._parents) == MAX_DEPTH:
            raise self._error(f"is nested more than {MAX_DEPTH} deep")
        self._count(2)
        self._parents.append(id(container))
        copies = {}
        for key, value in entries:
            if has_names:
                key = self._key(key)
            self._path.append(key)
            copies[key] = self.copy(value)
            self._path.pop()
        self._parents.pop()
        return copies

    def _key(self, key: object) -> str:
        if not isinstance(key, str):
            raise self._error(f"has the key {key!r:.40}, which is not a string")
        return self._text(key)

    def _text(self, text: str) -> str:
        try:
            self._count((len(text) if text.isascii() else len(text.encode())) + 3)
        except UnicodeEncodeError as error:
            surrogate = ascii(text[error.start])
            raise self._error(f"has the lone surrogate {surrogate}, which is not text") from None
        return str.__str__(text)  # a subclass may keep a whole tree alive

    def _number(self, number: float | None) -> float | None:
        self._count(_NUMBER_BYTES)
        if number is None or isinstance(number, bool):
            return number
        if isinstance(number, int):
            if int(number) not in _INTEGERS:
                raise self._error("is an integer of more than 64 bits: make it a string")
            return int(number)
        if not math.isfinite(number):
            raise self._error(f"is {number}, which JSON cannot hold")
        return float(number)

    def _as_text(self, value: object) -> str:
        if isinstance(value, date | time):
            return value.isoformat()
        if isinstance(value, timedelta):
            return str(msgspec.to_builtins(value))  # ISO 8601
        if isinstance(value, Decimal) and not value.is_finite():
            raise self._error(f"is {value}, which JSON cannot hold")
        if isinstance(value, Decimal | UUID | PurePath):
            return str(value)
        problem = f"is of type {type(value).__name__}, which JSON cannot hold"
        if isinstance(value, bytes | bytearray):
            problem += ": decode it"
        elif isinstance(value, Iterable):
            problem += ": make it a list"
        raise self._error(problem)

    def _count(self, size: int) -> None:
        self.size += size
        if self.size > self._max_bytes:
            raise self._error(f"takes the {self._name} past {self._max_bytes:,} bytes")

    def _error(self, problem: str) -> InvalidInput:
        path = "".join(f"[{step!r:.60}]" for step in self._path)
        return InvalidInput(f"{self._name}{path} {problem}")
