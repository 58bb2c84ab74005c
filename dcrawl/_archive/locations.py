"""Opens the location that `--warc` names: a folder, or an fsspec URL."""

import contextlib
from pathlib import Path

from fsspec.implementations.local import LocalFileSystem

from dcrawl._archive.local_writer import LocalWriter
from dcrawl._archive.records import FileSeries
from dcrawl._archive.segment_writer import SegmentWriter
from dcrawl._model.errors import hide_password
from dcrawl._storage import make_folder, open_folder, probe_name, storage_errors, write_probe

Writer = LocalWriter | SegmentWriter


def check_writable(location: str) -> None:
    """Create the folder if needed and write a test file. Raises DcrawlError if that fails."""
    with archive_errors(location):
        write_probe(*open_folder(location))


def open_writer(location: str, series: FileSeries) -> Writer:
    store, folder = open_folder(location)
    make_folder(store, folder)
    if isinstance(store, LocalFileSystem) and _has_hard_links(Path(folder)):
        return LocalWriter(Path(folder), series)
    return SegmentWriter(store, folder, series)


def archive_errors(location: str) -> contextlib.AbstractContextManager[None]:
    return storage_errors(f"archive to {hide_password(location)}")


def _has_hard_links(folder: Path) -> bool:
    probe, link = folder / probe_name(), folder / probe_name()
    probe.touch()
    try:
        link.hardlink_to(probe)
    except OSError:
        return False
    finally:
        probe.unlink()
    link.unlink()
    return True
