from redis.crc import key_slot

from dcrawl._frontier.keys import WAKE_CHANNEL, SiteKeys
from tests.support.frontier import AN_HOUR, HOME, Site, finished, retried
from tests.support.waiting import eventually

MANY = [f"{HOME}{n}" for n in range(30)]


def test_concurrency_holds_over_workers(redis_client):
    site = Site(redis_client, MANY, concurrency=5)
    assert [len(site.lease(3, worker=name)) for name in ("ann", "bob", "cy")] == [3, 2, 0]


def test_the_lowest_concurrency_in_use_holds_over_crawls(redis_client):
    gentle = Site(redis_client, MANY, "gentle", concurrency=3)
    eager = Site(redis_client, MANY, "eager", concurrency=10)
    assert len(gentle.lease(1)) == 1
    assert len(eager.lease(10)) == 2


def keep_place_in_line(site, worker):
    """For an hour, in place of a second or two that a busy machine could let pass."""
    name = f"{site.frontier.id} {worker}"
    *before, wants_until, since, has_work = site.client.hget(site.keys.limiter, name).split()
    client = *before, b"%d" % (int(wants_until) + AN_HOUR), since, has_work
    site.client.hset(site.keys.limiter, name, b" ".join(client))


def test_a_busy_worker_cannot_retake_the_slots_of_one_that_waits(redis_client):
    site = Site(redis_client, MANY, concurrency=4)
    held = site.lease(4, worker="ann")
    assert site.lease(4, worker="bob") == []
    keep_place_in_line(site, "bob")
    with redis_client.pubsub() as wakeups:
        wakeups.subscribe(WAKE_CHANNEL + "bob")
        eventually(wakeups.get_message)
        again = site.exchange(*map(finished, held), worker="ann", want=4).leases
        assert eventually(wakeups.get_message)["data"].decode() == site.frontier.id
    assert len(again) == len(site.lease(4, worker="bob")) == 2


def test_the_slots_of_a_dead_worker_come_free_for_other_crawls(redis_client):
    dead, living = (Site(redis_client, MANY, name, concurrency=2) for name in ("dead", "living"))
    assert len(dead.lease(2, lease_ms=50)) == 2
    assert len(eventually(lambda: living.lease(2, worker="bob"))) == 2


def test_one_request_passes_in_each_interval(redis_client):
    site = Site(redis_client, MANY, interval=AN_HOUR)
    assert len(site.lease(5, worker="ann")) == 1
    reply = site.exchange(want=5, worker="bob")
    assert reply.leases == []
    assert AN_HOUR / 2 < reply.wait <= AN_HOUR


def test_a_retry_after_stops_every_crawl_of_the_host(redis_client):
    told, other = (Site(redis_client, MANY, name) for name in ("told", "other"))
    told.exchange(retried(told.lease()[0], retry_after=AN_HOUR))
    assert told.lease() == other.lease(worker="bob") == []


def test_a_site_and_its_twin_lie_in_one_cluster_slot_with_their_limiter():
    for hostname in "example.com", "[::1]", "}odd{":
        site, twin = SiteKeys("one", hostname), SiteKeys("two", f"www.{hostname}")
        assert site.limiter == twin.limiter
        assert len({key_slot(key.encode()) for key in (site.limiter, site.records, twin.site)}) == 1
