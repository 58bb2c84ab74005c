"""Many commits in one exchange share their commands, and still count one by one."""

from dcrawl._frontier.tasks import url_id
from tests.support.frontier import HOME, Site, finished


def leased_pages(client, count, crawl_id="crawl"):
    site = Site(client, [f"{HOME}{n}" for n in range(2 * count + 1)], crawl_id)
    return site, site.lease(count)


def test_more_commits_take_no_more_commands(real_redis):
    client, commands = real_redis.client, []
    for count in 3, 40:
        client.flushall()
        site, leases = leased_pages(client, count)
        outcomes = [finished(lease, body_id=lease, may_be_original=True) for lease in leases]
        outcomes[0][0].skips = {"off_site": [url_id(str(n)) for n in range(count)]}
        client.config_resetstat()
        assert len(site.exchange(*outcomes, want=count).leases) == count
        stats = client.info("commandstats")
        # Whether the limiter's expiry is moved depends on the clock.
        commands.append(
            {name: of["calls"] for name, of in stats.items() if name[8:] not in ("pttl", "pexpire")}
        )
        assert site.check().tallies["skipped:off_site"] == count
    assert commands[0] == commands[1]


def test_only_the_commits_without_a_lease_are_refused(redis_client):
    site, (kept, lost, doubled) = leased_pages(redis_client, 3)
    site.expire(lost)
    site.exchange(worker="bob")
    acks = site.exchange(*map(finished, (kept, lost, doubled, doubled))).acks
    assert acks == ["accepted", "refused", "accepted", "refused"]
    assert (site.check().finished, site.check().in_flight) == (2, 0)


def test_the_first_of_equal_bodies_in_one_exchange_is_the_original(redis_client):
    site, leases = leased_pages(redis_client, 3)
    site.exchange(*(finished(lease, body_id="same", may_be_original=True) for lease in leases))
    assert [page.duplicate_of for page in site.records()] == [None, f"{HOME}0", f"{HOME}0"]
