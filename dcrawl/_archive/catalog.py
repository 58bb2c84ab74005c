"""Finds one crawl's WARC files in a folder, and lists their responses in a temporary database."""

import json
import re
import sqlite3
from collections.abc import Collection, Iterable, Iterator
from typing import BinaryIO, NamedTuple

from dcrawl._archive.captures import captures_in, crawl_id_in
from dcrawl._archive.records import series_of
from dcrawl._model.errors import DcrawlError, hide_password
from dcrawl._model.outcomes import is_ok
from dcrawl._model.page import Page
from dcrawl._storage import open_folder, storage_errors
from dcrawl._web.mime import PAGE_TYPES
from dcrawl._words import counted

_TABLES = """
    CREATE TABLE records (id TEXT, url TEXT, title TEXT, is_page INTEGER);
    CREATE TABLE captures (id, url, key, date, is_failure, fields, series);
    CREATE INDEX captures_by_id ON captures (id);
    CREATE INDEX captures_by_key ON captures (key, is_failure, url);
"""
# A replay should not show a failed try where another has worked. An interrupted merge leaves the
# same record in two files.
_WORTH_REPLAYING = """
    SELECT key, date, fields FROM captures AS one
    WHERE NOT (is_failure AND EXISTS (
        SELECT 1 FROM captures WHERE key = one.key AND is_failure = 0 AND url = one.url))
    GROUP BY id ORDER BY key, date
"""


class WarcFile(NamedTuple):
    name: str
    size: int  # when the folder was listed


class Catalog:
    def __init__(self, location: str) -> None:
        self.files: list[WarcFile] = []
        self._shown = hide_password(location)
        with storage_errors(f"read the archive in {self._shown}"):
            self._store, self._folder = open_folder(location)
        self._db = sqlite3.connect("")  # on disk, and deleted when it is closed
        self._db.executescript(_TABLES)

    def close(self) -> None:
        self._db.close()

    def add_records(self, pages: Iterable[Page]) -> None:
        rows = ((p.warc_id, p.url, p.title, _is_page(p)) for p in pages if p.warc_id)
        self._db.executemany("INSERT INTO records VALUES (?, ?, ?, ?)", rows)

    def find_files(self, crawl_ids: Collection[str]) -> None:
        """Read the files of these crawls, and raise unless they have every record's response.

        Where ids cannot tell, a worker's files are the crawl's if one of them has such a response.
        """
        self._db.execute("DELETE FROM captures")
        candidates, own = [], set()
        for file in self._list():
            with storage_errors(f"read {self._shown}/{file.name}"), self.open(file) as stream:
                crawl_id = crawl_id_in(stream, file.size)
                if crawl_id in crawl_ids:
                    own.add(series_of(file.name))
                elif crawl_id and crawl_ids:
                    continue
                stream.seek(0)
                self._add_captures(file, stream)
                candidates.append(file)
        used = self._db.execute("SELECT DISTINCT series FROM records JOIN captures USING (id)")
        own.update(series for (series,) in used)
        self.files = [file for file in candidates if series_of(file.name) in own]
        self._db.execute(
            "DELETE FROM captures WHERE series NOT IN (SELECT value FROM json_each(?))",
            (json.dumps(list(own)),),
        )
        self._require_all_records()

    def open(self, file: WarcFile) -> BinaryIO:
        stream: BinaryIO = self._store.open(f"{self._folder}/{file.name}", "rb")
        return stream

    def index_lines(self) -> Iterator[str]:
        """Yield the lines of a CDXJ index, in order."""
        for key, date, fields in self._db.execute(_WORTH_REPLAYING):
            yield f"{key} {re.sub('[^0-9]', '', date)[:17]} {fields}\n"

    def pages(self) -> Iterator[tuple[str, str, str | None, str]]:
        """Yield the `warc_id`, URL, title and date of each page, in the order of the records."""
        yield from self._db.execute(
            "SELECT id, url, title, (SELECT date FROM captures WHERE id = records.id)"
            " FROM records WHERE is_page ORDER BY rowid"
        )

    def _list(self) -> list[WarcFile]:
        with storage_errors(f"read the archive in {self._shown}"):
            self._store.invalidate_cache()
            entries = self._store.ls(self._folder, detail=True)
        files = (WarcFile(entry["name"].rpartition("/")[2], entry["size"]) for entry in entries)
        return sorted(file for file in files if series_of(file.name))

    def _add_captures(self, file: WarcFile, stream: BinaryIO) -> None:
        rows = (
            (*capture[:-1], json.dumps(capture.fields), series_of(file.name))
            for capture in captures_in(stream, *file)
        )
        self._db.executemany("INSERT INTO captures VALUES (?, ?, ?, ?, ?, ?, ?)", rows)

    def _require_all_records(self) -> None:
        count, example = self._db.execute(
            "SELECT count(*), min(url) FROM records WHERE id NOT IN (SELECT id FROM captures)"
        ).fetchone()
        if count:
            raise DcrawlError(
                f"{self._shown} lacks the responses of {counted(count, 'record')}, such as"
                f" {example}: put the crawl's WARC files back, or name their folder with --warc"
            )
        if not self.files:
            raise DcrawlError(f"{self._shown} has no WARC file of this crawl")


def _is_page(page: Page) -> bool:
    is_shown = page.content_type in PAGE_TYPES or bool(page.encoding or page.title)
    return is_ok(page) and is_shown and not (page.checked_as or page.request_hash)
