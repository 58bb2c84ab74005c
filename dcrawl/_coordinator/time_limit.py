"""Warnings that --max-time runs on while a crawl is paused."""

from dcrawl._model.status import Status
from dcrawl._words import counted, duration


def pause_warning(status: Status) -> str | None:
    if not status.time_left:
        return resume_warning(status)
    return (
        f"--max-time runs on during a pause, and is over in {duration(status.time_left)}."
        f" {_remedy(status)}"
    )


def resume_warning(status: Status) -> str | None:
    if status.state != "paused" or status.time_left != 0 or not status.queued:
        return None
    return (
        f"--max-time is over, so resuming ends the crawl and drops {counted(status.queued, 'URL')}"
        f" from its queue. {_remedy(status)}"
    )


def _remedy(status: Status) -> str:
    command = f"dcrawl resume {status.name} --extend"
    return f"To get the paused time back, resume with more time: `{command}`."
