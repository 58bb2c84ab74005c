"""Whether a stored result has work left for `--resume` or `retry`."""

from dataclasses import replace

from dcrawl._model.errors import InvalidOption
from dcrawl._model.outcomes import has_failed, is_sitemap_gap
from dcrawl._model.status import Status
from dcrawl._results.metadata import ItemChoice, Metadata
from dcrawl._results.target import ITEM_FORMATS, Target


def is_over(status: Status | None) -> bool:
    """Whether `--resume` would find nothing to do."""
    return status is not None and (status.state == "done" or status.reason == "no_seed_fetched")


def has_failures(status: Status) -> bool:
    """Whether `retry` would find something to try again."""
    return (
        any(map(has_failed, [*status.errors, *status.unhandled, *status.checks]))
        or any(map(is_sitemap_gap, status.sitemaps))
        or "failed_request" in status.cut
        or "robots_unavailable" in status.skipped
        or status.jobs_failed + status.jobs_waiting > 0
    )


def is_kept_only_for_retry(target: Target) -> bool:
    """Whether the working file is of a finished crawl, and has been converted to the target."""
    if not target.is_converted or not target.working_file.exists():
        return False
    working, converted = Metadata.read(target.working_file), Metadata.read(target.described)
    if not (working and working.status and converted and converted.status == working.status):
        return False
    return working.is_scratch and is_over(working.status) and has_failures(working.status)


def as_first_written(target: Target) -> Target:
    """Return the target of the run that is to be continued, which may have asked for items."""
    if target.format not in ITEM_FORMATS:
        return target
    results = target.path, replace(target, items=ItemChoice()).working_file
    described = [path for path in results if Metadata.path_for(path).exists()]
    latest = max(described, key=lambda path: Metadata.path_for(path).stat().st_mtime, default=None)
    if not (first_run := latest and Metadata.read(latest)):
        return target
    if target.items and not first_run.items:
        remedy = "go on without it, and then run `dcrawl export --items`"
        raise InvalidOption("items", f"contradicts the first run, which wrote records: {remedy}")
    return replace(target, items=first_run.items)
