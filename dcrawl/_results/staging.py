"""A result at an fsspec URL is worked on as a local copy, which is uploaded at the end.

The copy is in the user's cache folder, and stays there until the upload has succeeded. So
`--resume` finds it after a kill, and a store that is away loses nothing.
"""

import contextlib
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from pathlib import Path

import msgspec
from xxhash import xxh3_128_hexdigest

from dcrawl._model.errors import InvalidInput, hide_password
from dcrawl._results.files import lock, writing
from dcrawl._results.source import FileSource
from dcrawl._results.target import Folder, staging_folder
from dcrawl._storage import make_folder, open_folder, storage_errors, write_probe

_Listing = dict[str, tuple[int, int]]  # each file's size and time of change, by its relative path


class RemoteResult:
    """A file and those that are named after it, or with a slash at the URL's end a whole folder."""

    def __init__(self, url: str) -> None:
        parent, _, self._name = url.rpartition("/")
        self._shown = hide_password(url)
        with storage_errors(f"open {self._shown}"):
            if parent.endswith("/"):
                raise ValueError("it names no file")
            self._store, self._folder = open_folder(parent)

    def check_writable(self) -> None:
        with storage_errors(f"write {self._shown}"):
            write_probe(self._store, self._folder)

    def path_in(self, local: Path) -> Path:
        return local / self._name if self._name else Folder(local)

    def download(self, local: Path) -> None:
        with storage_errors(f"read {self._shown}"), contextlib.suppress(FileNotFoundError):
            self._store.invalidate_cache()
            for remote in self._store.find(self._folder, maxdepth=1 if self._name else None):
                name = remote.removeprefix(self._folder).lstrip("/")
                is_own = not self._name or f"{name}.".startswith(f"{self._name}.")
                if is_own and not name.endswith("/") and ".." not in Path(name).parts:
                    (local / name).parent.mkdir(parents=True, exist_ok=True)
                    self._store.get_file(remote, str(local / name))

    def upload(self, local: Path, before: _Listing) -> None:
        """Send what has changed. The files that describe a result follow those that hold it."""
        now = _list(local)
        with storage_errors(f"write {self._shown}, which is kept in {local.parent}"):
            for name in sorted(now, key=lambda name: ".dcrawl" in name):
                if now[name] != before.get(name):
                    remote = f"{self._folder}/{name}"
                    make_folder(self._store, remote.rpartition("/")[0])
                    self._store.put_file(str(local / name), remote)
            for name in before.keys() - now.keys():
                with contextlib.suppress(FileNotFoundError):
                    self._store.rm_file(f"{self._folder}/{name}")


class RemoteSource(FileSource):
    """A result file at a URL, read from a copy that lasts as long as this object."""

    def __init__(self, url: str) -> None:
        remote = RemoteResult(url.rstrip("/"))
        local = Path(tempfile.mkdtemp(prefix="dcrawl-"))
        weakref.finalize(self, shutil.rmtree, local)
        remote.download(local)
        super().__init__(remote.path_in(local))
        if not self.path.is_file():
            raise InvalidInput(f"there is no file, nor a folder of parts, at {hide_password(url)}")


def folder_for(url: str) -> Path:
    """Return the local folder that stands for the URL's."""
    return staging_folder() / xxh3_128_hexdigest(url.encode()) / "files"


@contextlib.contextmanager
def staged(url: str) -> Iterator[Path]:
    """Yield the local path that stands for the URL. What the block writes there is uploaded."""
    remote, local = RemoteResult(url), folder_for(url)
    remote.check_writable()
    state = local.with_name("downloaded.json")
    with writing(f"{local.parent} (set XDG_CACHE_HOME to another folder)"):
        local.parent.mkdir(0o700, parents=True, exist_ok=True)  # the store may be private
        local.mkdir(exist_ok=True)
    with state.open("a+b") as state_file:
        lock(state_file.fileno(), hide_password(url))
        downloaded = msgspec.json.decode(state.read_bytes() or b"null", type=_Listing | None)
        if downloaded is None or downloaded == _list(local):  # no earlier run has left work here
            state_file.truncate(0)
            shutil.rmtree(local)
            local.mkdir()
            remote.download(local)
            state.write_bytes(msgspec.json.encode(downloaded := _list(local)))
        at_start, has_succeeded = _list(local), False
        try:
            yield remote.path_in(local)
            has_succeeded = True
        finally:
            if has_succeeded or _list(local) != at_start or at_start == downloaded:
                remote.upload(local, downloaded)
                shutil.rmtree(local.parent)


def _list(local: Path) -> _Listing:
    files = (path for path in local.rglob("*") if not path.name.startswith(".dcrawl-"))
    stats = {str(path.relative_to(local)): path.stat() for path in files if path.is_file()}
    return {name: (stat.st_size, stat.st_mtime_ns) for name, stat in stats.items()}
