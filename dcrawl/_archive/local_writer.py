"""Writes a WARC file in a local folder, so that it only ever grows by whole batches.

A worker that is killed in mid-write would leave a broken file. So the file under the WARC's name is
never written to. Two hidden copies take turns: the one that is behind is appended to and synced,
and then a hard link to it is renamed over that name. Each byte is written twice, and in return a
killed worker leaves one complete file, with no record repeated.
"""

import contextlib
import os
from pathlib import Path

from dcrawl._archive import records
from dcrawl._files import sync


class LocalWriter:
    def __init__(self, folder: Path, series: records.FileSeries) -> None:
        self._folder = folder
        self._series = series
        self._file: _DoubleBufferedFile | None = None

    def append(self, batch: bytes) -> None:
        if self._file and self._file.size + len(batch) > records.FILE_BYTES:
            self.close()
        if self._file is None:
            name, warcinfo = self._series.next_file()
            self._file, batch = _DoubleBufferedFile(self._folder / name), warcinfo + batch
        try:
            self._file.append(batch)
        except OSError:
            self.close()  # a copy may be half written, so the next try starts a new file
            raise

    def close(self) -> None:
        if self._file:
            self._file.remove_copies()
        self._file = None


class _DoubleBufferedFile:
    def __init__(self, path: Path) -> None:
        self.size = 0
        self._path = path
        stem = path.name.removesuffix(".warc.gz")
        self._ahead, self._behind, self._link = (
            path.with_name(f".{stem}.{role}.tmp") for role in ("a", "b", "link")
        )
        self._last_batch = b""  # all that the copy behind is missing

    def append(self, batch: bytes) -> None:
        with self._behind.open("ab") as copy:
            if copy.tell() + len(self._last_batch) != self.size:
                raise OSError(f"{self._behind.name} was changed or removed while in use")
            copy.write(self._last_batch)
            copy.write(batch)
            copy.flush()
            os.fsync(copy.fileno())
        self._link.hardlink_to(self._behind)
        self._link.replace(self._path)
        sync(self._path.parent)
        self._ahead, self._behind = self._behind, self._ahead
        self._last_batch = batch
        self.size += len(batch)

    def remove_copies(self) -> None:
        for path in (self._ahead, self._behind, self._link):
            with contextlib.suppress(OSError):
                path.unlink()
