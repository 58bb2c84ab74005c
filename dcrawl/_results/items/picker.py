"""Taking the items out of records, and checking that none is missing."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, repeat
from typing import Any, NamedTuple

from dcrawl._model.errors import InvalidInput, InvalidOption
from dcrawl._model.page import Page
from dcrawl._results.jsonl import json_lines
from dcrawl._results.metadata import ItemChoice, Metadata
from dcrawl._words import counted, listed

log = logging.getLogger("dcrawl")

PLAIN_TYPE = "dict"  # of an item that is no dataclass


class TypedItem(NamedTuple):
    type: str
    fields: dict[str, Any]


def require_items(metadata: Metadata | None) -> None:
    """Raise InvalidInput if the result is known to have no items, or only some of them."""
    if metadata and not metadata.options.get("spider"):
        raise InvalidInput("the crawl ran without --spider, so it has no items")
    if metadata and (drained := metadata.records_without_content):
        raise InvalidInput(
            f"the items of {counted(drained, 'record')} are missing: they were drained into the"
            " file of an earlier `export --follow` or `crawl`, so export them from that file"
        )


class ItemPicker:
    """Picks the chosen items out of each batch of records. Call `check` after the last batch."""

    def __init__(self, choice: ItemChoice) -> None:
        self._type = choice.type
        self._seen = Counter[str]()  # items by type, chosen or not

    @property
    def count(self) -> int:
        return self._seen.total() if self._type is None else self._seen[self._type]

    def pick(self, pages: Iterable[Page]) -> Iterator[TypedItem]:
        for page in pages:
            types = chain(page.item_types or (), repeat(None))
            for fields, class_name in zip(page.items or (), types, strict=False):
                item = TypedItem(class_name or PLAIN_TYPE, fields)
                self._seen[item.type] += 1
                if self._type in (None, item.type):
                    yield item

    def to_lines(self, pages: Iterable[Page]) -> bytes:
        return json_lines([item.fields for item in self.pick(pages)])

    def check(self, metadata: Metadata | None) -> None:
        """Raise InvalidInput if the items that were picked are not the answer that was wanted."""
        require_items(metadata)
        total = self._seen.total()
        if metadata is None and not total:
            raise InvalidInput("no record has items: only a crawl with --spider makes them")
        if self._type is not None and not self.count:
            others = f"the types are {listed(self._seen)}" if total else "there are no items"
            raise InvalidOption("item_type", f"{self._type} matches no item: {others}")
        status = metadata.status if metadata else None
        if status and status.state == "done" and total < status.items:
            log.warning(
                "records are missing: those here hold %s of the crawl's %s",
                *(f"{total:,}", counted(status.items, "item")),
            )
