"""`dcrawl export` to numbered parts."""

from dcrawl._cli.console import Exit, print_stderr
from dcrawl._cli.exporting import warn_of_drained
from dcrawl._cli.signals import Interruption
from dcrawl._cli.summary import exit_status
from dcrawl._model.errors import RedisUnavailable, hide_password
from dcrawl._parts_export import export_parts
from dcrawl._results.parts.target import PartsTarget
from dcrawl._results.source import Source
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
