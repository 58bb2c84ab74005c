"""A record a line: JSON Lines, plain or gzipped, and lists of URLs."""

import contextlib
import gzip
from collections.abc import Callable, Iterator
from pathlib import Path

from dcrawl._results.files import replacing
from dcrawl._results.formats.records import Records, in_ascii
from dcrawl._results.jsonl import to_lines


def write_jsonl(records: Records, path: Path) -> int:
    with replacing(path) as file:
        return _write_lines(records, file.write)


def write_gzip(records: Records, path: Path) -> int:
    with replacing_gzipped(path) as file:
        return _write_lines(records, file.write)


@contextlib.contextmanager
def replacing_gzipped(path: Path) -> Iterator[gzip.GzipFile]:
    # With no name and no time in the header, the same records give the same bytes.
    with replacing(path) as file, gzip.GzipFile("", "wb", 6, file, mtime=0) as packed:
        yield packed


def write_urls(records: Records, path: Path) -> int:
    count = 0
    with replacing(path) as file:
        for page in records.pages(content=False):
            if not (page.checked_as or page.request_hash):  # a URL alone cannot stand for a POST
                file.write(f"{in_ascii(page.url)}\n".encode())
                count += 1
    return count


def _write_lines(records: Records, write: Callable[[bytes], object]) -> int:
    count = 0
    for batch in records.batches(True):
        write(to_lines(batch))
        count += len(batch)
    return count
