"""`dcrawl retry`: tries again what has failed in a crawl, or in a result file."""

from typing import Any

import click

from dcrawl._cli import config, params
from dcrawl._cli.console import Exit, print_stderr
from dcrawl._cli.control import find_crawl, wait_for
from dcrawl._cli.process import Process
from dcrawl._files import looks_like_path
from dcrawl._model.errors import InvalidInput, InvalidOption, hide_password
from dcrawl._model.options import DEFAULT_SLOTS


@click.command()
@click.argument("source")
@click.option("--wait", "waits", is_flag=True, help="Wait until the crawl ends again.")
@params.strict
@params.redis
@params.fetch_options
@params.processes
@params.slots(None, f"{DEFAULT_SLOTS}, or the concurrency if that is more")
@click.pass_obj
def retry(
    process: Process,
    /,
    source: str,
    waits: bool,
    strict: bool,
    redis_url: str,
    processes: int,
    slots: int | None,
    spider: str | None,
    **options: Any,
) -> Exit:
    """Try the failed URLs of a crawl, or of a result file, again.

    SOURCE is a crawl's name or a result file. A file is mended here, with its own options and no
    Redis server. --spider and --arg give a mended spider or new values. The other options from
    --concurrency on are only for a file.
    """
    from dcrawl._results.target import is_result

    path = params.result_of_crawl(click.get_current_context(), source)
    given = params.only_given(options)
    if is_result(path):
        from dcrawl._cli.solo import SoloRun

        process.may_run_handlers = True
        return SoloRun(path, processes=processes, slots=slots, strict=strict, spider=spider).retry(
            given
        )
    if looks_like_path(source):
        raise InvalidInput(f"there is no result at {hide_password(source)}")
    args = given.pop("args", None)
    for name in params.only_given(given | {"processes": processes > 1 or None, "slots": slots}):
        if not config.has_given(name):  # a crawl in Redis has the file's options from its submit
            raise InvalidOption(name, "is only for a result file, not for a crawl's name")
    spider_id = params.with_spider_id({}, spider).get("spider")
    return _retry_crawl(source, redis_url, waits, strict, spider_id, args)


def _retry_crawl(
    name: str, redis_url: str, waits: bool, strict: bool, spider_id: str | None, args: object
) -> Exit:
    from dcrawl._coordinator import control
    from dcrawl._words import counted

    crawl = find_crawl(name, redis_url)
    jobs = crawl.status().jobs_failed
    urls = control.retry(crawl, spider_id, args)
    queued = [counted(n, noun) for n, noun in [(urls, "URL"), (jobs, "handler job")] if n]
    print_stderr(f"Queued {' and '.join(queued)} again." if queued else "No URL has failed.")
    if strict or (waits and queued):
        return wait_for(crawl, None, strict, with_jobs=True)
    return Exit.OK
