"""Each script by itself: set a site up, run one transition, and look at every place."""

import pytest

from dcrawl._frontier.commits import Skip
from dcrawl._frontier.tasks import Task
from tests.support.frontier import AN_HOUR, HOME, Site, answered, finished, retried, urls_of

A, B, C, D = (HOME + name for name in "abcd")


def test_a_lease_moves_a_url_from_the_queue_into_flight(redis_client):
    site = Site(redis_client, [A, B, C])
    assert urls_of(site.lease(2)) == [A, B]
    assert site.places() == {"queue": [C], "leases": [A, B]}
    assert site.check().in_flight == 2


def test_a_commit_stores_the_record_and_queues_each_new_link_once(redis_client):
    site = Site(redis_client, [A, B])
    first, second = site.lease(2)
    site.exchange(finished(first, [A, B, C]), finished(second, [C, D]))
    assert site.places() == {"queue": [C, D], "records": [A, B]}
    assert Task.of_lease(site.lease()[0]) == Task("page", C, 1, 0, False, 0, 0, A)
    site.check()


def test_the_last_commit_ends_the_site_and_no_earlier_one(redis_client):
    site = Site(redis_client, [A, B])
    first, second = site.lease(2)
    assert site.exchange(finished(first)).state == "running"
    assert site.exchange(retried(second, delay=AN_HOUR)).state == "running"
    site.let_retries_come_due()
    assert site.exchange(finished(site.lease()[0])).state == "done"


def test_a_site_that_is_still_seeding_gives_nothing_and_does_not_end(redis_client):
    site = Site(redis_client, seeds=None)
    site.seed([A], last=False)
    reply = site.exchange(want=5)
    assert (reply.state, reply.leases) == ("seeding", [])


def test_a_retry_waits_for_its_time(redis_client):
    site = Site(redis_client)
    reply = site.exchange(retried(site.lease()[0], delay=AN_HOUR), want=1)
    assert reply.leases == []
    assert reply.wait == AN_HOUR
    assert site.places() == {"delayed": [HOME]}


def test_a_replayed_exchange_changes_nothing_more(redis_client):
    site = Site(redis_client)
    message = site.message(finished(site.lease()[0], [A, B, C]), want=2)
    unheard, heard = site.frontier.exchange(*message), site.frontier.exchange(*message)
    assert heard.leases == unheard.leases
    assert heard.acks == ["refused"]
    assert site.places() == {"queue": [C], "leases": [A, B], "records": [HOME]}
    site.check()


def test_a_lease_that_ran_out_goes_to_another_and_its_late_result_is_refused(redis_client):
    site = Site(redis_client)
    [late] = site.lease(worker="ann")
    site.expire(late)
    [fresh] = site.lease(worker="bob")
    assert site.exchange(finished(late, [A]), worker="ann").acks == ["refused"]
    assert site.exchange(finished(fresh, [B]), worker="bob").acks == ["accepted"]
    assert site.places() == {"queue": [B], "records": [HOME]}
    site.check()


def test_renewing_keeps_a_lease_but_revives_none(redis_client):
    site = Site(redis_client, [A, B])
    kept, committed = site.lease(2)
    site.exchange(finished(committed))
    site.expire(kept)
    site.frontier.renew("ann", [kept, committed], AN_HOUR)
    assert site.lease(worker="bob") == []
    assert site.members("leases") == [kept]


def test_a_url_lost_twice_goes_only_to_an_idle_worker_and_alone(redis_client):
    site = Site(redis_client, [A, B])
    for _ in range(2):
        site.expire(*site.lease())
    busy = site.exchange(want=5)
    assert (busy.leases, busy.has_quarantined) == ([], True)
    idle = site.exchange(want=5, is_idle=True)
    assert (urls_of(idle.leases), idle.has_quarantined) == ([A], True)


def test_a_worker_whose_last_exchange_redis_has_forgotten_is_told_so(redis_client):
    site = Site(redis_client)
    [lease] = site.lease()
    assert site.exchange(finished(lease), previous="never seen").is_rolled_back
    assert site.places() == {"leases": [HOME]}


def test_max_pages_is_met_exactly_and_the_rest_are_counted_once(redis_client):
    site = Site(redis_client, max_pages=3)
    site.exchange(finished(site.lease()[0], [A, B, C, D]))
    site.exchange(finished(site.lease()[0], [C, D]))
    counts = site.check()
    assert (counts.scheduled, counts.tallies) == (3, {"skipped:max_pages": 2})


def test_a_dropped_page_gives_its_place_under_max_pages_to_the_next(redis_client):
    site = Site(redis_client, [A, B], max_pages=1)
    site.exchange((Skip(site.lease()[0], reason="robots", id="1"), b""))
    assert site.places() == {"queue": [B]}
    assert site.check().tallies["skipped:max_pages"] == 0


def test_a_shorter_path_found_late_is_carried_on_without_a_second_request(redis_client):
    slow, beyond = HOME + "slow", HOME + "beyond"
    site = Site(redis_client, [HOME, slow], max_depth=3)
    home, slow_lease = site.lease(2)
    site.exchange(finished(home, [A]))
    for links in [B], [C], [beyond]:
        site.exchange(finished(site.lease()[0], links))
    assert site.check().tallies == {"skipped:max_depth": 1}

    site.exchange(finished(slow_lease, [B]))
    assert site.places()["queue"] == [beyond]
    assert site.check().tallies == {"skipped:max_depth": 0}


def test_pages_wait_for_the_robots_txt_of_their_own_origin_only(redis_client):
    other = "http://site.test:8080/"
    site = Site(redis_client, [A, B], ignore_robots=False)
    [lease] = site.lease(5)
    assert urls_of([lease]) == [HOME + "robots.txt"]
    assert site.check().in_flight == 0

    robots = answered(lease)
    first, _ = site.exchange(robots, want=5).leases
    assert site.frontier.robots("https://site.test").body == b"rules"
    site.exchange(finished(first, [other, C]))
    assert urls_of(site.lease(5)) == [other + "robots.txt", C]
    assert site.places()["parked"] == [other]


def test_the_first_page_to_serve_a_body_is_its_original(redis_client):
    site = Site(redis_client, [A, B, C], skip_duplicates=True)
    error, first, second = site.lease(3)
    reply = site.exchange(
        finished(error, body_id="same"),
        finished(first, body_id="same", may_be_original=True),
        finished(second, [D], body_id="same", may_be_original=True),
    )
    assert [page.duplicate_of for page in site.records()] == [None, None, B]
    assert reply.acks == ["accepted", "accepted", "duplicate"]
    assert reply.state == "done"


def test_more_links_than_lua_can_unpack(redis_client):
    site = Site(redis_client, max_depth=5)
    site.exchange(finished(site.lease()[0], [f"{HOME}{n}" for n in range(9000)]))
    assert site.check().queued == 9000


def test_out_of_time_a_site_starts_nothing_and_ends_with_its_last_lease(redis_client):
    site = Site(redis_client, [A, B])
    [lease] = site.lease()
    site.limits.deadline = 1
    assert site.lease(worker="bob") == []
    assert site.exchange(finished(lease, [C])).state == "done"
    assert site.check().tallies == {"skipped:max_time": 2}


@pytest.mark.parametrize("lost", ["seen", "queue", "in_flight", "records"])
def test_a_site_that_has_lost_a_key_never_ends_as_done(redis_client, lost):
    site = Site(redis_client)
    site.exchange(finished(site.lease()[0], [A]))
    redis_client.delete(f"{site.keys.site}:{lost}")
    reply = site.exchange(want=1)
    if reply.leases:
        reply = site.exchange(finished(reply.leases[0]))
    assert reply.state == "damaged"


def test_an_erased_site_stays_erased_whatever_workers_send(redis_client):
    site = Site(redis_client, [A, B], max_depth=1)
    [lease] = site.lease()
    site.frontier.erase()
    assert site.exchange(finished(lease, [C]), want=1).state == "gone"
    site.frontier.renew("ann", [lease], AN_HOUR)
    assert redis_client.keys() == []


def test_a_robots_txt_that_was_dropped_at_the_deadline_is_requested_in_a_retry(redis_client):
    other = "http://site.test:8080/"
    site = Site(redis_client, [A, B], ignore_robots=False)
    first, second = site.exchange(answered(site.lease()[0]), want=2).leases
    site.limits.deadline = 1
    assert site.exchange(finished(first, [other]), finished(second, status=500)).state == "done"

    site.limits.deadline, site.limits.round, site.limits.purpose = None, 1, "retry"
    site.exchange(finished(site.lease()[0], [other + "new"]))
    assert urls_of(site.lease()) == [other + "robots.txt"]
