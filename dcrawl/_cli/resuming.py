"""What `crawl --resume` and `retry FILE` take over from the run that wrote a result."""

import logging
import os
import shlex
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from dcrawl._cli.output import Output, unpack_to_go_on, unpack_to_resume
from dcrawl._coordinator.crawl import CrawlClient
from dcrawl._files import looks_like_path
from dcrawl._model.declaration import flag_of
from dcrawl._model.errors import InvalidInput, InvalidOption, RecordsForgotten
from dcrawl._model.options import Options, options_that
from dcrawl._model.page import key_of
from dcrawl._model.seed_row import SeedRow, rows_not_among, rows_of, unpack_rows
from dcrawl._model.status import Status, spider_name
from dcrawl._results.args_digest import has_same_args
from dcrawl._results.files import holds_something
from dcrawl._results.jsonl import mend_last_line
from dcrawl._results.metadata import Metadata
from dcrawl._results.source import FileSource
from dcrawl._results.target import PARTS_BOOKKEEPING, Format, Target
from dcrawl._results.work_left import is_over
from dcrawl._web.hash_routes import without_route

if TYPE_CHECKING:
    from dcrawl._resume.restorer import Restorer
    from dcrawl._spider import Spider

log = logging.getLogger("dcrawl")

_SINCE_IS_GONE = "%s, the first run's --since, is gone, so the rest is fetched anew"


@dataclass
class Plan:
    """What to crawl, and what an earlier run has done of it."""

    seeds: list[str]
    options: Options
    first_run: Metadata | None = None
    restorer: "Restorer | None" = None
    seconds_spent: float = 0.0
    has_site_cookies: bool = False
    overwrites: str | None = None  # these three as in `Metadata`
    has_changed_spider: bool = False
    has_added_seeds: bool = False
    is_over: bool = False  # the first run has left nothing to fetch
    rows: Sequence[SeedRow] = ()  # of the input
    adds: bool = False  # its seeds are meant to join the first run's, whatever those were

    def options_with_time_left(self) -> Options:
        if self.options.max_time is None:
            return self.options
        left = max(self.options.max_time - self.seconds_spent, 0.001)
        return replace(self.options, max_time=left)

    def adjust(self, before: Options, after: Options) -> bool:
        """Take up what `dcrawl adjust` has changed between the two. Return whether it has."""
        changes = {
            name: getattr(after, name)
            for name in options_that(lambda option: option.adjustable)
            if getattr(after, name) != getattr(before, name)
        }
        for name in changes.keys() & options_that(lambda option: option.raisable):
            limits = changes[name], getattr(self.options, name)  # --resume may have raised it more
            changes[name] = None if None in limits else max(limits)
        self.options = replace(self.options, **changes)
        return bool(changes)

    def check_since(self, find_crawl: Callable[[str], CrawlClient] | None) -> None:
        """Go on without the first run's --since if that is a crawl which is gone, or not whole."""
        try:
            if self.options.since and not looks_like_path(self.options.since):
                from dcrawl._coordinator.recrawl import SinceSource

                SinceSource(self.options, find_crawl)
        except (InvalidOption, RecordsForgotten):
            log.warning(_SINCE_IS_GONE, self.options.since)
            self.options = replace(self.options, since=None)

    def shorten_paths(self, output: Output, spider: "Spider | None") -> None:
        """Give the output's records the shorter paths that added seeds have opened."""
        if not (self.has_added_seeds and output.path):
            return
        from dcrawl._analysis.shortcuts import Shortcuts

        source, follows_links = FileSource(output.path), spider is None or spider.follow_links
        with closing(Shortcuts(follows_links, self.options.skip_duplicates)) as shortcuts:
            for batch in source.batches():
                shortcuts.add(batch)
            paths = {
                page.url: (page.depth, page.parent) for page in shortcuts.from_seeds(self.seeds)
            }
        for batch in source.batches() if paths else ():
            pages = [page for page in batch if key_of(page) in paths]
            for page in pages:
                page.depth, page.parent = paths[key_of(page)]
            output.replace(pages)
        output.merge_replacements()

    def over_all_runs(self, status: Status) -> Status:
        return replace(status, elapsed=status.elapsed + self.seconds_spent)


def already_over(target: Target, seeds: list[str], given: Mapping[str, Any]) -> Status | None:
    """Return how the first run ended, if it is over and its working file has been removed."""
    unpack_to_resume(target)
    if target.working_file.exists():
        return None
    if not holds_something(target.path) and (seeds or target.format is not Format.FOLDER):
        return None  # a first run, or the next update of a folder
    first_run = Metadata.read(target.described)
    if not (first_run and is_over(first_run.status)):
        raise InvalidInput(f"cannot resume {target}: {target.working_file} is missing")
    if _frees_urls(first_run, _options_after(first_run, seeds, given, retries=False)):
        unpack_to_go_on(target, "raise a limit of")
    elif not set(seeds).issubset(first_run.seeds):
        unpack_to_go_on(target, "add seeds to")
    else:
        return first_run.status
    return None


def _frees_urls(first_run: Metadata, options: Options) -> bool:
    """Whether these options raise a limit that has kept URLs out of the first run."""
    skipped = first_run.status.skipped if first_run.status else {}
    limits = skipped.keys() & options_that(lambda option: option.raisable)
    return any(getattr(options, name) != first_run.options.get(name) for name in limits)


def resumed(fresh: Plan, given: Mapping[str, Any], output: Output, retries: bool) -> Plan:
    """Return the plan that continues the output, and make that ready to be appended to."""
    path = output.path
    if path is None:
        raise InvalidInput("--resume needs a file, not a pipe or a device")
    first_run = Metadata.read(path)
    if first_run is None:
        if path.stat().st_size:
            raise InvalidInput(f"cannot resume {path}: {Metadata.path_for(path)} is missing")
        if not fresh.seeds:
            raise InvalidInput(f"there is nothing to resume in {path}, and no URL was given")
        return fresh
    options = _options_after(first_run, [] if fresh.adds else fresh.seeds, given, retries)
    rows = list(unpack_rows(first_run.rows)) or list(rows_of(first_run.seeds))
    if "keep" in given:
        _check_kept_columns(rows, fresh.rows)
    from dcrawl._resume.restorer import Restorer

    restorer = Restorer(path, first_run, retries=retries)
    restorer.index()  # before the file is changed, since this refuses one that is damaged
    mend_last_line(output.file, path)
    if output.merge_replacements(without=restorer.login_pages):
        restorer.index()
    if restorer.lacks_sites:
        for batch in FileSource(path).batches():
            output.replace(batch)
        output.merge_replacements()
    if first_run.started_in:
        sys.path.append(first_run.started_in)  # for the handlers' modules
    if options.since:
        folders = [first_run.started_in or ".", ".", str(path.parent)]
        options = replace(options, since=_find_earlier_result(options.since, folders, path))
    spent = first_run.status.elapsed if first_run.status and not retries else 0.0
    seeds = list(dict.fromkeys([*first_run.seeds, *fresh.seeds]))
    has_more_seeds = len(seeds) > len(first_run.seeds)
    goes_further = has_more_seeds or _frees_urls(first_run, options)
    if goes_further and is_over(first_run.status):
        restorer.reopen()
        spent = 0.0  # as in Redis, a crawl that is opened again has its --max-time anew
    plan = Plan(seeds, options, first_run, restorer, spent, first_run.has_site_cookies)
    plan.rows = rows + rows_not_among(rows, fresh.rows)
    plan.has_added_seeds = has_more_seeds or first_run.has_added_seeds
    plan.is_over = is_over(first_run.status) and not (retries or goes_further)
    restorer.needs_sitemaps |= goes_further
    is_same = first_run.spider == options.spider and has_same_args(first_run.args, options)
    plan.has_changed_spider = first_run.has_changed_spider or not is_same
    return plan


def _check_kept_columns(had: Sequence[SeedRow], given: Sequence[SeedRow]) -> None:
    """Refuse a list with other values, which the records so far would not have."""
    known = {(row.seed, str(row.meta)) for row in had}
    unchanged = {row.seed for row in given if (row.seed, str(row.meta)) in known}
    changed = {row.seed for row in had} - unchanged
    for row in given:
        if row.seed and row.seed in changed:
            raise InvalidInput(
                f"the first run kept other values for {row.seed}: to resume it, give no seeds"
            )


def _find_earlier_result(since: str, folders: list[str], result: Path) -> str | None:
    for folder in folders:
        path = Path(folder, Path(since).expanduser())
        if (path.is_file() or (path / PARTS_BOOKKEEPING).is_dir()) and not path.samefile(result):
            return str(path.absolute())
    if not looks_like_path(since):
        return since  # it may be a crawl's name: see `Plan.check_since`
    log.warning(_SINCE_IS_GONE, since)
    return None


def _options_after(
    first_run: Metadata, seeds: list[str], given: Mapping[str, Any], retries: bool
) -> Options:
    # dcrawl 0.1.0 stored its seeds without their routes.
    if seeds and {*seeds, *map(without_route, seeds)}.isdisjoint(first_run.seeds):
        raise InvalidInput(
            f"the first run had other seeds ({first_run.seeds[0]} first): to resume it, give none."
            " To add these, give them with the others, or use `dcrawl add`"
        )
    _check_spider(first_run, given, retries)
    before = Options.parse(first_run.options)
    options = Options.parse({**first_run.options, **given})
    if set(options.exclude) < set(before.exclude):  # the first command line, and `adjust` since
        log.info("keeping %s", _as_typed("exclude", before.exclude))
        options = replace(options, exclude=before.exclude)
    if before.since and options.since:
        had = Path(first_run.started_in or ".", Path(before.since).expanduser())
        if os.path.realpath(had) == os.path.realpath(Path(options.since).expanduser()):
            before = replace(before, since=options.since)
    options.require_no_lower_limit(before)
    free = *options_that(lambda o: o.may_change_on_resume or o.raisable), *first_run.secrets
    for name in given.keys() - {*free, "spider", "args"}:
        if (earlier := getattr(before, name)) != getattr(options, name):
            had_typed = _as_typed(name, earlier) or "none"
            raise InvalidOption(name, f"contradicts the first run, which had {had_typed}")
    for name in first_run.secrets:
        if name not in given:
            raise InvalidOption(name, "must be given again: secrets are not saved")
    return options


def _check_spider(first_run: Metadata, given: Mapping[str, Any], retries: bool) -> None:
    """Require the first run's spider and args. A retry may change the version and the values."""
    had, has = first_run.spider, given.get("spider")
    if had is None:
        for name in sorted(given.keys() & {"spider", "args"}):
            raise InvalidOption(name, "contradicts the first run, which had no spider")
        return
    give = f"give it with {first_run.spider_flags}"
    if has is None:
        raise InvalidInput(f"the first run had the spider {had}: {give}")
    if spider_name(has) != spider_name(had):
        raise InvalidInput(f"the first run had the spider {had}, not {has}: {give}")
    options = Options.parse({"spider": has, "args": given.get("args")})
    for name in first_run.args.names if first_run.args else ():
        if name not in options.args_by_name:
            raise InvalidOption("args", f"{name}=... must be given again: its value is not saved")
    changes = [f"the spider is {has}, and the first run had {had}"] if has != had else []
    if not has_same_args(first_run.args, options):
        changes.append("the values of --arg are not those of the first run")
    for change in changes:
        if not retries:
            raise InvalidInput(
                f"{change}: give what it had, or go on with this change by"
                f" `dcrawl retry RESULT {first_run.spider_flags}`"
            )
        log.warning("%s", change)


def _as_typed(name: str, value: object) -> str:
    if isinstance(value, bool):
        return flag_of(name) if value else ""
    values = value if isinstance(value, tuple) else () if value is None else (value,)
    return " ".join(f"{flag_of(name)} {shlex.quote(str(one))}" for one in values)
