"""Makes a crawl look as if a newer dcrawl had submitted it."""

import contextlib
import json

import pytest

from dcrawl import UnsupportedCrawl, WorkerStatus
from dcrawl._frontier.registry import Registry
from dcrawl._frontier.store import Store


def edit_stored_options(client, name, **changes):
    key = f"dcrawl:v1:{{registry}}:crawl:{name}"
    client.hset(key, "options", json.dumps(json.loads(client.hget(key, "options")) | changes))


@contextlib.contextmanager
def announced_worker(client, worker_id, **fields):
    """A worker that is listed as alive, and does nothing."""
    registry = Registry(Store(client))
    registry.announce(WorkerStatus(id=worker_id, slots=1, open=0, finished=0, **fields), 600_000)
    yield
    registry.withdraw(worker_id)


def refusing_worker(client, name):
    with pytest.raises(UnsupportedCrawl) as raised:
        Registry(Store(client)).get(name).options()
    return announced_worker(client, "old", troubles={name: str(raised.value)}, unsupported=[name])
