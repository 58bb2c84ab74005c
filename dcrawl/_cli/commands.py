"""The commands and their arguments."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from dcrawl._checks import number, whole_number
from dcrawl._cli import params
from dcrawl._cli.console import Exit, tell
from dcrawl._cli.diff import diff
from dcrawl._cli.export import export
from dcrawl._cli.report import report
from dcrawl._cli.serve import serve
from dcrawl._cli.status import status
from dcrawl._cli.why import why
from dcrawl._cli.worker import worker
from dcrawl._errors import InvalidInput, InvalidOption
from dcrawl._options import DEFAULT_SLOTS
from dcrawl._version import __version__

if TYPE_CHECKING:
    from dcrawl._coordinator import Crawl


class _InOrderOfUse(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(cls=_InOrderOfUse, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="dcrawl %(version)s")
def dcrawl() -> None:
    """Crawl sites on one machine (crawl), or on many that share a Redis (submit, worker)."""


@dcrawl.command()
@click.argument("urls", metavar="URL...", nargs=-1)
@params.seed_lists
@params.output
@params.overwrite
@click.option("--resume", is_flag=True, help="Continue the crawl that FILE holds a part of.")
@params.crawl_options
@params.processes
@params.slots(None, f"{DEFAULT_SLOTS}, or the concurrency if that is more")
@params.optional_redis
@click.option("--name", metavar="NAME", help="With a Redis: leave the crawl there, by this name.")
def crawl(
    urls: tuple[str, ...],
    seed_lists: tuple[str, ...],
    output: Path | None,
    overwrite: bool,
    resume: bool,
    processes: int,
    slots: int | None,
    redis_url: str | None,
    name: str | None,
    **options: Any,
) -> Exit:
    """Crawl here and now, with nothing to set up."""
    from dcrawl._cli.seeds import gather_seeds
    from dcrawl._cli.solo import SoloRun

    seeds = gather_seeds(urls, seed_lists)
    run = SoloRun(output, redis_url, name, processes, slots)
    return run.crawl(seeds, params.only_given(options), overwrite=overwrite, resume=resume)


@dcrawl.command()
@params.output
@params.overwrite
def demo(output: Path | None, overwrite: bool) -> Exit:
    """Crawl a small built-in site, with no network."""
    from dcrawl._cli.solo import SoloRun
    from dcrawl._demo import demo_site

    os.environ["no_proxy"] = "127.0.0.1"
    with demo_site() as url:
        status = SoloRun(output, as_table=True).crawl([url], {}, overwrite=overwrite)
    tell("Now try a real one: dcrawl crawl example.com -o pages.jsonl")
    return status


@dcrawl.command()
@click.argument("urls", metavar="URL...", nargs=-1)
@params.seed_lists
@click.option("--name", metavar="NAME", help="A name that no crawl has.  [default: made up]")
@click.option("--wait", "waits", is_flag=True, help="Stay until the crawl ends.")
@click.option(
    "--rq-jobs",
    type=int,
    metavar="N",
    callback=params.checking(whole_number(1, 10_000)),
    help="Have N stock RQ workers on the queue 'dcrawl' do the crawl.",
)
@params.crawl_options
@params.redis
def submit(
    urls: tuple[str, ...],
    seed_lists: tuple[str, ...],
    name: str | None,
    waits: bool,
    rq_jobs: int | None,
    redis_url: str,
    **options: Any,
) -> Exit:
    """Start a crawl for workers to do, and print its name."""
    from dcrawl._cli.seeds import gather_seeds
    from dcrawl._coordinator import Coordinator

    seeds = gather_seeds(urls, seed_lists)
    submitted = Coordinator(redis_url).submit(seeds, name=name, **params.only_given(options))
    if rq_jobs:
        from dcrawl.jobs import enqueue

        try:
            enqueue(redis_url, submitted.name, rq_jobs)
        except InvalidInput:
            submitted.delete()
            raise
    click.echo(submitted.name)
    return _wait_for(submitted, None) if waits else Exit.OK


dcrawl.add_command(worker)


@dcrawl.command()
@click.argument("name")
@click.option(
    "--timeout",
    type=float,
    metavar="S",
    callback=params.checking(number(0)),
    help="Give up after this many seconds. The crawl goes on.",
)
@params.redis
def wait(name: str, timeout: float | None, redis_url: str) -> Exit:
    """Block until a crawl ends."""
    return _wait_for(_find(name, redis_url), timeout)


dcrawl.add_command(status)
dcrawl.add_command(export)
dcrawl.add_command(report)
dcrawl.add_command(why)
dcrawl.add_command(diff)
dcrawl.add_command(serve)


def _add_control(command: str, help_text: str) -> None:
    @dcrawl.command(command, help=help_text)
    @click.argument("name")
    @params.redis
    def control(name: str, redis_url: str) -> None:
        getattr(_find(name, redis_url), command)()


_add_control("pause", "Start no more requests for a crawl.")
_add_control("resume", "Let a paused crawl go on.")
_add_control("cancel", "End a crawl for good, and keep its records.")
_add_control("delete", "Remove a crawl and its records from Redis.")


@dcrawl.command()
@click.argument("name")
@click.option("--rate", type=float, metavar="N", help="Requests a second per host; 0 for no limit.")
@click.option("--concurrency", type=int, metavar="N", help="Open requests per host.")
@click.option("--exclude", metavar="RE", multiple=True, help="Add an exclusion. Repeatable.")
@click.option("--unexclude", metavar="RE", multiple=True, help="Lift one. Repeatable.")
@params.redis
def adjust(
    name: str,
    rate: float | None,
    concurrency: int | None,
    exclude: tuple[str, ...],
    unexclude: tuple[str, ...],
    redis_url: str,
) -> None:
    """Change the pace or the exclusions of a running crawl."""
    if rate is None and concurrency is None and not exclude and not unexclude:
        raise InvalidInput("give --rate, --concurrency, --exclude or --unexclude")
    found = _find(name, redis_url)
    changes: dict[str, Any] = {} if rate is None else {"rate": rate or None}
    changes |= {} if concurrency is None else {"concurrency": concurrency}
    if exclude or unexclude:
        patterns = dict.fromkeys([*found._options().exclude, *exclude])
        for pattern in set(unexclude) - patterns.keys():
            raise InvalidOption("unexclude", f"{pattern!r} is not among the crawl's exclusions")
        changes["exclude"] = [pattern for pattern in patterns if pattern not in unexclude]
    found.adjust(**changes)


@dcrawl.command()
@click.argument("name")
@click.option("--wait", "waits", is_flag=True, help="Stay until the crawl ends again.")
@params.redis
def retry(name: str, waits: bool, redis_url: str) -> Exit:
    """Have workers try the failed URLs of a crawl again."""
    from dcrawl._cli.summary import counted

    found = _find(name, redis_url)
    count = found.retry()
    tell(f"Queued {counted(count, 'URL')} again." if count else "No URL has failed.")
    return _wait_for(found, None) if waits and count else Exit.OK


def _find(name: str, redis_url: str) -> "Crawl":
    from dcrawl._coordinator import Coordinator

    return Coordinator(redis_url).get(name)


def _wait_for(submitted: "Crawl", timeout: float | None) -> Exit:
    from dcrawl._cli.progress import Progress
    from dcrawl._cli.summary import exit_status, summary

    with Progress() as progress:
        final = submitted.wait(timeout, on_progress=progress.show)
    tell(*summary(final))
    return exit_status(final)
