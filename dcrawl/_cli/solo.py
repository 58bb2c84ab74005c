"""`dcrawl crawl`: coordinator, worker and writer in one command."""

import contextlib
import os
import shlex
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from dcrawl._cli.console import Exit, print_stderr
from dcrawl._cli.output import Output, open_output, refuse_to_overwrite, unpack_to_resume
from dcrawl._cli.progress import Progress
from dcrawl._cli.resuming import resumed_options, with_time_left
from dcrawl._cli.summary import exit_status, summary
from dcrawl._cli.workers import make_workers, stop_on_signals
from dcrawl._coordinator import control
from dcrawl._coordinator.client import Client
from dcrawl._coordinator.crawl import CrawlClient
from dcrawl._coordinator.reader import Drain
from dcrawl._coordinator.seeding import parse_seeds
from dcrawl._frontier.servers import in_process_redis, private_redis
from dcrawl._frontier.store import RedisLike
from dcrawl._model.declaration import flag_of
from dcrawl._model.errors import (
    DcrawlError,
    InvalidInput,
    InvalidOption,
    RedisUnavailable,
    UnknownCrawl,
    hide_password,
)
from dcrawl._model.options import Options
from dcrawl._model.status import Status
from dcrawl._results import folder
from dcrawl._results.files import WriteFailed, holds_something
from dcrawl._results.jsonl import mend_last_line, read_pages
from dcrawl._results.metadata import Metadata
from dcrawl._results.target import Format, Target
from dcrawl._resume import Restorer
from dcrawl._solo import (
    check_capabilities,
    default_slots,
    read_while_working,
    running_handlers,
    working_in_background,
)

_GRACE = 2.0  # seconds for open requests after Ctrl-C
_CHECKPOINT = 1.0  # seconds between two saves of the time spent, for --max-time after --resume


@dataclass
class _Plan:
    """What to crawl, and what an earlier run has done of it."""

    seeds: list[str]
    options: Options
    restorer: Restorer | None = None
    recorded: set[str] = field(default_factory=set)
    earlier: Status | None = None
    earlier_was_scratch: bool = False

    @property
    def seconds_spent(self) -> float:
        return self.earlier.elapsed if self.earlier else 0.0

    def over_all_runs(self, status: Status) -> Status:
        return replace(status, elapsed=status.elapsed + self.seconds_spent)


@dataclass
class SoloRun:
    path: Path | None
    redis_url: str | None = None
    name: str | None = None
    processes: int = 1
    slots: int | None = None
    as_table: bool = False
    strict: bool = False
    prune: bool = False

    def __post_init__(self) -> None:
        self._target = Target.of(self.path, self.prune) if self.path else None

    def crawl(
        self,
        urls: Sequence[str],
        given: Mapping[str, Any],
        *,
        overwrite: bool = False,
        resume: bool = False,
    ) -> Exit:
        plan = _Plan(
            parse_seeds(urls, are_typed=True) if urls or not resume else [], Options.parse(given)
        )
        self._check_arguments(plan.options, overwrite, resume)
        if resume and self._target and (over := _already_over(self._target, plan, given)):
            print_stderr(*summary(over, str(self._target)))
            return exit_status(over, self.strict)
        with open_output(self._target, self.as_table) as output, self._server() as server:
            if resume:
                plan = _resumed(plan, given, output)
            if self._target and self._target.format is Format.FOLDER:
                folder.require_content(self._target.path, plan.options.content)
            check_capabilities(plan.options)
            submitted = self._submit(Client(server), plan)
            try:
                # A handler that cannot be imported raises here, before the output is emptied.
                with running_handlers(submitted, locally=self.redis_url is None):
                    if not plan.restorer:
                        output.empty()
                    return self._run(server, submitted, plan, output, overwrite)
            finally:
                if self.redis_url and not self.name:
                    submitted.store.stop_retrying()
                    with contextlib.suppress(DcrawlError):
                        control.delete(submitted, keep_jobs=True)

    def _server(self) -> contextlib.AbstractContextManager[RedisLike]:
        if self.redis_url is None and self.processes > 1:
            return private_redis()
        return contextlib.nullcontext(self.redis_url or in_process_redis())

    def _check_arguments(self, options: Options, overwrite: bool, resume: bool) -> None:
        if resume and overwrite:
            raise InvalidInput("give --resume or --overwrite, not both")
        if resume and self.path is None:
            raise InvalidInput("--resume needs the file of the first run: give it with -o")
        if self.name and not self.redis_url:
            raise InvalidInput("--name needs a Redis to keep the crawl in: give one with --redis")
        for path in (self._target.working_file, self._target.path) if self._target else ():
            if options.since and os.path.realpath(options.since) == os.path.realpath(path):
                raise InvalidOption("since", f"reads {path}, so -o must name another file")
            if not resume and not overwrite:
                refuse_to_overwrite(path, "add --resume to continue it, or --overwrite")

    def _submit(self, client: Client, plan: _Plan) -> CrawlClient:
        if plan.earlier and (plan.earlier_was_scratch or plan.earlier.name == self.name):
            # A run that was killed leaves its crawl in Redis, where workers would do it again.
            with contextlib.suppress(UnknownCrawl):
                left_behind = client.get(plan.earlier.name)
                if left_behind.entry.id == plan.earlier.id:
                    control.delete(left_behind)
        options = with_time_left(plan.options, plan.seconds_spent)
        return client.submit(plan.seeds, options, self.name, plan.restorer)

    def _run(
        self,
        server: RedisLike,
        submitted: CrawlClient,
        plan: _Plan,
        output: Output,
        overwrite: bool,
    ) -> Exit:
        output.write_metadata(self._metadata(plan, submitted.status()))
        slots = self.slots or default_slots(plan.options)
        workers = make_workers(server, self.processes, slots=slots, crawls=[submitted.name])
        interruption = stop_on_signals(workers, _GRACE, then=submitted.store.stop_retrying)
        drain = Drain(output.sync, eager=self.name is None)
        next_checkpoint = time.monotonic() + _CHECKPOINT
        try:
            with working_in_background(workers) as work, Progress() as progress:
                for batch in read_while_working(submitted, work, drain):
                    output.write([page for page in batch if page.url not in plan.recorded])
                    if interruption.signal is None:
                        progress.poll(submitted.status)
                    if plan.options.max_time and time.monotonic() >= next_checkpoint:
                        output.write_metadata(self._metadata(plan, submitted.status()))
                        next_checkpoint = time.monotonic() + _CHECKPOINT
            status = self._finish(submitted, plan, output, overwrite)
        except (WriteFailed, RedisUnavailable) as error:
            if output.path is None:
                raise
            print_stderr(f"dcrawl: {error}. To go on: {self._resume_command(plan)}")
            return Exit.INTERRUPTED if interruption.signal else Exit.FAILED

        print_stderr(*summary(status, str(self._target) if output.path else self.name))
        if interruption.signal is None or status.has_ended:
            return exit_status(status, self.strict)
        if output.path:
            print_stderr(f"To go on: {self._resume_command(plan)}")
        return Exit.INTERRUPTED

    def _metadata(self, plan: _Plan, status: Status) -> Metadata:
        metadata = Metadata.of(plan.seeds, plan.options, plan.over_all_runs(status))
        metadata.is_scratch = self.name is None
        return metadata.lacking_content(plan.earlier.drained if plan.earlier else 0)

    def _finish(
        self, submitted: CrawlClient, plan: _Plan, output: Output, overwrite: bool
    ) -> Status:
        status, sites = submitted.status(), submitted.sites()
        if output.path:
            metadata = self._metadata(plan, status)
            metadata.sites, metadata.site_info = sites, submitted.site_info()
            output.finish(
                metadata,
                overwrite=overwrite,
                is_over=_is_over(status),
                has_drained=bool(self.name and status.drained),
            )
        return plan.over_all_runs(status)

    def _resume_command(self, plan: _Plan) -> str:
        words = ["dcrawl", "crawl", "-o", str(self._target), "--resume"]
        is_in_environment = self.redis_url == os.environ.get("DCRAWL_REDIS_URL")
        settings = {
            "redis": self.redis_url and not is_in_environment and hide_password(self.redis_url),
            "name": self.name,
            "processes": self.processes if self.processes > 1 else None,
            "slots": self.slots,
        }
        for name, value in (settings | dict.fromkeys(plan.options.secrets(), "...")).items():
            words += [flag_of(name), str(value)] if value else []
        return shlex.join(words)


def _is_over(status: Status) -> bool:
    """Whether `--resume` would find nothing to do."""
    return status.state == "done" or status.reason == "no_seed_fetched"


def _already_over(target: Target, fresh: _Plan, given: Mapping[str, Any]) -> Status | None:
    """Return how the first run ended, if it is over and its working file has been removed."""
    unpack_to_resume(target)
    if target.working_file.exists():
        return None
    if not holds_something(target.path) and (fresh.seeds or target.format is not Format.FOLDER):
        return None  # a first run, or the next update of a folder
    first_run = Metadata.read(target.described)
    if not (first_run and first_run.status and _is_over(first_run.status)):
        raise InvalidInput(f"cannot resume {target}: {target.working_file} is missing")
    resumed_options(first_run, fresh.seeds, given)
    return first_run.status


def _resumed(fresh: _Plan, given: Mapping[str, Any], output: Output) -> _Plan:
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
    options = resumed_options(first_run, fresh.seeds, given)
    recorded = {page.url for page in read_pages(path)}
    mend_last_line(output.file, path)
    restorer = Restorer(path)
    return _Plan(
        first_run.seeds, options, restorer, recorded, first_run.status, first_run.is_scratch
    )
