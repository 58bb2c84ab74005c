"""The records that a writer is given, and helpers that make their text safe to write."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import quote

from dcrawl._model.page import Page
from dcrawl._results.metadata import Metadata

_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")
_NOT_IN_URLS = re.compile(r"[^!-~]+")


class Written(NamedTuple):
    records: int
    is_held_back: bool = False  # a folder kept files, since their pages look like an outage


@dataclass(frozen=True)
class Records:
    batches: Callable[[bool], Iterator[list[Page]]]  # as `Source.batches`
    metadata: Metadata | None
    # The options tell which content they have. A file may have been edited, or joined to others.
    match_options: bool = False
    is_pipe: bool = False  # so they can be read only once

    def pages(self, content: bool = True) -> Iterator[Page]:
        for batch in self.batches(content):
            yield from batch

    def option(self, name: str) -> Any:
        return self.metadata.options.get(name) if self.metadata else None


def without_controls(text: str) -> str:
    """Replace control characters, which steer terminals, but keep tabs and line breaks."""
    return _CONTROL.sub("\ufffd", text)


def in_ascii(url: str) -> str:
    """Percent-encode all but printable ASCII, which only an edited file's URLs need."""
    return _NOT_IN_URLS.sub(lambda odd: quote(odd[0]), url)
