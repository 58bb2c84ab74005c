"""A sitemap, as sitemaps.org describes it. Past its limits, an index with the parts beside it."""

import contextlib
import itertools
import logging
import os
from collections.abc import Iterator
from datetime import UTC
from email.utils import parsedate_to_datetime
from html import escape
from pathlib import Path
from urllib.parse import quote

from dcrawl._results.files import WriteFailed, draft_for, put_in_place, replacing
from dcrawl._results.formats.records import Records
from dcrawl._results.formats.sitemap_urls import Listed, listed_urls, origin

log = logging.getLogger("dcrawl")

MOST_URLS = 50_000
MOST_BYTES = 50_000_000

_HEAD = (
    b'<?xml version="1.0" encoding="UTF-8"?>\n'
    b'<%b xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">\n'
)
_FOOT = b"</urlset>\n"
_MARK_OF_A_PART = b"<!-- dcrawl wrote this as a part of an index -->\n"


def write(records: Records, path: Path) -> int:
    entries = _Entries(records)
    with contextlib.ExitStack() as stack:
        drafts: list[Path] = []
        while entries.next or not drafts:
            drafts.append(stack.enter_context(draft_for(path)))
            _fill(drafts[-1], entries, is_first=len(drafts) == 1)
        if len(drafts) == 1:
            put_in_place(drafts.pop(), path)
        else:
            _put_parts_in_place(drafts, path, entries.first_origin)
    for stale in itertools.takewhile(_is_part, _part_paths(path, len(drafts) + 1)):
        stale.unlink()
    if entries.has_other_origins:
        log.warning("%s lists several hosts or schemes, and search engines expect one", path)
    if records.metadata and not (records.option("audit") or records.option("metadata")):
        log.warning("%s may list copies of a page: only --audit finds canonical URLs", path)
    return entries.count


class _Entries:
    def __init__(self, records: Records) -> None:
        self.count = 0
        self.first_origin = ""
        self.has_other_origins = False
        self.next = b""  # empty at the end
        self._pages = listed_urls(records.pages())
        self.advance()

    def advance(self) -> None:
        page = next(self._pages, None)
        self.next = _entry(page) if page else b""
        if page:
            self.count += 1
            self.first_origin = self.first_origin or origin(page.url)
            self.has_other_origins |= origin(page.url) != self.first_origin


def _fill(draft: Path, entries: _Entries, is_first: bool) -> None:
    with draft.open("wb") as file:
        room = MOST_BYTES - file.write(_HEAD % b"urlset") - len(_FOOT + _MARK_OF_A_PART)
        for _ in range(MOST_URLS):
            if not 0 < len(entries.next) <= room:
                break
            room -= file.write(entries.next)
            entries.advance()
        file.write(_FOOT if is_first and not entries.next else _FOOT + _MARK_OF_A_PART)


def _put_parts_in_place(drafts: list[Path], path: Path, root: str) -> None:
    parts = list(itertools.islice(_part_paths(path, 1), len(drafts)))
    for part in parts:
        if os.path.lexists(part) and not _is_part(part):
            raise WriteFailed(f"cannot write {path}: {part} is in the way, and is not dcrawl's")
    with replacing(path) as index:
        index.write(_HEAD % b"sitemapindex")
        for part in parts:
            location = _location(f"{root}/{quote(os.fsencode(part.name))}")
            index.write(f"<sitemap>{location}</sitemap>\n".encode())
        index.write(b"</sitemapindex>\n")
        index.flush()  # so that a full disk is noticed before any part is replaced
        for draft, part in zip(drafts, parts, strict=True):
            put_in_place(draft, part)


def parts_of(index: Path) -> Iterator[Path]:
    return itertools.takewhile(_is_part, _part_paths(index, 1))


def _part_paths(path: Path, first: int) -> Iterator[Path]:
    return (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(first))


def _is_part(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - len(_MARK_OF_A_PART)))
        return file.read() == _MARK_OF_A_PART


def _entry(page: Listed) -> bytes:
    return f"<url>{_location(page.url)}{_last_modified(page.last_modified)}</url>\n".encode()


def _location(url: str) -> str:
    return f"<loc>{escape(url)}</loc>"


def _last_modified(header: str | None) -> str:
    try:
        time = parsedate_to_datetime(header or "")
        time = time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return ""
    return f"<lastmod>{time.isoformat()}</lastmod>"
