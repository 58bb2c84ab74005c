"""`dcrawl serve`."""

import click

from dcrawl._cli import params


@click.command()
@params.redis
def serve(redis_url: str) -> None:
    raise NotImplementedError
