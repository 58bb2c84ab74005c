"""`dcrawl diff`."""

import click

from dcrawl._cli import params


@click.command()
@params.redis
def diff(redis_url: str) -> None:
    raise NotImplementedError
