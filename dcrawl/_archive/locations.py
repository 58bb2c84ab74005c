"""Opens the location that `--warc` names: a folder, or an fsspec URL."""

import contextlib
import glob
import secrets
from collections.abc import Iterator
from pathlib import Path

import fsspec
from fsspec import AbstractFileSystem
from fsspec.implementations.local import LocalFileSystem

from dcrawl._archive.local_writer import LocalWriter
from dcrawl._archive.records import FileSeries
from dcrawl._archive.segment_writer import SegmentWriter, is_object_store
from dcrawl._files import sync
from dcrawl._model.errors import DcrawlError, hide_password

Writer = LocalWriter | SegmentWriter

_S3 = ("s3", "s3a")


def check_writable(location: str) -> None:
    """Create the folder if needed and write a test file. Raises DcrawlError if that fails."""
    with archive_errors(location):
        store, folder = _open(location)
        probe = f"{folder}/{_probe_name()}"
        store.pipe_file(probe, b"dcrawl")
        store.rm_file(probe)


def open_writer(location: str, series: FileSeries) -> Writer:
    store, folder = _open(location)
    if isinstance(store, LocalFileSystem) and _has_hard_links(Path(folder)):
        return LocalWriter(Path(folder), series)
    return SegmentWriter(store, folder, series)


@contextlib.contextmanager
def archive_errors(location: str) -> Iterator[None]:
    """Turn any error into a DcrawlError. Each store has its own, and not all are OSErrors."""
    try:
        yield
    except Exception as error:
        cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
        message = f"cannot archive to {hide_password(location)}: {' '.join(cause.split())}"
        raise DcrawlError(message) from error


def _open(location: str) -> tuple[AbstractFileSystem, str]:
    protocol, is_url, _ = location.partition("://")
    if is_url:
        _check_protocol(protocol, location)
        store, folder = fsspec.url_to_fs(location, **_settings_for(protocol))
        if glob.has_magic(folder):
            raise ValueError("fsspec would take its *, ? or [ for a pattern")
    else:
        store, folder = LocalFileSystem(), str(Path(location).expanduser().absolute())
    if isinstance(store, LocalFileSystem):
        _make_folder(Path(folder))
    elif not is_object_store(store):  # there it would create a bucket from a misspelt name
        store.makedirs(folder, exist_ok=True)
    return store, folder.rstrip("/") or "/"


def _check_protocol(protocol: str, location: str) -> None:
    if "::" in location:
        raise ValueError("URLs chained with :: are not supported")
    if protocol in ("http", "https"):
        raise ValueError("it is a web address, not a folder or a store such as s3://")
    try:
        fsspec.get_filesystem_class(protocol)
    except ImportError as error:
        advice = "s3fs is missing: pip install '.[s3]' in a clone of dcrawl"
        raise ValueError(advice if protocol in _S3 else error) from error
    except ValueError as error:
        raise ValueError(f"fsspec knows no protocol {protocol}://") from error


def _settings_for(protocol: str) -> dict[str, object]:
    """Limit S3's retries. By default botocore takes 15 seconds to report a refused connection."""
    if protocol not in _S3:
        return {}
    users = fsspec.config.conf.get(protocol, {}).get("config_kwargs", {})
    return {"config_kwargs": {"retries": {"total_max_attempts": 2}, **users}}


def _make_folder(folder: Path) -> None:
    """Create the folder, and sync the parents so that it survives a crash."""
    missing = [path for path in (folder, *folder.parents) if not path.exists()]
    if not missing and not folder.is_dir():
        raise ValueError("it is a file, not a folder")
    folder.mkdir(parents=True, exist_ok=True)
    for path in missing:
        sync(path.parent)


def _has_hard_links(folder: Path) -> bool:
    probe, link = folder / _probe_name(), folder / _probe_name()
    probe.touch()
    try:
        link.hardlink_to(probe)
    except OSError:
        return False
    finally:
        probe.unlink()
    link.unlink()
    return True


def _probe_name() -> str:
    return f".dcrawl-{secrets.token_hex(8)}.tmp"
