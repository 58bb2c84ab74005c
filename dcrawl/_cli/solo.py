"""`dcrawl crawl`: coordinator, worker and writer in one command."""

import contextlib
import shlex
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dcrawl._cli.console import Exit, tell
from dcrawl._cli.output import Output, WriteFailed, open_output, refuse_to_overwrite
from dcrawl._cli.progress import Progress
from dcrawl._cli.summary import exit_status, summary
from dcrawl._cli.workers import make_workers, stop_on_signals
from dcrawl._coordinator import Coordinator, Crawl
from dcrawl._coordinator.seeding import parse_seeds
from dcrawl._errors import DcrawlError, InvalidInput, RedisUnavailable, UnknownCrawl, hide_password
from dcrawl._frontier.servers import in_process_redis, private_redis
from dcrawl._frontier.store import RedisLike
from dcrawl._options import Options, flag_of
from dcrawl._results.companion import Companion
from dcrawl._results.jsonl import mend_last_line, read_pages
from dcrawl._resume import Restorer, resumed_options, with_time_left
from dcrawl._solo import batches_while_working, in_background, slots_for
from dcrawl._status import Status

_GRACE = 2.0  # seconds for open requests after Ctrl-C
_CHECKPOINT = 1.0  # seconds between two notes of the time spent, which --max-time needs


@dataclass
class _Plan:
    seeds: list[str]
    options: Options
    restorer: Restorer | None = None
    recorded: set[str] = field(default_factory=set)
    earlier: Status | None = None
    earlier_was_scratch: bool = False

    @property
    def seconds_spent(self) -> float:
        return self.earlier.elapsed if self.earlier else 0.0


@dataclass
class SoloRun:
    path: Path | None
    redis_url: str | None = None
    name: str | None = None
    processes: int = 1
    slots: int | None = None
    as_table: bool = False

    def crawl(
        self,
        urls: Sequence[str],
        given: Mapping[str, Any],
        *,
        overwrite: bool = False,
        resume: bool = False,
    ) -> Exit:
        plan = _Plan(parse_seeds(urls) if urls or not resume else [], Options.parse(given))
        self._check_call(overwrite, resume)
        with open_output(self.path, self.as_table) as output, self._server() as server:
            if resume:
                plan = _resumed(plan, given, output)
            submitted = self._submit(Coordinator(server), plan)
            try:
                if not plan.restorer:
                    output.empty()
                return self._run(server, submitted, plan, output)
            finally:
                if self.redis_url and not self.name:
                    submitted._store.lose_patience()
                    with contextlib.suppress(DcrawlError):
                        submitted.delete()

    def _server(self) -> contextlib.AbstractContextManager[RedisLike]:
        if self.redis_url is None and self.processes > 1:
            return private_redis()
        return contextlib.nullcontext(self.redis_url or in_process_redis())

    def _check_call(self, overwrite: bool, resume: bool) -> None:
        if resume and overwrite:
            raise InvalidInput("give --resume or --overwrite, not both")
        if resume and self.path is None:
            raise InvalidInput("--resume needs the file of the first run: give it with -o")
        if self.name and not self.redis_url:
            raise InvalidInput("--name needs a Redis to leave the crawl in: name one with --redis")
        if not resume and not overwrite:
            refuse_to_overwrite(self.path, "add --resume to continue it, or --overwrite")

    def _submit(self, coordinator: Coordinator, plan: _Plan) -> Crawl:
        if plan.earlier and (plan.earlier_was_scratch or plan.earlier.name == self.name):
            # A run that was killed leaves its crawl in Redis, where workers would do it again.
            with contextlib.suppress(UnknownCrawl):
                left_behind = coordinator.get(plan.earlier.name)
                if left_behind._entry.id == plan.earlier.id:
                    left_behind.delete()
        options = with_time_left(plan.options, plan.seconds_spent)
        return coordinator._submit(plan.seeds, self.name, options, plan.restorer)

    def _run(self, server: RedisLike, submitted: Crawl, plan: _Plan, output: Output) -> Exit:
        def checkpoint() -> Status:
            status = submitted.status()
            status.elapsed += plan.seconds_spent
            companion = Companion.of(plan.seeds, plan.options).with_status(status)
            companion.is_scratch = self.name is None
            output.describe(companion)
            return status

        checkpoint()
        slots = self.slots or slots_for(submitted)
        workers = make_workers(server, self.processes, slots=slots, crawls=[submitted.name])
        interruption = stop_on_signals(workers, _GRACE, then=submitted._store.lose_patience)
        next_checkpoint = time.monotonic() + _CHECKPOINT
        try:
            with in_background(workers) as work, Progress() as progress:
                for batch in batches_while_working(submitted, work):
                    output.write([page for page in batch if page.url not in plan.recorded])
                    progress.poll(submitted.status)
                    if plan.options.max_time and time.monotonic() >= next_checkpoint:
                        checkpoint()
                        next_checkpoint = time.monotonic() + _CHECKPOINT
            status = checkpoint()
        except (WriteFailed, RedisUnavailable) as error:
            if output.path is None:
                raise
            tell(f"dcrawl: {error}. To go on: {self._resume_command(plan)}")
            return Exit.INTERRUPTED if interruption.signal else Exit.FAILED

        tell(*summary(status))
        if interruption.signal is None or status.has_ended:
            return exit_status(status)
        if output.path:
            tell(f"To go on: {self._resume_command(plan)}")
        return Exit.INTERRUPTED

    def _resume_command(self, plan: _Plan) -> str:
        words = ["dcrawl", "crawl", "-o", str(self.path), "--resume"]
        settings = {
            "redis": self.redis_url and hide_password(self.redis_url),
            "name": self.name,
            "processes": self.processes if self.processes > 1 else None,
            "slots": self.slots,
        }
        for name, value in (settings | dict.fromkeys(plan.options.secrets(), "...")).items():
            words += [flag_of(name), str(value)] if value else []
        return shlex.join(words)


def _resumed(fresh: _Plan, given: Mapping[str, Any], output: Output) -> _Plan:
    path = output.path
    if path is None:
        raise InvalidInput("--resume needs a file, not a pipe or a device")
    first_run = Companion.read(path)
    if first_run is None:
        if path.stat().st_size:
            raise InvalidInput(f"cannot resume {path}: {Companion.path_for(path)} is missing")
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
