from dcrawl._frontier.commits import AddLinks
from dcrawl._frontier.tasks import url_id
from tests.support.frontier import HOME, Site, source_of


def claim(site, lease, numbers):
    ids = [url_id(f"{HOME}{n}", "off_site") for n in numbers]
    reply = site.exchange((AddLinks(lease, source=source_of(lease), skips={"off_site": ids}), b""))
    return reply.state, site.frontier.counts().tallies["skipped:off_site"]


def sets_of(site):
    return site.client.keys(f"{site.keys.site}:seen*")


def test_a_small_site_has_one_set(redis_client):
    site = Site(redis_client, [f"{HOME}{n}" for n in range(10)])
    assert len(sets_of(site)) == 1


def test_each_id_is_claimed_once_however_often_the_sets_have_split(redis_client):
    site = Site(redis_client)
    [lease] = site.lease()
    assert claim(site, lease, range(2000)) == ("running", 2000)
    assert claim(site, lease, range(5000)) == ("running", 5000)
    sizes = [redis_client.scard(key) for key in sets_of(site)]
    assert sum(sizes) == 5001
    assert max(sizes) <= 512


def test_a_stock_redis_packs_every_set_and_erase_finds_them_all(real_redis):
    site = Site(real_redis.client)
    lease = site.lease()[0]
    for start in range(0, 200_000, 10_000):
        claim(site, lease, range(start, start + 10_000))
    assert len(sets_of(site)) > 1000  # more than one call of erase removes
    assert {real_redis.client.object("encoding", key) for key in sets_of(site)} == {b"intset"}
    site.frontier.erase()
    assert real_redis.client.keys() == []


def test_a_set_that_vanished_is_noticed_before_it_doubles_pages(redis_client):
    site = Site(redis_client)
    [lease] = site.lease()
    claim(site, lease, range(1000))
    redis_client.delete(f"{site.keys.site}:seen:3")
    assert claim(site, lease, range(1000))[0] == "damaged"
