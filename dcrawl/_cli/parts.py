"""Numbered parts as the output of `export` and of `crawl`."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from dcrawl._cli.console import Exit, print_stderr, show_as
from dcrawl._cli.exporting import warn_of_drained
from dcrawl._cli.signals import Interruption
from dcrawl._cli.summary import exit_status
from dcrawl._files import is_url
from dcrawl._model.errors import InvalidInput, RedisUnavailable, hide_password
from dcrawl._parts_export import export_parts
from dcrawl._results.metadata import ItemChoice
from dcrawl._results.parts.ledger import PartsLedger
from dcrawl._results.parts.store import PartStore
from dcrawl._results.parts.target import PartsTarget, is_part
from dcrawl._results.source import FileSource, Source
from dcrawl._results.target import is_result
from dcrawl._sources import CrawlSource
from dcrawl._words import counted


def write_parts(
    source: Source, target: PartsTarget, overwrite: bool, follow: bool, forget: bool
) -> Exit:
    crawl = source.crawl if isinstance(source, CrawlSource) else None
    interruption = Interruption(crawl.store.stop_retrying) if crawl and follow else None

    def is_stopped() -> bool:
        return bool(interruption and interruption.signal)

    try:
        rows, parts, metadata = export_parts(
            source, target, overwrite=overwrite, follow=follow, forget=forget, is_stopped=is_stopped
        )
    except RedisUnavailable:
        if is_stopped():
            return Exit.INTERRUPTED
        raise
    status = metadata.status if metadata and crawl else None
    remark = f"; the crawl is {status.state}" if status and status.state != "done" else ""
    held = f"{counted(rows, 'item' if target.items else 'record')} in {counted(parts, 'part')}"
    print_stderr(f"{hide_password(target.folder)}/ holds {held}{'' if is_stopped() else remark}.")
    warn_of_drained(metadata, None)
    if is_stopped():
        return Exit.INTERRUPTED
    return exit_status(status) if follow and status else Exit.OK


def records_file_of(output: str) -> str:
    """Return where a crawl into parts keeps its records. Readers of the parts do not look there."""
    folder = PartsTarget.of(output, None, None, None).folder
    return f"{folder if is_url(folder) else Path(folder)}/_crawl/pages.jsonl.gz".removeprefix("./")


@contextlib.contextmanager
def exported_at_end(
    path: Path, output: str, rows: int | None, items: bool | None, overwrite: bool | None
) -> Iterator[None]:
    """Make the parts from the result that the block leaves at the path.

    A crawl that goes on keeps its kind and size of parts, unless `items` or `rows` say otherwise.
    """
    target = PartsTarget.of(output, rows, None, ItemChoice() if items else None)
    store = PartStore(target.folder)
    with store.errors("write"):
        ledger = PartsLedger.read(store)
        has_parts = ledger or any(is_part(target.pattern, name) for name in store.names_in())
        if (has_parts and not is_result(path)) or (ledger and ledger.contents.crawl_id):
            raise InvalidInput(f"{store.name} holds other parts: give another folder")
        path.parent.mkdir(parents=True, exist_ok=True)
    if ledger and not overwrite:
        sizes = ledger.contents.rows.values()
        usual_rows = max(sizes) if len(sizes) > 1 else target.rows
        target = target._replace(
            rows=rows or usual_rows, items=target.items or ledger.contents.items
        )
    show_as(records_file_of(hide_password(output)), hide_password(output))
    try:
        yield
    finally:
        with contextlib.suppress(OSError):  # it is not empty
            path.parent.rmdir()
    if path.exists():
        write_parts(FileSource(path), target, overwrite=True, follow=False, forget=False)
