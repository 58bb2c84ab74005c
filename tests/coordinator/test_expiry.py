"""--expire. The tests move a crawl's end into the past, so that none has to wait."""

import pytest

import dcrawl
from dcrawl import Coordinator, UnknownCrawl, Worker
from dcrawl._coordinator.expiry import remove_expired
from dcrawl._frontier import keys
from dcrawl._frontier.registry import Registry
from dcrawl._frontier.store import Store
from tests.support.waiting import eventually
from tests.support.website import Answer, html
from tests.support.workers import working

HOUR = 3600
EXPIRING = f"{keys.REGISTRY}:expiring"


@pytest.fixture
def coordinator(real_redis):
    return Coordinator(real_redis.url)


@pytest.fixture
def ended(coordinator, real_redis, serve):
    site = serve({"/": html("/a", "/b"), "/a": html(), "/b": Answer(status=500)})
    crawl = coordinator.submit(site.url(), name="old", expire=HOUR, retries=0)
    Worker(real_redis.url).run(burst=True)
    return crawl


@pytest.fixture
def let_pass(real_redis):
    def let_pass(seconds):
        real_redis.client.hincrby(f"{keys.REGISTRY}:later_crawl:old", "ended", -1000 * seconds)
        real_redis.client.zadd(EXPIRING, {"old": -1000 * seconds}, xx=True, incr=True)

    return let_pass


def stored_keys(real_redis):
    return [key for key in real_redis.client.keys() if not key.endswith(b":workers")]


def test_any_worker_removes_every_key_once_the_time_is_over(ended, real_redis, let_pass):
    let_pass(HOUR - 600)
    Worker(real_redis.url).run(burst=True)
    assert ended.status().finished == 3

    let_pass(600)
    with working(real_redis.url, pool="other"):
        eventually(lambda: not stored_keys(real_redis))


@pytest.mark.parametrize("look", ["get", "list", "submit"])
def test_with_no_worker_the_first_to_look_removes_it(ended, coordinator, let_pass, look):
    let_pass(HOUR)

    if look == "get":
        with pytest.raises(UnknownCrawl, match="'old' has expired"):
            coordinator.get("old")
    elif look == "list":
        assert coordinator.crawls() == []
    else:
        assert coordinator.submit("http://127.0.0.1:9/", name="old").status().finished == 0
    with pytest.raises(UnknownCrawl, match="is gone"):
        ended.status()


def test_a_crawl_that_is_opened_again_counts_from_its_new_end(ended, real_redis, let_pass):
    let_pass(HOUR)
    assert ended.retry() == 1
    assert not remove_expired(Store(real_redis.url))

    Worker(real_redis.url).run(burst=True)
    assert not remove_expired(Store(real_redis.url))
    let_pass(HOUR)
    assert remove_expired(Store(real_redis.url))


def test_a_crawl_stays_while_its_records_are_read(ended, real_redis, let_pass):
    let_pass(HOUR)
    pages = ended.pages()
    next(pages)

    assert not remove_expired(Store(real_redis.url))
    assert len(list(pages)) == 2


@pytest.mark.parametrize("forget", [False, True])
def test_a_crawl_stays_until_its_consumers_have_every_record(ended, real_redis, let_pass, forget):
    store = Store(real_redis.url)
    next(ended.batches(2, forget=forget)).ack()  # and then its process is killed
    let_pass(HOUR)
    assert not remove_expired(store)

    last = next(ended.batches(1, forget=forget))
    let_pass(HOUR)  # while it saves them
    assert not remove_expired(store)

    last.ack()
    let_pass(30)
    assert remove_expired(store)
    assert stored_keys(real_redis) == []


def test_a_consumer_that_is_removed_holds_nothing_up(ended, real_redis, let_pass):
    ended.batches()
    ended.remove_consumer("default")
    let_pass(HOUR)
    assert remove_expired(Store(real_redis.url))


def test_consumers_are_asked_again_after_a_new_end(ended, real_redis, let_pass):
    registry = Registry(Store(real_redis.url))
    next(ended.batches()).ack()
    let_pass(HOUR)
    checked = registry.claim_expired(None)
    ended.retry()
    Worker(real_redis.url).run(burst=True)

    assert registry.claim_expired("old", checked.ended) is None
    assert ended.status().state == "done"


def test_no_key_is_left_of_a_crawl_that_has_grown(coordinator, real_redis, serve, let_pass):
    web = serve({"*": html("/a", "/b", "/c")})
    options = {"proxy": web.origin, "max_pages": 2, "max_depth": 3, "content": "text"}
    crawl = coordinator.submit("http://a.test/", name="old", expire=HOUR, **options)
    for grow in lambda: crawl.add("http://b.test/", {"id": 2}), lambda: crawl.adjust(max_pages=9):
        Worker(real_redis.url).run(burst=True)
        let_pass(HOUR)
        grow()
        assert not remove_expired(Store(real_redis.url))
    Worker(real_redis.url).run(burst=True)
    for batch in crawl.batches(forget=True):
        batch.ack()
    assert crawl.status().finished == 8

    let_pass(HOUR)
    assert remove_expired(Store(real_redis.url))
    assert stored_keys(real_redis) == []


def test_another_finishes_a_removal_that_was_cut_short(ended, real_redis, let_pass):
    store = Store(real_redis.url)
    let_pass(HOUR)
    assert Registry(store).claim_expired(None).state == "deleting"
    assert not remove_expired(store)

    let_pass(30)
    assert remove_expired(store)
    assert stored_keys(real_redis) == []


def test_handler_jobs_that_wait_outlive_their_crawl(coordinator, real_redis, serve, let_pass):
    coordinator.submit(serve({"/": html()}).url(), name="old", expire=HOUR, on_page="shop.keep")
    Worker(real_redis.url).run(burst=True)
    let_pass(HOUR)

    assert coordinator.crawls() == []
    assert real_redis.client.llen("rq:queue:dcrawl") == 1


def test_a_cancelled_crawl_waits_for_its_last_job(coordinator, real_redis, let_pass):
    crawl = coordinator.submit("http://127.0.0.1:9/", name="old", expire=HOUR, on_done="shop.end")
    crawl.cancel()
    let_pass(HOUR)
    assert not remove_expired(Store(real_redis.url))

    Worker(real_redis.url).run(burst=True)
    let_pass(30)
    assert remove_expired(Store(real_redis.url))
    assert real_redis.client.llen("rq:queue:dcrawl") == 1


def test_the_status_gives_its_times_in_utc(ended, coordinator):
    status = ended.status()
    assert status.created_at <= status.progressed_at <= status.ended_at
    assert status.ended_at.endswith("Z")
    waiting = coordinator.submit("http://127.0.0.1:9/").status()
    assert (waiting.progressed_at, waiting.ended_at) == (None, None)


def test_less_than_a_second_is_refused(coordinator):
    with pytest.raises(dcrawl.InvalidInput, match="expire"):
        coordinator.submit("http://127.0.0.1:9/", expire=0)
