from dcrawl._frontier.tasks import Task
from tests.support.frontier import AN_HOUR, HOME, Site, answered, finished, retried
from tests.support.waiting import eventually

MANY = [f"{HOME}{n}" for n in range(100)]


def troubled(lease, health="silence", is_retry=False):
    return retried(lease, AN_HOUR, health=health, is_retry=is_retry)


def test_pushback_slows_the_host_once_for_a_batch_and_good_answers_ease_it(redis_client):
    site = Site(redis_client, MANY)
    leases = site.lease(60)
    site.exchange(*(troubled(lease, "throttle") for lease in leases[:8]))
    assert site.check().backoff == 200
    site.exchange(finished(leases[8], health="fine"))
    assert site.check().backoff == 180
    site.exchange(*(finished(lease, health="fine") for lease in leases[9:]))
    assert site.check().backoff == 0


def test_a_failing_site_is_tried_slowly_and_may_recover(redis_client):
    site = Site(redis_client, MANY)
    assert not site.exchange(*map(troubled, site.lease(40))).is_circuit_open
    [probe] = eventually(lambda: site.lease(5))
    site.exchange(finished(probe, health="fine"))
    assert site.check().backoff < 200


def test_a_site_that_only_asks_for_less_is_not_soon_given_up(redis_client):
    site = Site(redis_client, MANY)
    *first, throttled, busy = site.lease(40)
    site.exchange(*(troubled(lease, "throttle") for lease in first))
    redis_client.hincrby(site.keys.site, "troubled_since", -60_000)
    assert not site.exchange(troubled(throttled, "throttle")).is_circuit_open
    assert site.exchange(troubled(busy, "busy")).is_circuit_open


def test_a_retry_after_outlasts_the_crawl_that_was_told_it(redis_client):
    told, later = (Site(redis_client, MANY, name) for name in ("told", "later"))
    told.exchange(retried(told.lease()[0], retry_after=AN_HOUR))
    told.frontier.erase()
    assert later.lease() == []


def test_failing_retries_alone_do_not_make_a_site_failing(redis_client):
    site = Site(redis_client, MANY)
    site.exchange(*(troubled(lease, is_retry=True) for lease in site.lease(40)))
    assert len(site.lease(5)) == 5


def test_a_very_slow_crawl_holds_up_no_other(redis_client):
    slow = Site(redis_client, MANY, "slow", interval=AN_HOUR)
    fast = Site(redis_client, MANY, "fast", interval=1)
    assert len(slow.lease(5)) == 1
    assert eventually(lambda: fast.lease(worker="bob"))
    assert slow.lease(5) == []


def test_robots_txt_is_asked_again_when_it_is_old_and_kept_if_that_fails(redis_client):
    site = Site(redis_client, MANY, ignore_robots=False)
    [again] = site.exchange(answered(site.lease()[0], lifetime=0, text=b"old"), want=1).leases
    assert Task.of_lease(again).kind == "robots"
    reply = site.exchange(answered(again, lifetime=0, unanswered=True, text=b"down"), want=1)
    assert (site.frontier.robots("https://site.test").body, reply.robots_version) == (b"old", 0)
    reply = site.exchange(answered(reply.leases[0], text=b"new"))
    assert (site.frontier.robots("https://site.test").body, reply.robots_version) == (b"new", 1)
