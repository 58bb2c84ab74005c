"""Follows and preference in the scripts, where a test chooses the order of events."""

import pytest
from msgspec.structs import replace

from dcrawl._frontier.commits import Redirect, Skip
from dcrawl._frontier.tasks import Task, url_id
from dcrawl._model.follow import FollowRequest
from tests.support.frontier import HOME, Site, finished, following, retried, urls_of

A, B, C, D = (HOME + name for name in "abcd")


@pytest.fixture
def site_with(redis_client):
    return lambda *seeds, **limits: Site(redis_client, seeds or [HOME], indexed=True, **limits)


def preferring(outcome, *urls):
    outcome[0].preferred = list(urls)
    return outcome


def redirected(lease, target):
    commit, payload = finished(lease, [target], status=302)
    commit.source.clicks, commit.source.hops = 0, 1
    commit.redirect = Redirect(target, cookies_sent="", cookies_now="")
    return commit, payload


def take(site):
    """Lease one task. Return the lease and the `meta` that came with it."""
    reply = site.exchange(want=1)
    follow = Task.of_lease(reply.leases[0], *reply.follows).follow
    return reply.leases[0], follow and follow.meta


def test_the_first_follow_takes_over_a_queued_link_and_outlasts_every_mishap(site_with):
    site = site_with(HOME, A)
    first, second = FollowRequest(A, meta={"n": 1}), FollowRequest(A, meta={"n": 2})
    site.exchange(following(finished(site.lease()[0]), first, second))
    lease, meta = take(site)
    site.exchange(retried(lease))
    site.expire(take(site)[0])
    site.exchange(finished(take(site)[0], status=500))
    assert site.check().state == "done"

    site.limits = replace(site.limits, round=1, purpose="retry")
    lease, meta_in_retry = take(site)
    assert meta == meta_in_retry == {"n": 1}
    site.exchange(finished(lease))
    assert site.hash("follows") == site.hash("index") == {}


def test_a_link_in_flight_is_requested_again_with_its_follow(site_with):
    site = site_with(HOME, A)
    home, plain = site.lease(2)
    site.exchange(following(finished(home), FollowRequest(A, meta={"n": 1})))
    assert site.exchange(finished(plain, [B])).acks == ["refused"]
    assert site.places() == {"queue": [A], "records": [HOME]}
    lease, meta = take(site)
    commit, payload = finished(lease)
    assert site.exchange((replace(commit, followed=True), payload)).state == "done"
    assert meta == {"n": 1}
    assert "follows:late" not in site.check().tallies


def test_a_follow_beyond_max_depth_comes_back_with_a_shorter_path(site_with):
    site = site_with(HOME, D, max_depth=2)
    home, slow = site.lease(2)
    site.exchange(finished(home, [A]))
    site.exchange(finished(site.lease()[0], [B]))
    site.exchange(following(finished(site.lease()[0]), FollowRequest(C, meta={}, prefer=True)))
    assert site.lease() == []
    site.exchange(finished(slow, [B]))
    assert site.places()["preferred"] == [C]
    assert site.exchange(want=1).follows != [""]


@pytest.mark.parametrize("key", ["follows", "index"])
def test_a_lost_key_is_damage(site_with, key):
    site = site_with()
    site.exchange(following(finished(site.lease()[0]), FollowRequest(A, "POST", b"x")))
    site.client.delete(f"{site.keys.site}:{key}")
    assert site.exchange(want=1).state == "damaged"


def test_a_promoted_page_is_leased_first_and_once_whatever_befalls_it(site_with):
    site = site_with(HOME, A, B, C)
    site.exchange(preferring(finished(site.lease()[0]), C))
    site.exchange(retried(site.lease()[0], delay=10**6))
    site.let_retries_come_due()
    site.expire(*site.lease())
    assert urls_of(site.lease(10)) == [C, A, B]
    assert site.exchange().state == "running"
    assert site.members("queue") == []


def test_preferred_pages_displace_queued_ones_and_then_lead_the_reserve(site_with):
    site = site_with(HOME, A, B, max_pages=3)
    home, a = site.lease(2)
    site.exchange(finished(home, [C, D]))
    site.exchange(preferring(finished(a), C, D))
    assert site.places() == {"preferred": [C], "records": [HOME, A]}
    assert site.check().tallies["skipped:max_pages"] == 2

    for forbidden in C, D:
        [lease] = site.lease(10)
        assert urls_of([lease]) == [forbidden]
        site.exchange((Skip(lease, reason="robots", id=url_id(forbidden, "robots")), b""))
    assert urls_of(site.lease(10)) == [B]
    assert site.check().tallies["skipped:max_pages"] == 0


def test_a_redirect_passes_its_preference_on(site_with):
    site = site_with(HOME, max_pages=3)
    site.exchange(preferring(finished(site.lease()[0], [A, B, C]), A))
    site.exchange(redirected(site.lease()[0], C))
    assert site.places() == {"preferred": [C], "records": [HOME, A]}


def test_the_last_places_wait_for_a_preferred_page_that_may_redirect(site_with):
    site = site_with(HOME, max_pages=8)
    others = [f"{HOME}{n}" for n in range(9)]
    site.exchange(preferring(finished(site.lease()[0], [*others, A]), A))
    reply = site.exchange(want=10)
    assert (urls_of(reply.leases), reply.has_work) == ([A, *others[:2]], False)
    [target] = site.exchange(redirected(reply.leases[0], B), want=10).leases
    assert urls_of(site.exchange(finished(target), want=10).leases) == others[2:5]


def test_a_redirect_whose_target_is_displaced_gets_its_record(site_with):
    site = site_with(HOME, A, max_pages=3)
    home, a = site.lease(2)
    site.exchange(redirected(a, B), preferring(finished(home, [C]), C))
    assert site.exchange(finished(site.lease()[0])).state == "done"
    assert sorted(site.places()["records"]) == [HOME, A, C]


def test_a_long_run_of_stale_entries_is_dropped_a_batch_at_a_time(real_redis):
    urls = [f"{HOME}{n}" for n in range(1500)]
    site = Site(real_redis.client, [HOME, *urls, A], indexed=True, concurrency=2000)
    site.exchange(preferring(finished(site.lease()[0]), *urls))
    assert urls_of(site.lease(1500)) == urls
    reply = site.exchange(want=1, open=1500)
    assert (reply.leases, reply.has_work, reply.wait) == ([], True, 0)
    assert urls_of(site.lease()) == [A]
