import os

import fakeredis
import pytest
from hypothesis import settings

from tests.support import redis_server
from tests.support.in_process import QuickCommands
from tests.support.website import Website

pytest.register_assert_rewrite("tests.faults.support")

# The same examples on every run, and no verdict that depends on the machine's speed.
settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")


@pytest.fixture(autouse=True, scope="session")
def _no_outside_settings():
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.lower().endswith("_proxy") or name in ("DCRAWL_REDIS_URL", "DCRAWL_SPIDER"):
                patch.delenv(name)
        # Or each of hundreds of commands would compile the package anew.
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        yield


@pytest.fixture
def serve():
    """`serve(routes)` starts a Website that lasts as long as the test."""
    sites = []

    def start(routes, **settings):
        sites.append(Website(routes, **settings))
        return sites[-1]

    yield start
    for site in sites:
        site.close()


@pytest.fixture
def dcrawl_cli(tmp_path):
    """The command line. Commands that crawl nothing run in the test's own process."""
    commands = QuickCommands(tmp_path)
    yield commands
    commands.close()


@pytest.fixture
def fleet(dcrawl_cli, real_redis):
    """The command line, with a real Redis named in its environment."""
    dcrawl_cli.env["DCRAWL_REDIS_URL"] = real_redis.url
    return dcrawl_cli


@pytest.fixture
def start_redis(tmp_path_factory):
    """`start_redis(*settings)` starts a RedisServer that lasts as long as the test."""
    if not redis_server.PROGRAM:
        pytest.skip("redis-server is not on PATH")
    servers = []

    def start(*settings):
        servers.append(redis_server.RedisServer(tmp_path_factory.mktemp("redis"), *settings))
        return servers[-1]

    yield start
    for server in servers:
        server.kill()


@pytest.fixture
def real_redis(start_redis):
    return start_redis()


@pytest.fixture(params=["fakeredis", "redis-server"])
def redis_client(request):
    """An empty Redis of each kind."""
    if request.param == "fakeredis":
        return fakeredis.FakeRedis(server=fakeredis.FakeServer())
    return request.getfixturevalue("real_redis").client
