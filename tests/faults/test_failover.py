"""A failover that moves Redis's address, and leaves open connections on the old primary."""

import pytest
import redis

import dcrawl
from tests.faults.test_redis import Scene
from tests.support.redis_server import free_port
from tests.support.waiting import eventually


@pytest.fixture
def fail_over(real_redis, start_redis, relay):
    """The old primary never hears from the new one, so what it serves is stale."""

    def fail_over():
        real_redis.client.config_set("repl-diskless-sync-delay", 0)
        new = start_redis("--replicaof", "127.0.0.1", str(real_redis.port))
        eventually(lambda: new.client.info("replication")["master_link_status"] == "up")
        real_redis.client.replicaof("127.0.0.1", free_port())
        new.client.replicaof("NO", "ONE")
        relay.redis_port = new.port
        return new

    return fail_over


@pytest.mark.parametrize("serves_stale_data", ["yes", "no"])
def test_all_move_to_the_new_primary(
    fleet, real_redis, coordinator, relay, tree, fail_over, serves_stale_data
):
    real_redis.client.config_set("replica-serve-stale-data", serves_stale_data)
    scene = Scene(fleet, coordinator, relay, tree)

    new = fail_over()

    eventually(
        lambda: new.client.pubsub_channels()
    )  # by its heartbeat alone, as it waits for pages
    scene.crawl = dcrawl.Coordinator(new.url).get(scene.crawl.name)
    scene.assert_ends_as_if_nothing_had_happened()


@pytest.mark.parametrize("single", [False, True])
def test_a_users_own_client_moves_too(relay, tree, fail_over, single):
    client = redis.Redis.from_url(relay.url, single_connection_client=single)
    crawl = dcrawl.Coordinator(client).submit(tree.seed)

    new = fail_over()
    crawl.pause()

    assert dcrawl.Coordinator(new.url).get(crawl.name).status().state == "paused"
