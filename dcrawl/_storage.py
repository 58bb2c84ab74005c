"""Opens a folder that a user names by its path or by an fsspec URL."""

import contextlib
import glob
import secrets
from collections.abc import Iterator
from pathlib import Path

import fsspec
from fsspec import AbstractFileSystem
from fsspec.implementations.local import LocalFileSystem

from dcrawl._files import is_url, sync
from dcrawl._model.errors import DcrawlError
from dcrawl._words import needs_extra

_S3 = ("s3", "s3a")
_OBJECT_STORES = {"s3", "gs", "abfs"}  # on these an object appears whole or not at all


def open_folder(location: str) -> tuple[AbstractFileSystem, str]:
    """Return the store, and the folder's path in it. The folder need not exist."""
    if not is_url(location):
        return LocalFileSystem(), str(Path(location).expanduser().absolute())
    protocol = location.partition("://")[0]
    _check_protocol(protocol, location)
    store, folder = fsspec.url_to_fs(location, **_settings_for(protocol))
    if glob.has_magic(folder):
        raise ValueError("fsspec would take its *, ? or [ for a pattern")
    return store, folder.rstrip("/") or "/"


def make_folder(store: AbstractFileSystem, folder: str) -> None:
    if isinstance(store, LocalFileSystem):
        _make_on_disk(Path(folder))
    elif not is_object_store(store):  # there it would create a bucket from a misspelt name
        store.makedirs(folder, exist_ok=True)


def write_probe(store: AbstractFileSystem, folder: str) -> None:
    """Create the folder if needed, and write and remove a test file."""
    make_folder(store, folder)
    probe = f"{folder}/{probe_name()}"
    store.pipe_file(probe, b"dcrawl")
    store.rm_file(probe)


def probe_name() -> str:
    return f".dcrawl-{secrets.token_hex(8)}.tmp"


def is_object_store(store: AbstractFileSystem) -> bool:
    names = [store.protocol] if isinstance(store.protocol, str) else store.protocol
    return not _OBJECT_STORES.isdisjoint(names)


@contextlib.contextmanager
def storage_errors(action: str) -> Iterator[None]:
    """Turn any error into a DcrawlError. Each store has its own, and not all are OSErrors."""
    try:
        yield
    except DcrawlError:
        raise
    except Exception as error:
        cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
        raise DcrawlError(f"cannot {action}: {' '.join(cause.split())}") from error


def _check_protocol(protocol: str, location: str) -> None:
    if "::" in location:
        raise ValueError("URLs chained with :: are not supported")
    if protocol in ("http", "https"):
        raise ValueError("it is a web address, not a folder or a store such as s3://")
    try:
        fsspec.get_filesystem_class(protocol)
    except ImportError as error:
        advice = needs_extra("S3", "s3", "s3fs")
        raise ValueError(advice if protocol in _S3 else error) from error
    except ValueError as error:
        raise ValueError(f"fsspec knows no protocol {protocol}://") from error


def _settings_for(protocol: str) -> dict[str, object]:
    """Limit S3's retries. By default botocore takes 15 seconds to report a refused connection."""
    if protocol not in _S3:
        return {}
    users = fsspec.config.conf.get(protocol, {}).get("config_kwargs", {})
    return {"config_kwargs": {"retries": {"total_max_attempts": 2}, **users}}


def _make_on_disk(folder: Path) -> None:
    """Create the folder, and sync the parents so that it survives a crash."""
    missing = [path for path in (folder, *folder.parents) if not path.exists()]
    if not missing and not folder.is_dir():
        raise ValueError("it is a file, not a folder")
    folder.mkdir(parents=True, exist_ok=True)
    for path in missing:
        sync(path.parent)
