"""A spider's login in the scripts, where a test chooses the order of events."""

from dcrawl._frontier.tasks import Task
from tests.support.frontier import HOME, Site, answered

LOGS_IN = {"login_origin": HOME.rstrip("/")}


def kinds_of(leases):
    return [Task.of_lease(lease).kind for lease in leases]


def test_it_follows_a_robots_txt_that_is_in_quarantine(redis_client):
    site = Site(redis_client, indexed=True, ignore_robots=False)
    for _ in range(2):
        site.expire(*site.lease(**LOGS_IN))

    leases = site.lease(is_idle=True, **LOGS_IN)

    assert kinds_of(leases) == ["robots"]
    assert kinds_of(site.exchange(answered(*leases), want=9, **LOGS_IN).leases) == ["login"]
