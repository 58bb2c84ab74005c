"""`dcrawl serve`."""

import os
from importlib.util import find_spec

import click

from dcrawl._cli import params
from dcrawl._model.errors import DcrawlError
from dcrawl._model.validators import whole_number
from dcrawl._words import needs_extra


@click.command()
@click.option(
    "--host",
    default="127.0.0.1",
    metavar="H",
    help="The address to listen on. Any but loopback needs $DCRAWL_TOKEN.  [default: 127.0.0.1]",
)
@click.option(
    "--port",
    type=int,
    default=8000,
    metavar="P",
    callback=params.checking(whole_number(0, 65_535)),
    help="The port to listen on; 0 takes any free one.  [default: 8000]",
)
@click.option("--public-only", is_flag=True, help="Refuse seeds and proxies on private addresses.")
@params.redis
def serve(host: str, port: int, public_only: bool, redis_url: str) -> None:
    """Serve the dashboard, the HTTP API and /metrics."""
    if not all(map(find_spec, ("fastapi", "prometheus_client", "uvicorn"))):
        raise DcrawlError(needs_extra("serve", "serve", "fastapi prometheus-client uvicorn"))
    from dcrawl._server.listening import run
    from dcrawl._server.settings import Settings

    token = os.environ.get("DCRAWL_TOKEN", "").strip() or None
    run(Settings(redis_url, host, token, public_only), port)
