"""Hypothesis plays any number of unreliable workers, and their user, against the scripts."""

import json
from itertools import chain, zip_longest
from random import Random

from fakeredis import FakeRedis
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from dcrawl import Coordinator
from dcrawl._coordinator.placing import Arrival, SeedPlacer
from dcrawl._frontier.commits import (
    Exclude,
    FinishPage,
    FinishRescan,
    LinkSource,
    OfferAgain,
    Release,
    UnrecordedLink,
)
from dcrawl._frontier.messages import PendingCheck, SiteReport
from dcrawl._frontier.registry import Registry
from dcrawl._frontier.site import reopen_all
from dcrawl._frontier.store import Store
from dcrawl._frontier.tasks import Task, pack_links, url_id
from dcrawl._model.follow import FollowRequest
from dcrawl._web.scope import SeededSite
from tests.support.frontier import AN_HOUR, HOME, Site, answered, finished, following, retried
from tests.support.graphs import breadth_first, graphs

workers = st.sampled_from(["ann", "bob", "cy"])
seeds = st.integers(0, 2**16)
raises = st.sampled_from([1, 1, 0, 2, None])


class Fleet(RuleBasedStateMachine):
    def __init__(self, client):
        super().__init__()
        client.flushall()
        self.client = client
        self.registry = Registry(Store(client))
        self.heard = []  # every lease that a worker was ever told of, stale ones too
        self.sent = []
        self.reports = []  # every one that was ever made, to come again late
        self.seeds, self.counted_seeds = {HOME}, {HOME}
        self.rules_version = 0  # as the workers know it
        self.details = {}  # by lease, what came with it of a Follow
        self.first_follows = {}  # by URL
        self.is_out_of_time = self.has_been_out_of_time = False

    @initialize(
        graph=graphs(max_size=12),
        max_depth=st.sampled_from([1, None, 0, 2, None, 3]),
        max_pages=st.sampled_from([3, None, 1, 2, None, 5, 8]),
        has_spider=st.booleans(),
        seed=seeds,
    )
    def submit(self, graph, max_depth, max_pages, has_spider, seed):
        self.graph = graph
        self.set_limits(max_pages, max_depth)
        # Some assets are pages too, and some URLs fail until they are mended.
        random, urls = Random(seed), [url for url in graph.links if url.startswith(HOME)]
        assets = [*urls, *(f"{HOME}{n}.png" for n in range(3))]
        self.assets = {url: random.sample(assets, 3) for url in urls} | {HOME: urls}
        self.failing = {url for url in assets if random.random() < 0.4} - {HOME}

        # With a spider, some links are Follows, and some of those are preferred.
        self.follows = {
            (url, link): FollowRequest(link, meta={"from": url}, prefer=random.random() < 0.5)
            for url in urls
            for link in self.graph.links[url]
            if has_spider and link.startswith(HOME) and random.random() < 0.5
        }
        self.crawl = Coordinator(self.client).submit(
            HOME, max_depth=max_depth, max_pages=max_pages, spider="shop@1" if has_spider else None
        )
        self.site = Site(self.client, None, self.entry().id)
        self.catch_up()

    def set_limits(self, max_pages, max_depth):
        self.page_limit, self.max_depth = max_pages, max_depth

    @property
    def reachable(self):
        searches = (breadth_first(self.graph, self.max_depth, seed) for seed in self.seeds)
        return set().union(*searches)

    @property
    def max_pages(self):
        return self.page_limit or len(self.reachable)

    def entry(self):
        return self.registry.get(self.crawl.name)

    def catch_up(self):
        """As a worker does: report a site that is done, and take up the crawl's present round."""
        counts = self.site.frontier.counts()
        if counts.state == "done":
            done = SiteReport(
                "site.test", "done", counts.fetched, 0, counts.round, counts.generation
            )
            self.reports.append(done)
            self.report(done)
        self.site.limits = self.entry().limits()
        self.site.limits.concurrency = 1000
        self.site.limits.deadline = 1 if self.is_out_of_time else None

    def report(self, report):
        to_reopen = self.registry.claim_sites(self.entry(), [report], 0).to_reopen
        reopen_all(Store(self.client), self.entry().id, to_reopen, self.entry().limits())

    def send(self, *outcomes, want=0, worker="ann", is_heard=True, **details):
        is_running = self.entry().state == "running"
        message = self.site.message(*outcomes, want=want * is_running, worker=worker, **details)
        message[0].rules_version = self.rules_version
        self.sent.append(message)
        reply = self.deliver(message)
        if reply.is_rolled_back:
            self.rules_version = reply.rules_version
            return self.send(*outcomes, want=want, worker=worker, is_heard=is_heard, **details)
        if not is_heard:
            reply = self.deliver(message)
        self.heard += reply.leases
        self.catch_up()
        return reply

    def deliver(self, message):
        """Run an exchange, and check what it hands out against the Follows that it has taken."""
        reply = self.site.frontier.exchange(*message)
        for commit, ack in zip(message[0].commits, reply.acks, strict=False):
            is_page = isinstance(commit, FinishPage) and " page " in commit.lease
            if ack == "accepted" and (is_page or isinstance(commit, OfferAgain)):
                for offered in commit.follows.offered if commit.follows else ():
                    self.first_follows.setdefault(offered.key, offered.details)
        for lease, details in zip_longest(reply.leases, reply.follows, fillvalue=""):
            self.details[lease] = details
            url = Task.of_lease(lease).url
            if " page " in lease and url not in self.late():
                assert details == self.first_follows.get(url, "")
        return reply

    def late(self):
        """A page's Follow to itself comes too late, and others only once it has a good record."""
        firsts = {url: json.loads(details) for url, details in self.first_follows.items()}
        return {url for url, follow in firsts.items() if follow["meta"]["from"] == url}

    def outcome_of(self, lease):
        commit, payload = self.plain_outcome_of(lease)
        if isinstance(commit, FinishPage):
            commit.followed = bool(self.details.get(lease))
        return commit, payload

    def plain_outcome_of(self, lease):
        task, entry = Task.of_lease(lease), self.entry()
        if task.kind == "rescan":
            return self.rescan(lease), b""
        if task.kind == "robots":
            return answered(lease)
        if task.url in entry.options().exclude and not task.seeded:
            return Exclude(lease, revision=entry.revision), b""
        if task.url in self.failing:
            return finished(lease, status=500)
        if task.checked_as or task.url in self.graph.broken:
            return finished(lease)
        if lease in self.site.members("leases"):
            self.enqueue_checks(self.assets[task.url])
        return self.with_links(lease)

    def with_links(self, lease):
        task = Task.of_lease(lease)
        links = dict.fromkeys(self.graph.links[task.url])
        follows = [self.follows[task.url, url] for url in links if (task.url, url) in self.follows]
        plain = [u for u in links if u.startswith(HOME) and (task.url, u) not in self.follows]
        return following(finished(lease, plain), *follows) if follows else finished(lease, plain)

    def rescan(self, lease):
        """Send all that a step of a rescan sends ahead, and return the commit that would end it."""
        pages = [page for page in self.site.records() if not page.checked_as]
        good = [p for p in pages if p.status == 200 and p.url not in self.graph.broken]
        if Task.of_lease(lease).depth == 2:  # the step that only shortens paths
            return FinishRescan(lease)
        if Task.of_lease(lease).depth:
            seeds = LinkSource("-", "-", depth=0, clicks=0, hops=0, seeded=True)
            commits = [
                OfferAgain(lease, source=seeds, links=pack_links(self.site.frontier.seeds()))
            ]
            for page in good:
                old, _ = self.with_links(f"- {Task('page', page.url, page.depth)}")
                found = {name: getattr(old, name) for name in ("links", "follows", "preferred")}
                commits.append(OfferAgain(lease, source=old.source, **found))
        else:
            urls = {*self.site.frontier.seeds(), *chain(*(self.graph.links[p.url] for p in good))}
            urls -= {*(page.url for page in pages), *self.site.frontier.set_aside()}
            links = [UnrecordedLink(u, url_id(u), None, url_id(u, "follow")) for u in sorted(urls)]
            commits = [Release(lease, unrecorded=links)]
            if lease in self.site.members("leases"):
                self.first_follows = {u: f for u, f in self.first_follows.items() if u not in urls}
        self.send(*((commit, b"") for commit in commits))
        return FinishRescan(lease, reasons=["max_pages", "max_depth"])

    def enqueue_checks(self, urls):
        tasks = {url: str(Task("page:asset", url)) for url in urls}
        checks = [PendingCheck(url_id(u), url_id(u, "check"), tasks[u], "public") for u in urls]
        self.site.frontier.enqueue_checks(checks, may_create=False)
        self.registry.add_to_next_round(self.entry(), ["site.test"])

    def some_leases(self, seed):
        """Mostly live ones, so that the crawl gets somewhere."""
        random, live = Random(seed), self.site.members("leases")
        return [lease for lease in self.heard if random.random() < (0.6 if lease in live else 0.1)]

    @rule(worker=workers, want=st.integers(1, 4), is_idle=st.booleans(), is_heard=st.booleans())
    def lease(self, worker, want, is_idle, is_heard):
        self.send(want=want, worker=worker, is_idle=is_idle, is_heard=is_heard)

    @rule(worker=workers, want=st.integers(0, 4), seed=seeds, is_heard=st.booleans())
    def commit(self, worker, want, seed, is_heard):
        live, leases = self.site.members("leases"), self.some_leases(seed)
        outcomes = list(map(self.outcome_of, leases))
        before = set(self.site.places().get("records", []))
        self.send(*outcomes, want=want, worker=worker, is_heard=is_heard)
        pages = {
            Task.of_lease(commit.lease).url
            for commit, record in outcomes
            if commit.lease in live and " page " in commit.lease and record
        }
        recorded = set(self.site.places().get("records", [])) - before
        assert recorded <= pages
        assert pages - recorded <= self.first_follows.keys()  # these are requested again

    @rule(steps=st.integers(1, 20), checks_are_slow=st.booleans())
    def work_soundly(self, steps, checks_are_slow=True):
        """Without this, few examples would get as far as the checks or a retry."""
        this_round = self.site.limits.round
        for _ in range(steps):
            leases = self.site.members("leases")
            pages = [lease for lease in leases if " page:" not in lease]
            outcomes = map(self.outcome_of, pages if checks_are_slow and pages else leases)
            self.site.let_retries_come_due()
            reply = self.send(*outcomes, want=5, is_idle=True)
            if reply.state != "running" or self.site.limits.round != this_round:
                return

    @rule(seed=seeds, delay=st.sampled_from([None, AN_HOUR]))
    def requeue(self, seed, delay):
        self.send(*(retried(lease, delay) for lease in self.some_leases(seed)))

    @precondition(lambda self: self.sent)
    @rule(seed=seeds)
    def replay_an_old_message(self, seed):
        self.deliver(Random(seed).choice(self.sent))

    @rule(seed=seeds)
    def let_time_pass(self, seed):
        self.site.let_retries_come_due()
        if leases := self.some_leases(seed):
            self.site.expire(*leases)

    @rule(seed=seeds)
    def renew(self, seed):
        self.site.frontier.renew("ann", self.some_leases(seed), AN_HOUR)

    @precondition(lambda self: self.entry().has_run_out or not self.entry().has_ended)
    @rule(seed=seeds, ends=st.sampled_from(["before it counts", "once it counts", "as it should"]))
    def add_a_seed(self, seed, ends):
        """Other rules come between the steps of an add, as they do after its death."""
        url = Random(seed).choice(sorted(self.assets))
        self.seeds.add(url)
        if ends == "as it should":
            self.crawl.add(url)
        else:
            placer = SeedPlacer(Store(self.client), self.entry())
            placer.leave_seeds(placer.find_sites([SeededSite("site.test", [url])]), Arrival())
        if ends == "once it counts":
            self.registry.reopen(self.entry(), ["site.test"], has_seeds=True)
        if ends != "before it counts":
            self.counted_seeds = set(self.seeds)

    @precondition(lambda self: self.reports)
    @rule(seed=seeds)
    def report_late(self, seed):
        self.report(Random(seed).choice(self.reports))

    @invariant()
    def a_crawl_that_is_done_has_claimed_its_seeds_and_left_no_work(self):
        if self.entry().has_run_out:
            assert self.site.frontier.counts().state == "done"
            assert self.counted_seeds <= set(self.site.frontier.seeds())

    @precondition(lambda self: self.site.limits.round or len(self.sent) > 20)
    @rule()
    def reach_the_deadline(self):
        self.is_out_of_time = self.has_been_out_of_time = True
        self.catch_up()

    @precondition(lambda self: self.entry().state in ("done", "failed"))
    @rule(seed=seeds)
    def mend_some_and_retry(self, seed):
        random = Random(seed)
        self.failing = {url for url in sorted(self.failing) if random.random() < 0.3}
        self.is_out_of_time = False
        self.crawl.retry()
        self.catch_up()

    @precondition(lambda self: self.entry().state != "cancelled")
    @rule(pages=raises, depth=raises, steps_before=st.sampled_from([20, 0, 2]))
    def raise_the_limits(self, pages, depth, steps_before):
        """By so much each. None lifts a limit."""
        options = self.entry().options()
        max_pages = None if None in (pages, options.max_pages) else options.max_pages + pages
        max_depth = None if None in (depth, options.max_depth) else options.max_depth + depth
        if (max_pages, max_depth) != (options.max_pages, options.max_depth):
            self.work_soundly(steps_before)
            self.crawl.adjust(max_pages=max_pages, max_depth=max_depth)
            self.set_limits(max_pages, max_depth)
            self.catch_up()

    @precondition(lambda self: not self.entry().has_ended)
    @rule(seed=seeds)
    def change_the_exclusions(self, seed):
        random = Random(seed)
        self.crawl.adjust(exclude=[url for url in self.assets if random.random() < 0.2])
        self.catch_up()

    @precondition(lambda self: not self.entry().has_ended)
    @rule(command=st.sampled_from(["pause", *["resume"] * 12, "cancel"]))
    def control(self, command):
        expected = {"pause": "paused", "resume": "running", "cancel": "cancelled"}[command]
        assert self.registry.control(self.entry(), command).state == expected

    @invariant()
    def each_url_is_in_one_place_and_the_counters_agree(self):
        counts = self.site.check()
        pages = set(chain(*self.site.places().values()))
        assert len(pages) <= self.max_pages
        assert pages <= self.reachable
        if counts.finished < counts.scheduled:
            assert counts.state == "running"
        elif not counts.generation:  # a reopened site runs on, as for a rescan
            assert counts.state == "done"

    @precondition(lambda self: self.follows)
    @invariant()
    def preferred_pages_are_first_in_line(self):
        entries = self.site.hash("index").items()
        preferred = {url.decode() for url, entry in entries if b"p" in entry.split(b" ")[0]}
        reserve = {task.split()[1] for task in self.site.live_members("reserve")}
        places = self.site.places()
        assert preferred.isdisjoint({*places.get("queue", ()), *reserve})
        begun = preferred.intersection([*places.get("leases", ()), *places.get("delayed", ())])
        assert int(self.client.hget(self.site.keys.site, "preferred_open") or 0) == len(begun)
        if self.site.members("preferred_reserve"):
            displaceable = self.client.zrange(f"{self.site.keys.site}:displaceable", 0, -1)
            assert {url.decode() for url in displaceable} <= preferred

    @precondition(lambda self: self.follows)
    @invariant()
    def only_unfinished_pages_have_details(self):
        good = {
            page.url for page in self.site.records() if page.status == 200 and not page.checked_as
        }
        assert good.isdisjoint(url.decode() for url in self.site.hash("follows"))

    def teardown(self):
        """From any state, the death of all these workers and one sound one finish the crawl."""
        if not hasattr(self, "site") or self.entry().state == "cancelled":
            return
        if leases := self.site.members("leases"):
            self.site.expire(*leases)
        if self.seeds != self.counted_seeds:
            self.add_a_seed(0, "as it should")
        if not self.entry().has_ended:
            self.registry.control(self.entry(), "resume")
            self.crawl.adjust(exclude=[])
        self.finish()
        self.raise_the_limits(pages=1, depth=1, steps_before=0)
        self.finish()
        self.failing.clear()
        self.mend_some_and_retry(0)
        self.finish()

        self.each_url_is_in_one_place_and_the_counters_agree()
        if not (self.has_been_out_of_time or self.entry().options().exclude):
            pages = self.site.places()["records"]
            assert len(pages) == min(self.max_pages, len(self.reachable))
            self.check_the_skip_counts(pages)
            records = self.site.records()
            assert {page.status for page in records} == {200}
            if len(pages) == len(self.reachable):
                assets = chain(*(self.assets[url] for url in pages if url not in self.graph.broken))
                assert {page.url for page in records} == {*pages, *assets}

    def check_the_skip_counts(self, pages):
        """Each URL that a page links to has a record, or counts once as kept out by a limit."""
        links = chain(*(self.graph.links[url] for url in pages if url not in self.graph.broken))
        kept_out = self.seeds.union(url for url in links if url.startswith(HOME)).difference(pages)
        assert sum(self.crawl.status().skipped.values()) == len(kept_out)

    def finish(self):
        self.catch_up()
        for _ in range(4):  # rounds
            self.work_soundly(100)
        assert self.entry().has_ended


def test_no_order_of_events_breaks_the_frontier(redis_client):
    examples = 10 if isinstance(redis_client, FakeRedis) else 60  # fakeredis is much slower
    thorough = settings(max_examples=examples, stateful_step_count=40)
    run_state_machine_as_test(lambda: Fleet(redis_client), settings=thorough)
