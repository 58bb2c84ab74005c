"""Writes WARC files to a store that cannot append.

Each batch is stored as a small WARC file, a segment. A thread merges every 32 segments into one,
every 32 of those into one, and so on. So a killed worker leaves few files, and one that closes
leaves one for each gigabyte. Segments are removed only once the merged file is stored.
"""

import contextlib
import logging
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from fsspec import AbstractFileSystem
from fsspec.implementations.local import LocalFileSystem

from dcrawl._archive import records
from dcrawl._files import sync
from dcrawl._storage import is_object_store

_log = logging.getLogger("dcrawl")

MERGED_AT_ONCE = 32
_READ_BYTES = 16 * 2**20


@dataclass(frozen=True)
class _Segment:
    path: str
    start: int  # where its records begin, after the warcinfo
    size: int  # of its records
    merges: int = 0  # how often its records have been merged


class SegmentWriter:
    def __init__(self, store: AbstractFileSystem, folder: str, series: records.FileSeries) -> None:
        self._store = store
        self._folder = folder
        self._series = series
        self._merger = ThreadPoolExecutor(1, "dcrawl-merge")
        self._unmerged: list[_Segment] = []  # only the merger touches it

    def append(self, batch: bytes) -> None:
        name, warcinfo = self._series.next_file()
        path = f"{self._folder}/{name}"
        if is_object_store(self._store):
            self._store.pipe_file(path, warcinfo + batch)
        else:
            self._write_atomically(name, (warcinfo, batch))
        self._merger.submit(self._add_segment, _Segment(path, len(warcinfo), len(batch)))

    def close(self) -> None:
        self._merger.submit(self._roll_over)
        self._merger.shutdown()

    def _add_segment(self, segment: _Segment) -> None:
        unmerged = self._unmerged
        if sum(s.start + s.size for s in (*unmerged, segment)) > records.FILE_BYTES:
            self._roll_over()
        unmerged.append(segment)
        while (
            len(unmerged) >= MERGED_AT_ONCE
            and unmerged[-MERGED_AT_ONCE].merges == unmerged[-1].merges
        ):
            unmerged[-MERGED_AT_ONCE:] = self._merge(unmerged[-MERGED_AT_ONCE:])

    def _roll_over(self) -> None:
        if len(self._unmerged) > 1:
            self._merge(self._unmerged)
        self._unmerged.clear()

    def _merge(self, segments: list[_Segment]) -> list[_Segment]:
        """Merge the segments and return the result, or an empty list if that fails."""
        name, warcinfo = self._series.next_file()
        try:
            self._write_atomically(name, self._read(warcinfo, segments))
            self._store.rm([segment.path for segment in segments])
        except Exception as error:  # each store has errors of its own
            _log.warning("%d WARC files are whole, but not merged: %r", len(segments), error)
            return []
        size = sum(segment.size for segment in segments)
        return [_Segment(f"{self._folder}/{name}", len(warcinfo), size, segments[0].merges + 1)]

    def _read(self, warcinfo: bytes, segments: list[_Segment]) -> Iterator[bytes]:
        yield warcinfo
        for segment in segments:
            end = segment.start + segment.size
            for start in range(segment.start, end, _READ_BYTES):
                stop = min(start + _READ_BYTES, end)
                piece = self._store.cat_file(segment.path, start=start, end=stop)
                if len(piece) != stop - start:
                    raise OSError(f"{segment.path} is shorter than it was")
                yield piece

    def _write_atomically(self, name: str, pieces: Iterable[bytes]) -> None:
        """Write under a temporary name, and rename the file once it is complete."""
        store = self._store
        temporary = f"{self._folder}/.{name.removesuffix('.warc.gz')}.tmp"
        try:
            with store.open(temporary, "wb") as file:
                for piece in pieces:
                    file.write(piece)
            self._sync(temporary)
            store.mv(temporary, f"{self._folder}/{name}")
            self._sync(self._folder)
        except Exception:
            with contextlib.suppress(Exception):
                store.rm_file(temporary)
            raise

    def _sync(self, path: str) -> None:
        if isinstance(self._store, LocalFileSystem):
            sync(Path(path))
