"""Warnings that --max-time runs on during a pause, and that --expire waits for consumers."""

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


def expiry_warning(status: Status) -> str | None:
    if not status.kept_for:
        return None
    name = status.kept_for[0] if len(status.kept_for) == 1 else "NAME"
    return (
        "--expire is over, but the crawl stays until its consumers have all its records:"
        f" {', '.join(status.kept_for)}. To remove one that will not come back:"
        f" `dcrawl export {status.name} --remove-consumer {name}`."
    )


def _remedy(status: Status) -> str:
    command = f"dcrawl resume {status.name} --extend"
    return f"To get the paused time back, resume with more time: `{command}`."
