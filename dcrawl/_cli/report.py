"""`dcrawl report`."""

import click

from dcrawl._cli import params


@click.command()
@params.redis
def report(redis_url: str) -> None:
    raise NotImplementedError
