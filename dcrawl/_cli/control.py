"""The commands that act on one crawl in Redis, by its name."""

import sys
from typing import TYPE_CHECKING, Any

import click

from dcrawl._cli import params
from dcrawl._cli.console import Exit, is_terminal, print_stderr
from dcrawl._model.errors import InvalidInput, InvalidOption
from dcrawl._model.validators import number

if TYPE_CHECKING:
    from dcrawl._coordinator.crawl import CrawlClient


@click.command()
@click.argument("name")
@click.option(
    "--timeout",
    type=float,
    metavar="S",
    callback=params.checking(number(0)),
    help="Give up after this many seconds. The crawl goes on.",
)
@params.strict
@params.redis
def wait(name: str, timeout: float | None, strict: bool, redis_url: str) -> Exit:
    """Wait until a crawl ends, and print its summary."""
    return wait_for(find_crawl(name, redis_url), timeout, strict)


def _simple_command(command: str, help_text: str) -> click.Command:
    @click.command(command, help=help_text)
    @click.argument("name")
    @params.redis
    def run(name: str, redis_url: str) -> None:
        from dcrawl._coordinator import control

        getattr(control, command)(find_crawl(name, redis_url))

    return run


@click.command()
@click.argument("name")
@params.redis
def pause(name: str, redis_url: str) -> None:
    """Pause a crawl: open requests finish, and no more start."""
    from dcrawl._coordinator import control, time_limit

    crawl = find_crawl(name, redis_url)
    control.pause(crawl)
    if warning := time_limit.pause_warning(crawl.status()):
        print_stderr(warning)


@click.command()
@click.argument("name")
@click.option("--extend", is_flag=True, help="Raise --max-time by the length of the pause.")
@params.redis
def resume(name: str, extend: bool, redis_url: str) -> None:
    """Continue a paused crawl."""
    from dcrawl._coordinator import control, time_limit

    crawl = find_crawl(name, redis_url)
    if not extend and (warning := time_limit.resume_warning(crawl.status())):
        print_stderr(warning)
        if is_terminal() and sys.stdin.isatty():
            click.confirm("Drop them?", abort=True, err=True)
    control.resume(crawl, extend=extend)


cancel = _simple_command("cancel", "End a crawl for good, and keep its records.")
delete = _simple_command("delete", "Remove a crawl and its records from Redis.")


@click.command()
@click.argument("name")
@click.option("--rate", type=float, metavar="N", help="Requests a second per host; 0 for no limit.")
@click.option("--concurrency", type=int, metavar="N", help="Open requests per host.")
@click.option("--exclude", metavar="RE", multiple=True, help="Skip URLs that match. Repeatable.")
@click.option("--unexclude", metavar="RE", multiple=True, help="Remove an exclusion. Repeatable.")
@click.option("--proxy", metavar="URL", multiple=True, help="Replace all proxies. Repeatable.")
@click.option(
    "-H",
    "--header",
    metavar="'NAME: VALUE'",
    multiple=True,
    help="Replace all headers. Repeatable.",
)
@click.option("--max-pages", type=int, metavar="N", help="Raise this limit, also after the end.")
@click.option("--max-depth", type=int, metavar="N", help="Raise this limit, also after the end.")
@params.redis
def adjust(
    name: str,
    rate: float | None,
    concurrency: int | None,
    exclude: tuple[str, ...],
    unexclude: tuple[str, ...],
    proxy: tuple[str, ...],
    header: tuple[str, ...],
    max_pages: int | None,
    max_depth: int | None,
    redis_url: str,
) -> None:
    """Change a crawl's pace, exclusions, proxies, headers or limits."""
    from dcrawl._coordinator import control

    numbers = {"concurrency": concurrency, "max_pages": max_pages, "max_depth": max_depth}
    changes: dict[str, Any] = {name: n for name, n in numbers.items() if n is not None}
    changes |= {} if rate is None else {"rate": rate or None}
    changes |= params.only_given({"proxy": proxy, "header": header})
    if not (changes or exclude or unexclude):
        raise InvalidInput(
            "give --rate, --concurrency, --exclude, --unexclude, --proxy, --header,"
            " --max-pages or --max-depth"
        )
    crawl = find_crawl(name, redis_url)
    if exclude or unexclude:
        patterns = dict.fromkeys([*crawl.options().exclude, *exclude])
        for pattern in set(unexclude) - patterns.keys():
            raise InvalidOption("unexclude", f"{pattern!r} is not among the crawl's exclusions")
        changes["exclude"] = [pattern for pattern in patterns if pattern not in unexclude]
    control.adjust(crawl, changes)


def find_crawl(name: str, redis_url: str) -> "CrawlClient":
    from dcrawl._coordinator.client import Client

    return Client(redis_url).get(name)


def wait_for(
    crawl: "CrawlClient", timeout: float | None, strict: bool, *, with_jobs: bool = False
) -> Exit:
    """Wait for the crawl's end. Under --strict or `with_jobs`, wait for its handler jobs too."""
    from dcrawl._cli.progress import Progress
    from dcrawl._cli.summary import exit_status, summary
    from dcrawl._coordinator.waiting import Waiter

    with Progress() as progress:
        final = Waiter(crawl).wait(timeout, progress.show, with_jobs=strict or with_jobs)
    print_stderr(*crawl.last_job_failure(), *summary(final, crawl.name))
    return exit_status(final, strict)
