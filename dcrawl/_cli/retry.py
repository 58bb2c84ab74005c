"""`dcrawl retry`: tries again what has failed in a crawl."""

import click

from dcrawl._cli import params
from dcrawl._cli.console import Exit, print_stderr
from dcrawl._cli.control import find_crawl, wait_for


@click.command()
@click.argument("name")
@click.option("--wait", "waits", is_flag=True, help="Wait until the crawl ends again.")
@params.strict
@params.redis
def retry(name: str, waits: bool, strict: bool, redis_url: str) -> Exit:
    """Queue the failed URLs of a crawl again."""
    from dcrawl._coordinator import control
    from dcrawl._words import counted

    crawl = find_crawl(name, redis_url)
    count = control.retry(crawl)
    print_stderr(f"Queued {counted(count, 'URL')} again." if count else "No URL has failed.")
    return wait_for(crawl, None, strict) if strict or (waits and count) else Exit.OK
