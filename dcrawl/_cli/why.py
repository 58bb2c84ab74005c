"""`dcrawl why`."""

import click

from dcrawl._cli import params


@click.command()
@params.redis
def why(redis_url: str) -> None:
    raise NotImplementedError
