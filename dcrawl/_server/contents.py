"""A page's content and a spider's items, to show or to save."""

from typing import Any, Literal, get_args

import msgspec
from msgspec import Struct

from dcrawl._analysis.why.spellings import readings_of
from dcrawl._coordinator.crawl import CrawlClient
from dcrawl._coordinator.lookup import find_record
from dcrawl._model.errors import InvalidInput
from dcrawl._model.follow import request_key, split_key
from dcrawl._model.page import CONTENT_FIELDS, Page
from dcrawl._results.items.picker import PLAIN_TYPE
from dcrawl._results.jsonl import as_shown

Part = Literal["items", "markdown", "text", "html", "extracted", "metadata", "audit", "record"]
SUFFIXES = {"markdown": "md", "text": "txt", "html": "html"}  # the other parts are JSON

_MOST_SHOWN = 200_000  # characters, beyond which a browser grows slow
_MOST_IN_PREVIEW = 300


class PageContent(Struct):
    texts: dict[Part, str]  # the parts that it has; `record` is all but its content
    shortened: list[Part]  # those of them that only a download gives whole
    note: str | None  # why it has no content


class Item(Struct, omit_defaults=True):
    url: str  # these two are of the record that has it
    request_hash: str | None
    index: int  # among that record's items
    type: str
    preview: str  # the beginning of `fields` as JSON, which keeps all digits of a long number
    fields: dict[str, Any] | None = None


class Items(Struct):
    items: list[Item]
    next: str | None
    drained: int  # records whose items have left Redis, and so are missing


def item_of(page: Page, index: int, with_fields: bool) -> Item:
    assert page.items
    fields, class_name = page.items[index], page.item_types and page.item_types[index]
    preview = msgspec.json.format(msgspec.json.encode(fields), indent=0).decode()
    if len(preview) > _MOST_IN_PREVIEW:
        preview = f"{preview[:_MOST_IN_PREVIEW]}…"
    kind = class_name or PLAIN_TYPE
    return Item(page.url, page.request_hash, index, kind, preview, fields if with_fields else None)


def read_content(crawl: CrawlClient, url: str) -> PageContent:
    texts = _read_texts(crawl, url)
    return PageContent(
        texts={part: text[:_MOST_SHOWN] for part, text in texts.items()},
        shortened=[part for part, text in texts.items() if len(text) > _MOST_SHOWN],
        note=_why_empty(crawl) if texts.keys() == {"record"} else None,
    )


def read_part(crawl: CrawlClient, url: str, part: str) -> str:
    texts = {str(name): text for name, text in _read_texts(crawl, url).items()}
    if part not in texts:
        raise InvalidInput(f"{url} has no {part}, only: {', '.join(texts)}")
    return texts[part]


def _read_texts(crawl: CrawlClient, url: str) -> dict[Part, str]:
    page = _find(crawl, url)
    record = as_shown(msgspec.structs.replace(page, **dict.fromkeys(CONTENT_FIELDS)))
    values = {part: getattr(page, part, record) for part in get_args(Part)}
    return {part: _as_text(value) for part, value in values.items() if value}


def _find(crawl: CrawlClient, url: str) -> Page:
    """A fragment is either the hash of a spider's request, or only a place on the page."""
    readings, request_hash = readings_of(url), split_key(url.strip())[1]
    for key in dict.fromkeys([request_key(readings[0], request_hash), *readings]):
        if page := find_record(crawl, key):
            return page
    raise InvalidInput(f"crawl {crawl.name!r} has no record of {readings[0]}")


def _as_text(value: object) -> str:
    if isinstance(value, str):
        return value
    return msgspec.json.format(msgspec.json.encode(value)).decode()


def _why_empty(crawl: CrawlClient) -> str:
    if not crawl.options().keeps_content:
        return "This crawl keeps no content. One with `--content` does."
    if crawl.status().drained:
        return "Redis has no content of this page. It may have been drained into an export's file."
    return "This page gave no content."
