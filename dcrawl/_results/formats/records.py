"""What a writer is given."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from dcrawl._model.page import Page
from dcrawl._results.metadata import Metadata

_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")
_NOT_IN_URLS = re.compile(r"[^!-~]+")


@dataclass(frozen=True)
class Records:
    batches: Callable[[bool], Iterator[list[Page]]]  # as `Source.batches`
    metadata: Metadata | None
    follow_options: bool = False  # for sure, where a file may have been edited or joined to others
    come_once: bool = False  # from a pipe

    def pages(self, content: bool = True) -> Iterator[Page]:
        for batch in self.batches(content):
            yield from batch

    def option(self, name: str) -> Any:
        return self.metadata.options.get(name) if self.metadata else None


def without_controls(text: str) -> str:
    """Tabs and line breaks stay. The others steer terminals, and end strings in C."""
    return _CONTROL.sub("\ufffd", text)


def in_ascii(url: str) -> str:
    """A crawl's URLs are so already, but a result file can hold anything."""
    return _NOT_IN_URLS.sub(lambda odd: quote(odd[0]), url)
