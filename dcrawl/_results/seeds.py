"""The table of `export --seeds`: each row of a crawl's input, with what became of its site."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from operator import attrgetter
from typing import BinaryIO, NamedTuple, cast

from msgspec import convert
from msgspec.structs import replace

from dcrawl._model.errors import InvalidInput
from dcrawl._model.options import Options
from dcrawl._model.page import Meta
from dcrawl._model.seed_row import SeedRow, rows_of, unpack_rows
from dcrawl._model.status import SiteStatus, Verdict
from dcrawl._results.files import replacing, writing
from dcrawl._results.formats import spreadsheet
from dcrawl._results.formats.columns import TableColumn, meta_columns, site_columns
from dcrawl._results.formats.lines import replacing_gzipped
from dcrawl._results.jsonl import json_lines
from dcrawl._results.metadata import Metadata
from dcrawl._results.target import ITEM_FORMATS, Format, Target
from dcrawl._web.scope import site_of_host
from dcrawl._web.sessions import tidier_for
from dcrawl._web.urls import hostname_of

_ROWS_PER_BATCH = 1000
_REFUSED = cast(Verdict, "refused")  # only a row can have it, and no site
_NOT_SEEDED = SiteStatus(
    site="", verdict="unfinished", detail="its submit or add has not reached this row"
)


class _JoinedRow(NamedTuple):
    line: int | None
    input: str
    url: str | None
    meta: Meta | None
    status: SiteStatus


class SeedTable:
    """Needs only a result's metadata, and none of its records."""

    def __init__(self, metadata: Metadata) -> None:
        self._metadata = metadata
        self._sites = {site.site: site for site in metadata.sites}
        self._columns = _columns(metadata.options.get("keep", ()))
        self._tidy = tidier_for(convert(metadata.options, Options))
        self.count = 0  # of the rows that have been written

    def write(self, target: Target) -> None:
        if target.format not in ITEM_FORMATS:
            offered = ", ".join(format.value for format in ITEM_FORMATS)
            raise InvalidInput(f"cannot write {target}: the formats for --seeds are {offered}")
        with target.prepared(), writing(target):
            self._write(target)

    def write_lines(self, file: BinaryIO) -> None:
        for batch in self._batches():
            file.write(json_lines([{c.name: c.read(row) for c in self._columns} for row in batch]))

    def _write(self, target: Target) -> None:
        columns, rows = self._columns, chain.from_iterable(self._batches())
        if target.format is Format.CSV:
            spreadsheet.write_table(columns, rows, target.path)
        elif target.format is Format.XLSX:
            from dcrawl._results.formats import workbook  # XlsxWriter is an extra

            workbook.write_table("seeds", columns, rows, target.path)
        elif target.format is Format.SQLITE:
            from dcrawl._results.formats import sqlite

            with sqlite.new_database(target.path) as database:
                sqlite.Table(database, "seeds", columns).insert(rows)
        elif target.format is Format.PARQUET:
            from dcrawl._results.formats import parquet  # pyarrow is an extra, and slow to load

            typed = [(column, parquet.TYPES[column.kind]) for column in columns]
            parquet.write_table(typed, self._batches(), target.path)
        else:
            open_lines = replacing_gzipped if target.format is Format.GZIP else replacing
            with open_lines(target.path) as file:
                self.write_lines(cast(BinaryIO, file))

    def _batches(self) -> Iterator[list[_JoinedRow]]:
        metadata = self._metadata
        # dcrawl 0.1.0 stored only the seeds.
        rows = unpack_rows(metadata.rows) if metadata.rows else rows_of(metadata.seeds)
        joined = (_JoinedRow(r.line, r.input, r.seed, r.meta, self._status_of(r)) for r in rows)
        while batch := list(islice(joined, _ROWS_PER_BATCH)):
            self.count += len(batch)
            yield batch

    def _status_of(self, row: SeedRow) -> SiteStatus:
        if row.seed is None:
            return SiteStatus(site="", verdict=_REFUSED, detail=row.problem)
        scope = self._metadata.options.get("scope", "host")
        site = site_of_host(hostname_of(row.seed), self._sites, scope)
        if site is None:
            return _NOT_SEEDED
        last = self._last_site(row.seed, site)
        status = replace(
            self._sites.get(last, _NOT_SEEDED), moved_to=None if last == site else last
        )
        if status.verdict == "moved":  # only other seeds of its host have
            status.verdict, status.detail = "unreachable", "this seed has led to no page"
        return status

    def _last_site(self, seed: str, site: str) -> str:
        """Return the site at which the seed's redirects end, under --follow-seed-redirects."""
        url, passed = self._tidy(seed), set()
        while (info := self._metadata.site_info.get(site)) and url not in passed:
            passed.add(url)
            if step := info.seed_redirects.get(url):
                url, site = step.target, step.site
        return site


def _columns(keep: Iterable[str]) -> list[TableColumn]:
    of_input = [
        TableColumn("line", "integer", attrgetter("line")),
        TableColumn("input", "text", attrgetter("input")),
        TableColumn("url", "text", attrgetter("url")),
    ]
    site, *of_site = (c._replace(read=attrgetter(f"status.{c.name}")) for c in site_columns())
    site = site._replace(read=lambda row: row.status.site or None)
    taken = {column.name for column in (*of_input, site, *of_site)}
    return [*meta_columns(keep, taken), *of_input, site, *of_site]
