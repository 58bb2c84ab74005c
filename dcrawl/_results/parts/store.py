"""The files of a folder of parts. Each write is whole and durable by the time that it returns."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from fsspec.implementations.local import LocalFileSystem

from dcrawl._files import is_url, sync
from dcrawl._model.errors import hide_password
from dcrawl._results.files import draft_for, replacing
from dcrawl._storage import make_folder, open_folder, storage_errors


class PartStore:
    """Names are relative to the folder. Use it inside `errors`."""

    def __init__(self, location: str) -> None:
        self.name = hide_password(location) if is_url(location) else location
        with self.errors("open"):
            self._files, self._root = open_folder(location)
        self._is_local = isinstance(self._files, LocalFileSystem)
        self.address = self._root if self._is_local else self.name  # valid from any directory

    def errors(self, verb: str) -> contextlib.AbstractContextManager[None]:
        return storage_errors(f"{verb} {self.name}")

    def read(self, name: str) -> bytes | None:
        try:
            return bytes(self._files.cat_file(self._path(name)))
        except (FileNotFoundError, NotADirectoryError):
            return None

    def names_in(self, folder: str = "") -> list[str]:
        self._files.invalidate_cache()
        try:
            paths = self._files.ls(self._path(folder), detail=False)
        except FileNotFoundError:
            return []
        return [path.rstrip("/").rpartition("/")[2] for path in paths]

    def write(self, name: str, data: bytes) -> None:
        path = self._prepared(name)
        if self._is_local:
            with replacing(Path(path)) as file:
                file.write(data)
        else:
            self._files.pipe_file(path, data)

    def create(self, name: str, data: bytes) -> bool:
        """Write a new file. Of several processes that try, this returns True for one."""
        path = self._prepared(name)
        try:
            if self._is_local:
                _create_on_disk(Path(path), data)
            else:
                self._files.pipe_file(path, data, mode="create")
        except FileExistsError:
            return self.read(name) == data  # the store's client may have sent it twice
        return True

    def move(self, name: str, new_name: str) -> None:
        """Rename the file, unless it is gone."""
        with contextlib.suppress(FileNotFoundError):
            if self._is_local:
                Path(self._path(name)).replace(self._path(new_name))
                sync(Path(self._root))
            else:
                self._files.invalidate_cache()
                self._files.mv(self._path(name), self._path(new_name))

    def remove(self, name: str, recursive: bool = False) -> None:
        with contextlib.suppress(FileNotFoundError):
            self._files.invalidate_cache()
            self._files.rm(self._path(name), recursive=recursive)

    @contextlib.contextmanager
    def writing(self, name: str) -> Iterator[Path]:
        """Yield a local path at which to write the file."""
        if self._is_local:
            yield Path(self._prepared(name))
            return
        with tempfile.TemporaryDirectory(prefix="dcrawl-") as scratch:
            yield (local := Path(scratch, "part"))
            self._files.put_file(str(local), self._prepared(name))

    @contextlib.contextmanager
    def reading(self, *names: str) -> Iterator[Path | None]:
        """Yield a local path with the first of these files that exists, or None."""
        self._files.invalidate_cache()
        path = next(filter(self._files.exists, map(self._path, names)), None)
        if path is None or self._is_local:
            yield Path(path) if path else None
            return
        with tempfile.TemporaryDirectory(prefix="dcrawl-") as scratch:
            self._files.get_file(path, str(local := Path(scratch, "part")))
            yield local

    @property
    def scratch(self) -> str | None:
        """A local folder with room for a part, if there is a better one than the system's."""
        return self._root if self._is_local else None

    def _path(self, name: str) -> str:
        return f"{self._root}/{name}".rstrip("/")

    def _prepared(self, name: str) -> str:
        path = self._path(name)
        make_folder(self._files, path.rpartition("/")[0])
        return path


def _create_on_disk(path: Path, data: bytes) -> None:
    with draft_for(path) as draft:
        draft.write_bytes(data)
        sync(draft)
        try:
            os.link(draft, path)
        except OSError:  # it exists, or the file system has no hard links
            if path.exists():
                raise FileExistsError from None
            draft.replace(path)
    sync(path.parent)
