import os

import pytest
from hypothesis import settings

from tests.support.website import Website

# The same examples on every run, and no verdict that depends on the machine's speed.
settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")


@pytest.fixture(autouse=True, scope="session")
def _no_outside_settings():
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.lower().endswith("_proxy") or name == "DCRAWL_REDIS_URL":
                patch.delenv(name)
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
