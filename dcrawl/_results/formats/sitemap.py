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

from dcrawl._model.page import Page, is_noindex
from dcrawl._results.files import WriteFailed, draft_for, put_in_place, replacing
from dcrawl._results.formats.records import Records, in_ascii

log = logging.getLogger("dcrawl")

MOST_URLS = 50_000
MOST_BYTES = 50_000_000
_LONGEST_URL = 2047
_PAGE_TYPES = "text/html", "application/xhtml+xml", None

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
    return entries.count


class _Entries:
    def __init__(self, records: Records) -> None:
        self.count = 0
        self.first_origin = ""
        self.has_other_origins = False
        self.next = b""  # empty at the end
        self._pages = filter(_is_listed, records.pages())
        self.advance()

    def advance(self) -> None:
        page = next(self._pages, None)
        self.next = _entry(page) if page else b""
        if page:
            self.count += 1
            self.first_origin = self.first_origin or _origin(page.url)
            self.has_other_origins |= _origin(page.url) != self.first_origin


def _fill(draft: Path, entries: _Entries, is_first: bool) -> None:
    with draft.open("wb") as file:
        room = MOST_BYTES - file.write(_HEAD % b"urlset") - len(_FOOT + _MARK_OF_A_PART)
        for _ in range(MOST_URLS):
            if not 0 < len(entries.next) <= room:
                break
            room -= file.write(entries.next)
            entries.advance()
        file.write(_FOOT if is_first and not entries.next else _FOOT + _MARK_OF_A_PART)


def _put_parts_in_place(drafts: list[Path], path: Path, origin: str) -> None:
    parts = list(itertools.islice(_part_paths(path, 1), len(drafts)))
    for part in parts:
        if os.path.lexists(part) and not _is_part(part):
            raise WriteFailed(f"cannot write {path}: {part} is in the way, and is not dcrawl's")
    with replacing(path) as index:
        index.write(_HEAD % b"sitemapindex")
        for part in parts:
            location = _location(f"{origin}/{quote(os.fsencode(part.name))}")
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


def _is_listed(page: Page) -> bool:
    if page.status != 200 or page.error or page.checked_as or page.redirect_to or is_noindex(page):
        return False
    if page.request_hash:  # search engines send no POST
        return False
    canonical = (page.audit and page.audit.canonical) or page.url
    # A canonical URL on another origin is ignored: on a staging site, every page has one.
    if canonical != page.url and _origin(canonical) == _origin(page.url):
        return False
    return page.content_type in _PAGE_TYPES and len(in_ascii(page.url)) <= _LONGEST_URL


def _entry(page: Page) -> bytes:
    return f"<url>{_location(page.url)}{_last_modified(page.last_modified)}</url>\n".encode()


def _location(url: str) -> str:
    return f"<loc>{escape(in_ascii(url))}</loc>"


def _last_modified(header: str | None) -> str:
    try:
        time = parsedate_to_datetime(header or "")
        time = time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return ""
    return f"<lastmod>{time.isoformat()}</lastmod>"


def _origin(url: str) -> str:
    return "/".join(url.split("/", 3)[:3])
