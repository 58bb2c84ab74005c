"""Whether a stored result has work left for `--resume` or `retry`."""

from dcrawl._model.outcomes import has_failed, is_sitemap_gap
from dcrawl._model.status import Status
from dcrawl._results.metadata import Metadata
from dcrawl._results.target import Format, Target


def is_over(status: Status | None) -> bool:
    """Whether `--resume` would find nothing to do."""
    return status is not None and (status.state == "done" or status.reason == "no_seed_fetched")


def has_failures(status: Status) -> bool:
    """Whether `retry` would find something to try again."""
    return (
        any(map(has_failed, [*status.errors, *status.statuses, *status.checks]))
        or any(map(is_sitemap_gap, status.sitemaps))
        or "robots_unavailable" in status.skipped
        or status.jobs_failed + status.jobs_waiting > 0
    )


def is_kept_only_for_retry(target: Target) -> bool:
    """Whether the working file is of a finished crawl, and has been converted to the target."""
    if target.format is Format.JSONL or not target.working_file.exists():
        return False
    working, converted = Metadata.read(target.working_file), Metadata.read(target.described)
    if not (working and working.status and converted and converted.status == working.status):
        return False
    return working.is_scratch and is_over(working.status) and has_failures(working.status)
