"""The `dcrawl` command, and those of its commands that start a crawl."""

import os
from pathlib import Path
from typing import Any

import click

from dcrawl._cli import config, control, params
from dcrawl._cli.add import add
from dcrawl._cli.console import Exit, print_stderr
from dcrawl._cli.diff import diff
from dcrawl._cli.export import export
from dcrawl._cli.get import get
from dcrawl._cli.process import Process
from dcrawl._cli.report import report
from dcrawl._cli.retry import retry
from dcrawl._cli.serve import serve
from dcrawl._cli.status import status
from dcrawl._cli.why import why
from dcrawl._cli.worker import worker
from dcrawl._model.errors import InvalidInput
from dcrawl._model.options import DEFAULT_SLOTS, Options
from dcrawl._version import __version__


class _InOrderOfUse(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(cls=_InOrderOfUse, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="dcrawl %(version)s")
def dcrawl() -> None:
    """Crawl sites on one machine (crawl), or on many that share a Redis (submit, worker)."""


@dcrawl.command(cls=params.InSections)
@click.argument("urls", metavar="URL...", nargs=-1)
@params.seed_lists
@params.url_column
@params.output_or_parts
@params.rows
@params.items
@params.overwrite
@params.prune
@click.option("--resume", is_flag=True, help="Continue the unfinished crawl in the -o FILE.")
@params.strict
@params.crawl_options
@params.processes
@params.slots(None, f"{DEFAULT_SLOTS}, or the concurrency if that is more")
@params.optional_redis
@click.option("--name", metavar="NAME", help="Keep the crawl in Redis under this name.")
@click.pass_obj
def crawl(
    process: Process,
    /,
    urls: tuple[str, ...],
    seed_lists: tuple[str, ...],
    url_column: str | None,
    output: Path | str | None,
    rows: int | None,
    items: bool,
    overwrite: bool,
    prune: bool,
    resume: bool,
    strict: bool,
    processes: int,
    slots: int | None,
    redis_url: str | None,
    name: str | None,
    spider: str | None,
    **options: Any,
) -> Exit:
    """Crawl sites on this machine. Needs no Redis server."""
    from dcrawl._cli.seeds import gather_rows
    from dcrawl._cli.solo import SoloRun

    process.may_run_handlers = bool(options["on_page"] or options["on_done"] or spider or resume)
    params.check_is_parts(output, "--rows", rows)
    if isinstance(output, str):  # the parts take the items from the records
        if items and not spider:
            raise InvalidInput("--items needs --spider, whose handlers yield them")
        output, items = params.result_of_crawl(click.get_current_context(), output), False
    run = SoloRun(
        output,
        redis_url,
        name,
        processes,
        slots,
        strict=strict,
        prune=prune,
        spider=spider,
        items=items,
    )
    usual_keep = run.kept_columns() if resume else ()
    seeds = gather_rows(urls, seed_lists, url_column, options["keep"], usual_keep)
    return run.crawl(seeds, params.only_given(options), overwrite=overwrite, resume=resume)


@dcrawl.command()
@params.output
@params.overwrite
@params.prune
def demo(output: Path | None, overwrite: bool, prune: bool) -> Exit:
    """Crawl a small built-in site, with no network."""
    from dcrawl._cli.solo import SoloRun
    from dcrawl._demo import demo_site
    from dcrawl._inputs.seed_list import parse_rows

    os.environ["no_proxy"] = "127.0.0.1"
    with demo_site() as url:
        run = SoloRun(output, as_table=True, prune=prune)
        status = run.crawl(parse_rows(url), {}, overwrite=overwrite)
    print_stderr("Now try a real one: dcrawl crawl example.com -o pages.jsonl")
    return status


@dcrawl.command(cls=params.InSections)
@click.argument("urls", metavar="URL...", nargs=-1)
@params.seed_lists
@params.url_column
@click.option(
    "--name", metavar="NAME", help="The crawl's name, which must be new.  [default: generated]"
)
@click.option("--wait", "waits", is_flag=True, help="Wait until the crawl ends.")
@params.strict
@params.rq_jobs
@params.redis
@params.crawl_options
def submit(
    urls: tuple[str, ...],
    seed_lists: tuple[str, ...],
    url_column: str | None,
    name: str | None,
    waits: bool,
    strict: bool,
    rq_jobs: int | None,
    redis_url: str,
    spider: str | None,
    **options: Any,
) -> Exit:
    """Submit a crawl to the workers, and print its name."""
    from dcrawl._cli.seeds import gather_rows, warn_of_routes
    from dcrawl._coordinator.client import Client
    from dcrawl._coordinator.control import delete
    from dcrawl._model.seed_row import seeds_of

    rows = gather_rows(urls, seed_lists, url_column, options["keep"])
    given = params.with_spider_id(params.only_given(options), spider)
    warn_of_routes(rows, given)
    submitted = Client(redis_url).submit(seeds_of(rows), Options.parse(given), name, rows=rows)
    if rq_jobs:
        from dcrawl.jobs import enqueue

        try:
            enqueue(redis_url, submitted.name, rq_jobs)
        except InvalidInput:
            delete(submitted)
            raise
    click.echo(submitted.name)
    return control.wait_for(submitted, None, strict) if waits or strict else Exit.OK


for _command in (
    *(get, add, worker, control.wait, status, export, report, why, diff, serve),
    *(control.pause, control.resume, control.adjust),
    *(control.cancel, retry, control.delete),
):
    dcrawl.add_command(_command)

# A file describes a crawl. The other commands take only its Redis: their -o is not the crawl's.
for _name, _command in dcrawl.commands.items():
    if _name in ("crawl", "get", "submit", "add", "adjust", "retry", "worker"):
        config.add_option(_command, (crawl, submit))
    elif any(param.name == "redis_url" for param in _command.params):
        config.add_option(_command, (crawl, submit), only=["redis"])
