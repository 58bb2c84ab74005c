"""`dcrawl crawl`: coordinator, worker and writer in one command."""

import contextlib
import os
import shlex
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dcrawl._cli.checkpoints import Checkpoints
from dcrawl._cli.console import Exit, print_stderr
from dcrawl._cli.output import (
    Output,
    open_output,
    refuse_to_overwrite,
    unpack_to_go_on,
    unpack_to_resume,
)
from dcrawl._cli.params import with_spider_id
from dcrawl._cli.progress import Progress
from dcrawl._cli.reach import reach_of
from dcrawl._cli.resuming import Plan, already_over, resumed
from dcrawl._cli.seeds import warn_of_routes
from dcrawl._cli.summary import exit_status, summary
from dcrawl._cli.workers import make_workers, start_children_early, stop_on_signals
from dcrawl._coordinator import control
from dcrawl._coordinator.client import Client, read_cookies
from dcrawl._coordinator.crawl import CrawlClient
from dcrawl._coordinator.reader import Drain
from dcrawl._coordinator.seeding import Seeding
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
from dcrawl._model.seed_row import SeedRow, seeds_of
from dcrawl._model.status import Status
from dcrawl._results.args_digest import flags_for
from dcrawl._results.earlier import digest_to_overwrite, refuse_if_edited
from dcrawl._results.files import WriteFailed, is_stream
from dcrawl._results.jsonl import read_pages
from dcrawl._results.metadata import ItemChoice, Metadata
from dcrawl._results.target import Format, Target
from dcrawl._results.work_left import (
    as_first_written,
    has_failures,
    is_kept_only_for_retry,
    is_over,
)
from dcrawl._solo import (
    check_capabilities,
    default_slots,
    finish_jobs,
    read_while_working,
    running_handlers,
    working_in_background,
)
from dcrawl._web.scope import may_widen
from dcrawl._words import counted
from dcrawl._worker.pool import WorkerPool

if TYPE_CHECKING:
    from dcrawl._spider import Spider

_GRACE = 2.0  # seconds for open requests after Ctrl-C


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
    spider: str | None = None  # its file or module
    items: bool = False

    def __post_init__(self) -> None:
        self._items = ItemChoice() if self.items else None
        self._target = Target.of(self.path, self.prune, self._items) if self.path else None
        self._retries = False
        self._spider_flags: list[str] = []
        self._redis_ended: Future[None] = Future()  # only a private Redis is watched
        self._children = start_children_early(self.processes)

    def crawl(
        self,
        rows: Sequence[SeedRow],
        given: Mapping[str, Any],
        *,
        overwrite: bool = False,
        resume: bool = False,
    ) -> Exit:
        if not (rows or resume):
            raise InvalidInput("no URL to crawl was given")
        given = self._with_spider(given)
        if not resume:
            warn_of_routes(rows, given)
        implied = self._target.with_implied(given) if self._target else given
        plan = Plan(seeds_of(rows), Options.parse(implied), rows=rows)
        given = {name: implied[name] for name in given}  # a first run's options need no repeating
        self._check_arguments(plan.options, overwrite, resume)
        if resume and self._target:
            target = self._target = as_first_written(self._target)
            if rows and target.format is Format.FOLDER and is_kept_only_for_retry(target):
                resume = False  # the next update of the folder
            elif over := already_over(target, plan.seeds, given):
                return self._conclude(over)
            refuse_if_edited(target)
        elif overwrite and self._target:
            plan.overwrites = digest_to_overwrite(self._target)
        with open_output(self._target, self.as_table, self._items) as output:
            if resume:
                plan = resumed(plan, given, output, retries=False)
            return self._carry_out(plan, output, overwrite)

    def add(self, rows: Sequence[SeedRow], given: Mapping[str, Any]) -> Exit:
        """Crawl further seeds into the result, and finish its crawl if that was interrupted."""
        assert self._target
        target = self._target = as_first_written(self._target)
        refuse_if_edited(target)
        unpack_to_go_on(target, "add seeds to")
        with open_output(target) as output:
            fresh = Plan(seeds_of(rows), Options(), rows=rows, adds=True)
            plan = resumed(fresh, self._with_spider(given), output, retries=False)
            return self._carry_out(plan, output, overwrite=False)

    def kept_columns(self) -> Sequence[str]:
        """Return what --keep named in the run that wrote the result, if there was one."""
        paths = (self._target.working_file, self._target.described) if self._target else ()
        first_run = next(filter(None, map(Metadata.read, paths)), None)
        return list(first_run.options.get("keep", ())) if first_run else ()

    def retry(self, given: Mapping[str, Any]) -> Exit:
        """Try again what failed in the result, and finish its crawl if that was interrupted."""
        assert self._target
        given = self._with_spider(given)
        target = self._target = as_first_written(self._target)
        self._retries = True
        has_working_file = target.working_file.exists()
        path = target.working_file if has_working_file else target.described
        if (first_run := Metadata.read(path)) is None:
            raise InvalidInput(f"cannot retry {target}: {Metadata.path_for(path)} is missing")
        status = first_run.status
        if status and is_over(status) and not has_failures(status):
            print_stderr("No URL has failed.")
            return self._conclude(status) if self.strict else Exit.OK
        if not has_working_file and not target.is_read_back:
            raise InvalidInput(
                f"cannot retry {target}: it cannot be read back, and {target.working_file} is gone."
                " Crawl again with --overwrite, or, if the crawl is in Redis, retry it by its name"
            )
        refuse_if_edited(target)
        unpack_to_resume(target)
        with open_output(target) as output:
            plan = resumed(Plan([], Options()), given, output, retries=True)
            if plan.restorer and plan.restorer.to_retry:
                print_stderr(f"Queued {counted(len(plan.restorer.to_retry), 'URL')} again.")
            return self._carry_out(plan, output, overwrite=False)

    def _with_spider(self, given: Mapping[str, Any]) -> Mapping[str, Any]:
        """Load the spider, add its id to the options, and note how a later command gives it."""
        if self.spider:
            names = [arg.partition("=")[0] for arg in given.get("args", ())]
            self._spider_flags = ["--spider", self.spider, *flags_for(names)]
        return with_spider_id(given, self.spider)

    def _loaded_spider(self) -> "Spider | None":
        if not self.spider:
            return None
        from dcrawl._spider import load_spider

        return load_spider(self.spider)

    def _carry_out(self, plan: Plan, output: Output, overwrite: bool) -> Exit:
        if self._target and self._target.format is Format.FOLDER:
            from dcrawl._results import folder

            folder.require_content(self._target.path, plan.options.content)
        if self.items and not plan.options.spider:
            raise InvalidInput("--items needs --spider, whose handlers yield them")
        check_capabilities(plan.options)
        if plan.restorer and plan.has_added_seeds:  # a redirect that is a seed leads further
            plan.shorten_paths(output, self._loaded_spider())
            plan.restorer.index()
        with self._server() as server:
            client = Client(server)
            self._redis_ended.add_done_callback(lambda _: client.store.stop_retrying())
            submitted, seeding = self._submit(client, plan)
            try:
                # A handler that cannot be imported raises here, before the output is emptied.
                with running_handlers(submitted, locally=self.redis_url is None):
                    if not plan.restorer:
                        output.empty()
                    return self._run(server, submitted, seeding, plan, output, overwrite)
            finally:
                if self.redis_url and not self.name:
                    submitted.store.stop_retrying()
                    with contextlib.suppress(DcrawlError):
                        control.delete(submitted, keep_jobs=True)

    def _server(self) -> contextlib.AbstractContextManager[RedisLike]:
        if self.redis_url is None and self.processes > 1:
            return private_redis(self._redis_ended)
        return contextlib.nullcontext(self.redis_url or in_process_redis())

    def _check_arguments(self, options: Options, overwrite: bool, resume: bool) -> None:
        if resume and overwrite:
            raise InvalidInput("give --resume or --overwrite, not both")
        if resume and self.path is None:
            raise InvalidInput("--resume needs the file of the first run: give it with -o")
        if self.name and not self.redis_url:
            raise InvalidInput("--name needs a Redis to keep the crawl in: give one with --redis")
        if (target := self._target) is None:
            return
        for path in target.working_file, target.path:
            if options.since and os.path.realpath(options.since) == os.path.realpath(path):
                raise InvalidOption("since", f"reads {path}, so -o must name another file")
            if resume or overwrite or (path != target.path and is_kept_only_for_retry(target)):
                continue
            refuse_to_overwrite(path, "add --resume to continue it, or --overwrite")

    def _submit(self, client: Client, plan: Plan) -> tuple[CrawlClient, Seeding]:
        cookies = read_cookies(plan.options)
        if plan.first_run and plan.restorer:
            plan.restorer.forgets = not (self.redis_url or may_widen(plan.options))
            plan.restorer.spider = self._loaded_spider()
            plan.check_since(client.get if self.redis_url else None)
            self._take_over(client, plan, plan.first_run)
            if plan.has_site_cookies and not plan.is_over:
                from dcrawl._resume.cookies import renew_cookies

                pages = read_pages(plan.restorer.path)
                plan.restorer.cookies = renew_cookies(
                    client, plan.seeds, plan.options, cookies, pages, self.spider
                )
        options = plan.options_with_time_left()
        return client.start(
            plan.seeds,
            options,
            self.name,
            plan.restorer,
            rows=plan.rows,
            cookies=cookies,
            is_private=not self.redis_url,
            reach=reach_of(plan.seeds, options) if self.redis_url else None,
        )

    def _take_over(self, client: Client, plan: Plan, first_run: Metadata) -> None:
        """Delete the crawl that the first run left in Redis, where workers would do it again."""
        earlier = first_run.status
        if earlier and (first_run.is_scratch or earlier.name == self.name):
            with contextlib.suppress(UnknownCrawl):
                left_behind = client.get(earlier.name)
                if left_behind.entry.id == earlier.id:
                    plan.adjust(Options.parse(first_run.options), left_behind.options())
                    control.delete(left_behind)

    def _run(
        self,
        server: RedisLike,
        submitted: CrawlClient,
        seeding: Seeding,
        plan: Plan,
        output: Output,
        overwrite: bool,
    ) -> Exit:
        checkpoints = Checkpoints(
            submitted, plan, output, is_scratch=self.name is None, is_shared=bool(self.redis_url)
        )
        slots = self.slots or default_slots(plan.options)
        workers = make_workers(
            server,
            self.processes,
            started=self._children,
            slots=slots,
            crawls=[submitted.name],
            spider=self.spider,
            pool=plan.options.pool,
        )
        interruption = stop_on_signals(workers, _GRACE, then=submitted.store.stop_retrying)
        if isinstance(workers, WorkerPool):
            self._redis_ended.add_done_callback(lambda _: workers.kill())
        drain = Drain(output.sync, eager=self.name is None)
        restorer = plan.restorer
        try:
            with working_in_background(workers, seeding) as work, Progress() as progress:
                for batch in read_while_working(submitted, work, drain, forgets=not self.redis_url):
                    checkpoints.save_if_due(batch)
                    output.replace(restorer.replacing(batch) if restorer else [])
                    output.write(restorer.new(batch) if restorer else batch)
                    if interruption.signal is None:
                        progress.poll(submitted.status)
            is_continued = restorer or plan.has_added_seeds
            if is_continued and interruption.signal is None and submitted.status().state == "done":
                # A rule such as robots.txt has kept these out, and they are counted under it.
                output.merge_replacements(without=restorer.to_retry if restorer else ())
                plan.shorten_paths(output, self._loaded_spider())
                plan.has_added_seeds = False
            finish_jobs(submitted, not self.redis_url, lambda: bool(interruption.signal))
            status = self._finish(submitted, checkpoints, output, overwrite)
            # The result is safe by now, so a second Ctrl-C during this wait loses nothing.
            if status.jobs_waiting and not self.redis_url:
                jobs = counted(status.jobs_waiting, "handler job")
                print_stderr(f"Waiting for {jobs}. Press Ctrl-C to stop at once.")
                finish_jobs(submitted, locally=True, gives_up=lambda: False)
                status = self._finish(submitted, checkpoints, output, overwrite)
            print_stderr(*submitted.last_job_failure())
        except KeyboardInterrupt:
            if output.path:
                print_stderr(f"To go on: {self._resume_command(plan)}")
            raise
        except (WriteFailed, RedisUnavailable) as error:
            hint = f". To go on: {self._resume_command(plan)}" if output.path else ""
            if self._redis_ended.done():
                raise DcrawlError(f"the crawl's private Redis server has died{hint}") from None
            if output.path is None:
                raise
            print_stderr(f"dcrawl: {error}{hint}")
            return Exit.INTERRUPTED if interruption.signal else Exit.FAILED

        exit_code = self._conclude(plan.over_all_runs(status), output.is_held_back)
        if interruption.signal is None or status.has_ended:
            return exit_code
        if output.path:
            print_stderr(f"To go on: {self._resume_command(plan)}")
        return Exit.INTERRUPTED

    def _finish(
        self, submitted: CrawlClient, checkpoints: Checkpoints, output: Output, overwrite: bool
    ) -> Status:
        """Write the result as it stands, and return the status that it was written with."""
        status = submitted.status()
        if output.path is None:
            return status
        # `retry` needs the working file, unless it can read the result itself.
        is_readable = self._target is not None and self._target.is_read_back
        output.finish(
            checkpoints.last_metadata(status),
            overwrite=overwrite,
            is_over=is_over(status) and (is_readable or not has_failures(status)),
            has_drained=bool(self.name and status.drained),
        )
        return status

    def _conclude(self, status: Status, is_held_back: bool = False) -> Exit:
        has_file = self._target and not is_stream(self._target.path)
        source = str(self._target) if has_file else self.name
        flags = self._spider_flags if has_file else []
        is_final = bool(has_file and self._target and not self._target.can_go_on(bool(self.spider)))
        how = {"is_file": bool(has_file), "is_final": is_final}
        print_stderr(*summary(status, source, is_held_back, flags=flags, **how))
        return Exit.FAILED if status.jobs_failed else exit_status(status, self.strict, is_held_back)

    def _resume_command(self, plan: Plan) -> str:
        target = str(self._target)
        words = ["retry", target] if self._retries else ["crawl", "-o", target, "--resume"]
        words += [flag for flag, on in [("--prune", self.prune), ("--strict", self.strict)] if on]
        is_in_environment = self.redis_url == os.environ.get("DCRAWL_REDIS_URL")
        settings = {
            "redis": self.redis_url and not is_in_environment and hide_password(self.redis_url),
            "name": self.name,
            "processes": self.processes if self.processes > 1 else None,
            "slots": self.slots,
        }
        secrets = [name for name in plan.options.secrets() if name != "args"]
        for name, value in (settings | dict.fromkeys(secrets, "...")).items():
            words += [flag_of(name), str(value)] if value else []
        return shlex.join(["dcrawl", *words, *self._spider_flags])
