"""What can be done with a crawl as it stands, so that a display offers nothing that would fail."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from dcrawl._coordinator.time_limit import pause_warning, resume_warning
from dcrawl._frontier.entries import CrawlEntry
from dcrawl._model.errors import UnsupportedCrawl
from dcrawl._model.status import Status
from dcrawl._server.submitting import barring_seeds, local_in

ActionName = Literal[
    "pause",
    "resume",
    "extend",  # resume, and add the pause to --max-time
    "retry",
    "adjust",  # the pace and exclusions
    "add_seeds",
    "raise_limit",
    "run_again",
    "browse",  # its records, a slice at a time
    "export",  # a report, a download or "why"
    "cancel",
    "delete",
]


class Action(Struct):
    name: ActionName
    warning: str | None = None  # to be confirmed first


def possible_actions(status: Status, entry: CrawlEntry) -> list[Action]:
    actions = [*_changes_of_state(status, entry)]
    if not status.forgotten:
        actions.append(Action("browse"))
    if not status.forgotten or any(consumer.has_parts for consumer in entry.consumers().values()):
        actions.append(Action("export"))
    if status.has_ended:
        return [*actions, Action("delete", f"Delete {status.name} and all its records?")]
    return [*actions, Action("cancel", f"End {status.name} for good? Its records are kept.")]


def _changes_of_state(status: Status, entry: CrawlEntry) -> Iterator[Action]:
    if entry.state == "running":
        yield Action("pause", pause_warning(status))
    elif entry.state == "paused":
        yield Action("resume", resume_warning(status))
    try:
        options = entry.options()
    except UnsupportedCrawl:
        return
    if status.reason == "keys_lost":
        return
    if not local_in(options):
        yield Action("run_again")
    if entry.state == "paused" and options.max_time:
        yield Action("extend")
    if status.retryable or status.jobs_failed:
        yield Action("retry")
    if not entry.has_ended:
        yield Action("adjust")
    if entry.can_be_reopened:
        if not barring_seeds(options):
            yield Action("add_seeds", resume_warning(status))
        if options.max_pages is not None or options.max_depth is not None:
            yield Action("raise_limit", resume_warning(status))
