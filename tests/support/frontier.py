"""Drives the site scripts by hand, in place of a worker, and looks at every key that they keep."""

import itertools

import msgspec

from dcrawl._frontier.codec import Packer, RobotsFile, Unpacker, encode_record
from dcrawl._frontier.keys import WAKE_CHANNEL, SiteKeys
from dcrawl._frontier.messages import (
    Exchange,
    Limits,
    Result,
    RobotsNews,
    SiteSpec,
    Source,
    Task,
    pack_links,
    url_id,
)
from dcrawl._frontier.site import SiteFrontier, seed_all
from dcrawl._frontier.store import Store
from dcrawl._model.page import Page

HOME = "https://site.test/"
AN_HOUR = 3_600_000


def pack_page(page):
    return Packer().pack(encode_record(page))


def urls_of(leases):
    return [Task.of_lease(lease).url for lease in leases]


def finished(lease, links=(), **details):
    """The result and payload for a page that was fetched."""
    task = Task.of_lease(lease)
    source = Source(task.url, url_id(task.url), task.depth, clicks=1, hops=0)
    result = Result(lease, "finish", source, pack_links(links) or None, fetched=True, **details)
    return result, pack_page(Page(task.url, depth=task.depth, links=list(links)))


def answered(lease, lifetime=AN_HOUR, unanswered=False, text=b"rules"):
    """The result and payload for a robots.txt."""
    news = RobotsNews(Task.of_lease(lease).parent, 0, lifetime, unanswered)
    return Result(lease, "close", robots=news), msgspec.msgpack.encode(RobotsFile(text))


def retried(lease, delay=None, **details):
    return Result(lease, "retry", task=str(Task.of_lease(lease)), delay=delay, **details), b""


class Site:
    """Leases last an hour, so time passes only where a test moves it."""

    def __init__(self, client, seeds=(HOME,), crawl_id="crawl", **limits):
        self.client = client
        self.keys = SiteKeys(crawl_id, "site.test")
        self.frontier = SiteFrontier(Store(client), crawl_id, "site.test")
        self.limits = Limits(**{"concurrency": 100, "interval": 0, "ignore_robots": True} | limits)
        self._tokens = (f"token{number}" for number in itertools.count())
        if seeds:
            self.seed(seeds, last=True)

    def seed(self, urls, last):
        seed_all(Store(self.client), [self.frontier.seeding(urls, self.limits, SiteSpec(), last)])

    def message(self, *outcomes, worker="ann", want=0, open=0, **details):
        results = [result for result, _ in outcomes]
        site, token = self.frontier.id, next(self._tokens)
        exchange = Exchange(
            site, worker, WAKE_CHANNEL, self.limits, token, AN_HOUR, results, open, want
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

    def records(self):
        return [
            Unpacker(self.frontier.dictionary).unpack(stored)
            for stored in self.frontier.records(0, 10**6)
        ]

    def places(self):
        """The pages in each place where a page can be. Empty places are left out."""
        places = {}
        for name in "queue", "delayed", "parked", "suspects", "leases":
            leases = [m if name == "leases" else f"- {m}" for m in self.members(name)]
            places[name] = [task.url for task in map(Task.of_lease, leases) if task.kind == "page"]
        places["records"] = [page.url for page in self.records()]
        return {name: urls for name, urls in places.items() if urls}

    def check(self):
        """Each URL is in exactly one place, and the counters agree with the places."""
        places, counts = self.places(), self.frontier.counts()
        everywhere = [url for urls in places.values() for url in urls]
        assert len(everywhere) == len(set(everywhere)) == counts.scheduled
        assert counts.in_flight == len(places.get("leases", []))
        assert counts.finished == len(places.get("records", []))
        assert counts.scheduled == counts.queued + counts.in_flight + counts.finished
        return counts
