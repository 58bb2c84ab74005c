"""`dcrawl export`."""

import contextlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from dcrawl._cli.console import Exit, tell
from dcrawl._cli.output import Output, open_output, refuse_to_overwrite
from dcrawl._cli.summary import counted, exit_status
from dcrawl._coordinator import Coordinator, Crawl
from dcrawl._errors import InvalidInput, hide_password
from dcrawl._page import Page
from dcrawl._results.companion import Companion
from dcrawl._results.files import (
    check_format,
    holds_something,
    is_stream,
    open_to_append,
    replacing,
)
from dcrawl._results.jsonl import read_batches
from dcrawl._status import Status

_PAGES_PER_WRITE = 500


def export_source(
    source: str, path: Path | None, redis_url: str, *, follow: bool, overwrite: bool
) -> Exit:
    file = Path(source)
    if file.is_file() or is_stream(file):
        if follow:
            raise InvalidInput("--follow needs a crawl's name, not a file")
        _export_file(file, path, overwrite)
        return Exit.OK
    if "/" in source or source.endswith(".jsonl"):
        raise InvalidInput(f"there is no file {hide_password(source)}")

    crawl = Coordinator(redis_url).get(source)
    if follow:
        return _follow(crawl, path, overwrite)
    status = crawl.status()  # first, since the records may lag behind a later one
    _spare_other_results(path, status, overwrite)
    with _whole_or_not_at_all(path) as output:
        count = _write_all(crawl._batches(follow=False), output)
    if output.path:
        _companion(crawl).with_status(status).write(output.path)
    _tell_count(count, path, "" if status.has_ended else f"; the crawl is still {status.state}")
    return Exit.OK


def _export_file(source: Path, path: Path | None, overwrite: bool) -> None:
    companion = Companion.read(source)
    _spare_other_results(path, companion.status if companion else None, overwrite)
    with _whole_or_not_at_all(path) as output:
        count = _write_all(read_batches(source, _PAGES_PER_WRITE), output)
    if output.path and companion:
        companion.write(output.path)
    elif output.path:
        Companion.path_for(output.path).unlink(missing_ok=True)
    _tell_count(count, path)


def _follow(crawl: Crawl, path: Path | None, overwrite: bool) -> Exit:
    status = crawl.status()
    _spare_other_results(path, status, overwrite)
    with open_output(path) as output:
        companion = _companion(crawl)
        output.empty()
        output.describe(companion.with_status(status))
        count = _write_all(crawl._batches(follow=True), output)
        status = crawl.status()
        output.describe(companion.with_status(status))
    _tell_count(count, path, "" if status.state == "done" else f"; the crawl is {status.state}")
    return exit_status(status)


def _spare_other_results(path: Path | None, source: Status | None, overwrite: bool) -> None:
    """An earlier export of the same crawl may be brought up to date without asking."""
    if path is None or overwrite or not holds_something(path):
        return
    earlier = Companion.read(path)
    if not (source and earlier and earlier.status and earlier.status.id == source.id):
        refuse_to_overwrite(path, "add --overwrite to replace it")


def _write_all(batches: Iterable[list[Page]], output: Output) -> int:
    count = 0
    for batch in batches:
        output.write(batch)
        count += len(batch)
    return count


def _companion(crawl: Crawl) -> Companion:
    return Companion.of(crawl._seeds(), crawl._entry.options())


@contextlib.contextmanager
def _whole_or_not_at_all(path: Path | None) -> Iterator[Output]:
    if path is None or is_stream(path):
        with open_output(path) as output:
            yield output
        return
    check_format(path)
    lock = open_to_append(path) if path.is_file() else contextlib.nullcontext()
    with lock, replacing(path) as file:
        yield Output(file, path)


def _tell_count(count: int, path: Path | None, remark: str = "") -> None:
    if path or remark:
        tell(f"Wrote {counted(count, 'record')}{f' to {path}' if path else ''}{remark}.")
