"""What the declaration of a crawl option can say. The options themselves are in `options/`."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Literal, get_args, get_origin

import msgspec

from dcrawl._model.validators import Check


@dataclass(frozen=True)
class Declaration:
    """An option's default and help, the check of its value, and its traits."""

    default: Any
    help: str
    metavar: str | None = None
    validator: Check | None = None  # not needed for a bool or a Literal
    _: KW_ONLY
    short_flag: str | None = None

    # It can be changed while the crawl runs.
    adjustable: bool = False
    # It is a limit that `adjust` and `--resume` may raise, even once the crawl has ended.
    raisable: bool = False
    # It says how pages are fetched, not which, so `--resume` may give it another value.
    may_change_on_resume: bool = False
    # It changes records in a way that they do not show, so `--since` needs the same value.
    shapes_records: bool = False
    # It changes the hashes of a page's content, which can be compared only under the same value.
    shapes_content: bool = False
    # It decides which pages belong to the crawl. A crawl that keeps to it is still complete.
    chooses_pages: bool = False
    # It decides how far the crawl goes, so `diff` mentions it if two crawls differ in it.
    sets_extent: bool = False
    # It names a file, a folder or code, so the HTTP API refuses it.
    local: bool = False
    # Returns whether a value is a secret, which is never shown or written to a file.
    secret_if: Callable[[Any], bool] = lambda _: False
    # The first crawl version whose workers know the option.
    crawl_version: int = 1

    # These come from the field that it declares.
    name: str = ""
    type: Any = None

    def __call__(self) -> Any:
        """Return the default: a declaration serves as its field's `default_factory`."""
        return self.default

    @property
    def choices(self) -> tuple[str, ...]:
        return get_args(self.type) if get_origin(self.type) is Literal else ()

    def check(self, value: object) -> object:
        """Return the value to keep, or raise ValueError."""
        if self.validator:
            return self.validator(value)
        allowed = self.choices or (True, False)
        if value not in allowed:
            raise ValueError(f"must be one of {', '.join(map(str, allowed))}, not {value!r}")
        return value if self.choices else bool(value)


def declare(*args: Any, **traits: Any) -> Any:
    """Return a Struct's field that carries a `Declaration` made of these arguments."""
    return msgspec.field(default_factory=Declaration(*args, **traits))


def declarations_of(struct: type[msgspec.Struct]) -> dict[str, Declaration]:
    return {
        field.name: replace(field.default_factory, name=field.name, type=field.type)
        for field in msgspec.structs.fields(struct)
    }


def flag_of(name: str) -> str:
    return "--arg" if name == "args" else f"--{name.replace('_', '-')}"
