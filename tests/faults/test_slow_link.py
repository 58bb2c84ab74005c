"""A link to Redis on which one record takes longer than the client's timeout."""

import random
import signal

import pytest
import redis

import dcrawl
from dcrawl._frontier.store import Store
from dcrawl._model.errors import RedisUnavailable
from tests.support.waiting import eventually
from tests.support.website import Answer
from tests.support.workers import working

TEXT = random.Random(0).randbytes(600_000).hex()


@pytest.mark.parametrize("client", [str, redis.Redis.from_url], ids=["url", "own client"])
def test_a_large_record_is_committed_put_into_a_job_and_read(coordinator, relay, serve, client):
    site = serve({"/": Answer(f"<p>{TEXT}")})
    crawl = coordinator.submit(site.url(), content="text", on_page="mine.keep")
    relay.bytes_per_second = 1_000_000
    server = client(f"{relay.url}?socket_timeout=0.3")

    with working(server):
        eventually(lambda: crawl.status().has_ended)

    [page] = dcrawl.Coordinator(server).get(crawl.name).pages()
    assert page.text.strip() == TEXT


def test_a_silent_redis_is_noticed_during_a_large_request(real_redis):
    store = Store(f"{real_redis.url}?socket_timeout=0.2")
    store.retrying(lambda: store.call("PING"))

    real_redis.process.send_signal(signal.SIGSTOP)

    with pytest.raises(RedisUnavailable, match="Timeout"):
        store.transact([("SET", "key", bytes(20_000))])
