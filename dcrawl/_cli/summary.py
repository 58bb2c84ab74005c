"""A status in plain words: was the site crawled completely, and if not, why."""

import shlex
from collections.abc import Iterator, Sequence

from dcrawl._cli.console import Exit
from dcrawl._model.gaps import conclusion, particulars
from dcrawl._model.outcomes import RAISE, RETRY, is_broken, skip_reason_of
from dcrawl._model.status import Status, count_matching
from dcrawl._words import counted, duration, listed

_MAX_SITES = 5
_HELD_BACK = "The folder is not up to date: it kept files whose pages may only be out of reach."


def exit_status(status: Status, strict: bool = False, is_held_back: bool = False) -> Exit:
    if status.state != "done":
        return Exit.FAILED
    is_whole = status.is_complete and not (status.jobs_waiting or is_held_back)
    return Exit.FINDINGS if strict and not is_whole else Exit.OK


def summary(
    status: Status,
    source: str | None,
    is_held_back: bool = False,
    *,
    is_file: bool = False,
    is_final: bool = False,
    flags: Sequence[str] = (),
) -> list[str]:
    """Return the lines that `crawl` and `wait` print at the end.

    `source` is the crawl's name or file for `dcrawl retry`, if anything of it is kept, and
    `flags` are what that command needs beside it. A file that `is_final` cannot be read back.
    `is_held_back` says that a folder kept files, since their pages look like an outage.
    """
    crawled = status.finished - sum(status.checks.values())
    lines = [f"Crawled {counted(crawled, 'URL')} in {duration(status.elapsed - status.idle)}"]
    lines[0] += f": {answers}." if (answers := _answers(status)) else "."
    if status.items:
        lines.append(f"Scraped {counted(status.items, 'item')}.")
    bounds = [
        f"{count:,} {reason.words}"
        for code, count in status.skipped.items()
        if (reason := skip_reason_of(code)).effect == "bound" and code != "follow_scope"
    ]
    if bounds:
        lines.append(f"Links not followed: {', '.join(bounds)}.")
    lines += _lost_follows(status)
    if status.sitemaps:
        lines.append(f"Sitemaps: {listed(status.sitemaps)}.")
    if status.checks:
        lines.append(f"Checked: {listed(status.checks)}.")
    if unread := status.unread_documents:
        documents = counted(unread, "document")
        lines.append(f"Left {documents} unread: --documents reads PDF, Markdown and plain text.")
    if missed := status.selector_missed:
        pages = counted(missed, "page")
        lines.append(f"--content-selector matched nothing on {pages}, so dcrawl chose the content.")
    if status.harmless_misses:
        lines.append(
            f"{counted(status.harmless_misses, 'page')} went without a style sheet, a long poll or"
            " a request that is refused on purpose: see `missing_resources`."
        )
    if status.not_modified:
        lines.append(f"Not modified since the earlier result: {status.not_modified:,}.")
    lines += particulars(status, _MAX_SITES)
    arguments = shlex.join([source or "", *flags])
    retry = f"run `dcrawl retry {arguments}`" if source else "crawl it again"
    lines.append(_HELD_BACK if is_held_back and status.is_complete else conclusion(status))
    if source and is_file:
        lines = [line.replace("retry FILE`", f"retry {arguments}`") for line in lines]
    command = f"crawl --resume -o {arguments}" if is_file else f"adjust {arguments}"
    raise_it = f"give a higher one to `dcrawl {command}`"
    if is_final or not source:
        raise_it = "crawl again with a higher one"
    return [line.replace(RETRY, retry).replace(RAISE, raise_it) for line in lines]


def _lost_follows(status: Status) -> Iterator[str]:
    if strays := status.skipped.get("follow_scope"):
        yield f"{counted(strays, 'Follow')} left the scope, such as {status.stray_follow}"
    if status.late_follows:
        yield (
            f"{counted(status.late_follows, 'Follow')} came too late, for a URL that was already"
            f" fetched without its meta or handler, such as {status.late_follow}"
        )


def slowdowns(status: Status) -> Iterator[str]:
    if status.held_for:
        yield f"waiting {duration(status.held_for)} for a Retry-After"
    if status.away_sites:
        yield f"waiting for {counted(status.away_sites, 'site')} to come back"
    if status.slowed_sites:
        yield f"{counted(status.slowed_sites, 'site')} slowed after errors"


def _answers(status: Status) -> str:
    statuses, handled = status.unhandled, status.handled
    broken = {code: count for code, count in statuses.items() if is_broken(code)}
    moved = count_matching(statuses, lambda code: code.startswith("3"))
    fine = sum(statuses.values()) - sum(broken.values()) - moved
    parts = [
        fine and f"{fine:,} OK",
        moved and counted(moved, "redirect"),
        handled and f"{sum(handled.values()):,} handled by the spider ({listed(handled)})",
        broken and f"{sum(broken.values()):,} broken ({listed(broken)})",
        status.errors and f"{sum(status.errors.values()):,} failed ({listed(status.errors)})",
    ]
    return ", ".join(str(part) for part in parts if part)
