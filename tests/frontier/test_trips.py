"""Several sites' exchanges in one round trip."""

import pytest

from dcrawl import DcrawlError
from dcrawl._frontier.site import exchange_all
from dcrawl._frontier.store import Store
from tests.support.frontier import AN_HOUR, HOME, Site, urls_of


def sites_and_calls(client, count):
    sites = [Site(client, [f"{HOME}{n}"], crawl_id=f"crawl{n}") for n in range(count)]
    return sites, [site.frontier.call(*site.message(want=1)) for site in sites]


def leased(replies):
    return [url.removeprefix(HOME) for reply in replies for url in urls_of(reply.leases)]


def test_each_site_gets_its_own_reply_though_redis_has_yet_to_learn_the_script(real_redis):
    sites, calls = sites_and_calls(real_redis.client, 70)
    replies = exchange_all(Store(real_redis.url), calls, lambda: False)
    assert leased(replies) == [str(n) for n in range(70)]
    assert [site.check().in_flight for site in sites] == [1] * 70


def test_the_caller_works_on_for_as_long_as_redis_does_not_answer(real_redis):
    _, calls = sites_and_calls(real_redis.client, 2)
    rounds = []

    def meanwhile():
        rounds.append("done")
        if len(rounds) == 3:
            real_redis.client.client_unpause()
        return len(rounds) < 3

    store = Store(real_redis.url)
    list(exchange_all(store, calls, lambda: False))
    real_redis.client.client_pause(AN_HOUR, all=False)
    assert leased(exchange_all(store, calls, meanwhile)) == ["0", "1"]
    assert len(rounds) == 3


def test_replies_that_nobody_waited_for_are_not_taken_for_later_ones(real_redis):
    _, calls = sites_and_calls(real_redis.client, 3)
    store = Store(real_redis.url)
    list(exchange_all(store, calls, lambda: False))
    real_redis.client.client_pause(AN_HOUR, all=False)
    with pytest.raises(ZeroDivisionError):
        list(exchange_all(store, calls[:2], lambda: 1 / 0))
    real_redis.client.client_unpause()
    assert leased(exchange_all(store, calls[2:], lambda: False)) == ["2"]


def test_the_sites_before_one_that_is_refused_still_hear(real_redis):
    sites, calls = sites_and_calls(real_redis.client, 3)
    real_redis.client.set(sites[1].keys.site, "not a hash")
    replies = exchange_all(Store(real_redis.url), calls, lambda: False)
    assert leased([next(replies)]) == ["0"]
    with pytest.raises(DcrawlError, match="WRONGTYPE"):
        next(replies)
