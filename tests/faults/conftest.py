import contextlib

import pytest

import dcrawl
from tests.faults.relay import Relay
from tests.faults.tree import Tree


@pytest.fixture
def grow():
    """`grow(size, allowed)` starts a Tree that lasts as long as the test."""
    with contextlib.ExitStack() as stack:
        yield lambda *args, **kwargs: stack.enter_context(contextlib.closing(Tree(*args, **kwargs)))


@pytest.fixture
def tree(grow):
    """A crawl of it stops early, with every slot of its workers taken, until more is allowed."""
    return grow(60, allowed=5)


@pytest.fixture
def coordinator(real_redis):
    return dcrawl.Coordinator(real_redis.url)


@pytest.fixture
def relay(real_redis):
    with contextlib.closing(Relay(real_redis.port)) as relay:
        yield relay
