"""Drives the site scripts by hand, in place of a worker, and looks at every key that they keep."""

from itertools import chain, count

import msgspec

from dcrawl._frontier.codec import Packer, RobotsFile, Unpacker, encode_record
from dcrawl._frontier.commits import (
    FinishPage,
    FinishRobots,
    FollowList,
    HostReport,
    LinkSource,
    OfferedFollow,
    Requeue,
)
from dcrawl._frontier.keys import WAKE_CHANNEL, SiteKeys
from dcrawl._frontier.messages import Exchange, Limits, SeedPart, SiteSpec
from dcrawl._frontier.seeds import seed_all, seeding_call
from dcrawl._frontier.site import SiteFrontier
from dcrawl._frontier.store import Store
from dcrawl._frontier.tasks import Task, pack_links, url_id
from dcrawl._model.page import Page

HOME = "https://site.test/"
AN_HOUR = 3_600_000


def pack_page(page):
    return Packer().pack(encode_record(page))


def urls_of(leases):
    return [Task.of_lease(lease).url for lease in leases]


def source_of(lease, **details):
    task = Task.of_lease(lease)
    return LinkSource(task.url, url_id(task.url), task.depth, clicks=1, hops=0, **details)


def finished(lease, links=(), health=None, status=200, **source):
    """The commit and payload for a page or a check. One with status 500 is left for a retry."""
    task = Task.of_lease(lease)
    commit = FinishPage(lease, HostReport(health), source=source_of(lease, **source))
    commit.links, commit.fetched = pack_links(links) or None, status == 200
    if task.checked_as or status != 200:
        commit.tallies = [f"{'check' if task.checked_as else 'status'}:{status}"]
    commit.retry_task = str(task) if status == 500 else None
    page = Page(task.url, status, depth=task.depth, links=list(links), checked_as=task.checked_as)
    return commit, pack_page(page)


def following(outcome, *follows):
    """Add FollowRequests to the commit and payload of a page."""
    commit, payload = outcome
    offered = [
        OfferedFollow(f.key, url_id(f.key), url_id(f.key, "follow"), json_of(f), bool(f.meta))
        for f in follows
    ]
    commit.follows = FollowList(offered, {})
    commit.preferred = [follow.key for follow in follows if follow.prefer]
    return commit, payload


def json_of(value):
    return msgspec.json.encode(value).decode()


def answered(lease, lifetime=AN_HOUR, unanswered=False, text=b"rules"):
    """The commit and payload for a robots.txt."""
    origin = Task.of_lease(lease).parent
    commit = FinishRobots(
        lease, origin=origin, crawl_delay=0, lifetime=lifetime, unanswered=unanswered
    )
    return commit, RobotsFile(text).pack()


def retried(lease, delay=None, **host):
    return Requeue(lease, HostReport(**host), delay=delay), b""


class Site:
    """Leases last an hour, so time passes only where a test moves it."""

    def __init__(self, client, seeds=(HOME,), crawl_id="crawl", hostname="site.test", **limits):
        self.client = client
        self.keys = SiteKeys(crawl_id, hostname)
        self.frontier = SiteFrontier(Store(client), crawl_id, hostname)
        self.limits = Limits(**{"concurrency": 100, "interval": 0, "ignore_robots": True} | limits)
        self._tokens = (f"token{number}" for number in count())
        if seeds:
            self.seed(seeds, last=True)

    def seed(self, urls, last):
        seed_all(
            Store(self.client),
            [
                seeding_call(
                    self.frontier, SeedPart(pack_links(urls)), self.limits, SiteSpec(), last
                )
            ],
        )

    def message(self, *outcomes, worker="ann", want=0, open=0, **details):
        commits = [commit for commit, _ in outcomes]
        site, token = self.frontier.id, next(self._tokens)
        exchange = Exchange(
            site, worker, WAKE_CHANNEL, self.limits, token, AN_HOUR, commits, open, want
        )
        exchange = msgspec.structs.replace(exchange, **{"reclaim": True} | details)
        return exchange, [payload for _, payload in outcomes]

    def exchange(self, *outcomes, **details):
        return self.frontier.exchange(*self.message(*outcomes, **details))

    def lease(self, want=1, **details):
        return self.exchange(want=want, **details).leases

    def expire(self, *leases):
        self.client.zadd(f"{self.keys.site}:leases", dict.fromkeys(leases, 1), xx=True)

    def let_retries_come_due(self):
        for task in self.members("delayed"):
            self.client.zadd(f"{self.keys.site}:delayed", {task: 1})

    def members(self, name):
        key = f"{self.keys.site}:{name}"
        read = self.client.zrange if name in ("leases", "delayed") else self.client.lrange
        return [member.decode() for member in read(key, 0, -1)]

    def live_members(self, name):
        """The members, less the stale entries that a promotion or a displacement has left."""
        members = self.members(name)
        if not self.limits.indexed or name not in ("queue", "parked", "reserve"):
            return members
        entries = [entry.decode().split(" ", 2) for entry in self.hash("index").values()]
        live = {task for _, place, task in entries if place == name}
        return [m for m in dict.fromkeys(members) if m in live or not m.startswith("page ")]

    def hash(self, name):
        return self.client.hgetall(f"{self.keys.site}:{name}")

    def records(self):
        return [
            Unpacker(self.frontier.dictionary).unpack(stored)
            for stored in self.frontier.records(0, 10**6)
            if stored  # or else it was withdrawn
        ]

    def places(self, checks=False):
        """The pages, or else the checks, in each place where one can be, less the empty places."""
        places = {}
        for name in "preferred", "queue", "delayed", "parked", "suspects", "leases":
            leases = [m if name == "leases" else f"- {m}" for m in self.live_members(name)]
            tasks = [task for task in map(Task.of_lease, leases) if task.kind.startswith("page")]
            places[name] = [task.url for task in tasks if bool(task.checked_as) == checks]
        places["records"] = [p.url for p in self.records() if bool(p.checked_as) == checks]
        return {name: urls for name, urls in places.items() if urls}

    def check(self):
        """Each page and each check is in one place, and the counters agree with the places."""
        pages, checks, counts = self.places(), self.places(checks=True), self.frontier.counts()
        page_urls, check_urls = (list(chain(*places.values())) for places in (pages, checks))
        records, leases = (pages.get(n, []) + checks.get(n, []) for n in ("records", "leases"))
        for urls in page_urls, check_urls, records:
            assert len(urls) == len(set(urls))
        assert counts.scheduled == len(page_urls) + len(check_urls)
        assert int(self.client.hget(self.keys.site, "checked") or 0) == len(check_urls)
        assert (counts.in_flight, counts.finished) == (len(leases), len(records))
        assert counts.scheduled == counts.queued + counts.in_flight + counts.finished
        return counts
