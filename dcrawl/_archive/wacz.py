"""Packs a crawl's WARC files as WACZ 1.1.1: a ZIP file with their index and a list of pages."""

import contextlib
import gzip
import hashlib
import json
import time
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

from dcrawl._archive.catalog import Catalog, WarcFile
from dcrawl._model.errors import DcrawlError, InvalidInput
from dcrawl._results.files import is_stream, replacing, writing
from dcrawl._results.source import Source
from dcrawl._storage import storage_errors
from dcrawl._version import __version__

_LINES_PER_BLOCK = 1000  # a reader fetches and unpacks one block of the index for a look-up
_READ_BYTES = 2**20
_ZIP64_FROM = 2**31
_TRIES = 5  # workers merge their files for a while after a crawl's end


def write_wacz(source: Source, path: Path, location: str | None = None) -> int:
    """Pack the source's archive, or its copy at `location`, and return the number of pages."""
    if is_stream(path):
        raise InvalidInput(f"cannot write {path}: a pipe or a device takes JSON Lines only")
    metadata = source.metadata()
    location = location or (metadata.options.get("warc") if metadata else None)
    if not location:
        is_unarchived = metadata and "warc" not in metadata.secrets
        raise InvalidInput(
            f"{source.name} was crawled without --warc, so it has no archive to pack"
            if is_unarchived
            else f"{source.name} does not say where its archive is: name the folder with --warc"
        )
    title = metadata.seeds[0] if metadata and len(metadata.seeds) == 1 else source.name
    with contextlib.closing(Catalog(location)) as catalog:
        # Records come first: each is stored only once its response is in the folder.
        catalog.add_records(page for batch in source.batches(content=False) for page in batch)
        tries_left = _TRIES
        while True:
            try:
                catalog.find_files(metadata.crawl_ids if metadata else ())
                with writing(path), replacing(path) as file, ZipFile(file, "w") as zip_file:
                    _Package(zip_file).fill(catalog, title)
                return sum(1 for _ in catalog.pages())
            except DcrawlError as error:
                tries_left -= 1
                if not (tries_left and isinstance(error.__cause__, FileNotFoundError)):
                    raise


class _Package:
    def __init__(self, zip_file: ZipFile) -> None:
        self._zip = zip_file
        self._resources: list[dict[str, object]] = []

    def fill(self, catalog: Catalog, title: str) -> None:
        for file in catalog.files:
            self._add(f"archive/{file.name}", _read(catalog, file), file.size)
        self._add_index(catalog.index_lines())
        self._add("pages/pages.jsonl", map(_json_line, _page_list(catalog)))
        description = {
            "profile": "data-package",
            "wacz_version": "1.1.1",
            "title": title,
            "software": f"dcrawl {__version__}",
            "created": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}",
            "resources": self._resources,
        }
        digest = self._add("datapackage.json", [json.dumps(description, indent=2).encode()])
        signed = {"path": "datapackage.json", "hash": digest}
        self._add("datapackage-digest.json", [_json_line(signed)])

    def _add_index(self, lines: Iterator[str]) -> None:
        """Add the index in compressed blocks, and a table of where each block begins."""
        table = [b"!meta 0 " + _json_line({"format": "cdxj-gzip-1.0", "filename": "index.cdx.gz"})]

        def blocks() -> Iterator[bytes]:
            offset = 0
            while some := list(islice(lines, _LINES_PER_BLOCK)):
                block = gzip.compress("".join(some).encode(), mtime=0)
                digest = f"sha256:{hashlib.sha256(block).hexdigest()}"
                place = {"offset": offset, "length": len(block), "digest": digest}
                key, timestamp, _ = some[0].split(" ", 2)
                table.append(f"{key} {timestamp} ".encode() + _json_line(place))
                offset += len(block)
                yield block

        self._add("indexes/index.cdx.gz", blocks())
        self._add("indexes/index.idx", table)

    def _add(self, path: str, pieces: Iterable[bytes], size: int = 0) -> str:
        """Write a member, and return its hash."""
        member, sha256 = ZipInfo(path, time.localtime()[:6]), hashlib.sha256()
        # Readers seek within the gzip files, so those must be stored as they are.
        member.compress_type = ZIP_STORED if path.endswith(".gz") else ZIP_DEFLATED
        member.external_attr, member.file_size = 0o100644 << 16, size
        # ReplayWeb.page misreads a ZIP64 header that was not needed. An index of unknown size can
        # need one only after WARC files that are larger still.
        with self._zip.open(member, "w", force_zip64=self._zip.start_dir > _ZIP64_FROM) as file:
            for piece in pieces:
                file.write(piece)
                sha256.update(piece)
        name, digest = path.rpartition("/")[2].lower(), f"sha256:{sha256.hexdigest()}"
        self._resources.append(
            {"name": name, "path": path, "type": "file", "hash": digest, "bytes": member.file_size}
        )
        return digest


def _read(catalog: Catalog, file: WarcFile) -> Iterator[bytes]:
    with storage_errors(f"read {file.name}"), catalog.open(file) as stream:
        for start in range(0, file.size, _READ_BYTES):
            yield stream.read(min(_READ_BYTES, file.size - start))


def _page_list(catalog: Catalog) -> Iterator[dict[str, str]]:
    yield {"format": "json-pages-1.0", "id": "pages", "title": "All Pages"}
    for record_id, url, title, date in catalog.pages():
        uuid = record_id.strip("<>").rpartition(":")[2]
        yield {"id": uuid, "url": url, "ts": f"{date[:23]}Z", "title": title or url}


def _json_line(value: object) -> bytes:
    return json.dumps(value).encode() + b"\n"
