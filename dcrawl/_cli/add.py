"""`dcrawl add`: gives more seeds to a crawl, or to a result file."""

from functools import partial
from typing import Any

import click

from dcrawl._cli import config, params
from dcrawl._cli.console import Exit, print_stderr
from dcrawl._cli.control import find_crawl, wait_for
from dcrawl._cli.process import Process
from dcrawl._model.errors import InvalidInput, InvalidOption, hide_password
from dcrawl._words import counted


@click.command()
@click.argument("source")
@click.argument("urls", metavar="URL...", nargs=-1)
@params.seed_lists
@params.url_column
@click.option("--wait", "waits", is_flag=True, help="Wait until the crawl ends.")
@params.strict
@params.rq_jobs
@params.redis
@partial(params.crawl_options, only=("keep", "cookies"))
@click.pass_obj
def add(
    process: Process,
    /,
    source: str,
    urls: tuple[str, ...],
    seed_lists: tuple[str, ...],
    url_column: str | None,
    waits: bool,
    strict: bool,
    rq_jobs: int | None,
    redis_url: str,
    **options: Any,
) -> Exit:
    """Add seeds to a crawl that is running or done, or to a result file.

    SOURCE is a crawl's name or a result file. A file is continued here, as by `crawl --resume`, and
    needs its secrets and its --spider again. Without --keep, a list keeps the crawl's columns.
    """
    from dcrawl._cli.seeds import gather_rows
    from dcrawl._results.target import is_result

    if not (urls or seed_lists):
        raise InvalidInput("no URL to add was given")
    given = params.only_given(options)
    keep = given.pop("keep", ())
    if config.has_given("keep") and not seed_lists:
        keep = ()
    gather = partial(gather_rows, urls, seed_lists, url_column, keep)
    if is_result(path := params.result_of_crawl(click.get_current_context(), source)):
        from dcrawl._cli.solo import SoloRun

        process.may_run_handlers = True
        run = SoloRun(path, strict=strict, spider=given.pop("spider", None))
        return run.add(gather(run.kept_columns()), given)
    if "/" in source or source.endswith((".jsonl", ".gz")):
        raise InvalidInput(f"there is no result at {hide_password(source)}")
    for name in given.keys() - {"cookies"}:
        if not config.has_given(name):
            raise InvalidOption(name, "is only for a result file, not for a crawl's name")

    from dcrawl._coordinator import adding

    crawl = find_crawl(source, redis_url)
    added = adding.add(crawl, gather(crawl.options().keep), cookies=given.get("cookies"))
    if rq_jobs:
        from dcrawl.jobs import enqueue

        enqueue(redis_url, crawl.name, rq_jobs)
    paused = " The crawl is paused." if crawl.entry.state == "paused" else ""
    sites = counted(added.new_sites, "new site")
    print_stderr(f"Added {counted(added.seeds, 'seed')}, with {sites}.{paused}")
    return wait_for(crawl, None, strict) if waits or strict else Exit.OK
