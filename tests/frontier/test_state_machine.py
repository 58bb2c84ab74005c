"""Hypothesis plays any number of unreliable workers against the scripts."""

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
from dcrawl._frontier.messages import Task
from dcrawl._frontier.registry import Registry
from dcrawl._frontier.store import Store
from tests.support.frontier import AN_HOUR, HOME, Site, answered, finished, retried
from tests.support.graphs import breadth_first, graphs

workers = st.sampled_from(["ann", "bob", "cy"])
seeds = st.integers(0, 2**16)


class Fleet(RuleBasedStateMachine):
    def __init__(self, client):
        super().__init__()
        client.flushall()
        self.client = client
        self.registry = Registry(Store(client))
        self.heard = []  # every lease that a worker was ever told of, stale ones too
        self.sent = []
        self.expected_state = "running"

    @initialize(
        graph=graphs(max_size=12),
        max_depth=st.none() | st.integers(0, 4),
        max_pages=st.none() | st.integers(1, 12),
    )
    def submit(self, graph, max_depth, max_pages):
        self.graph = graph
        self.reachable = breadth_first(graph, max_depth).keys()
        self.max_pages = max_pages or len(self.reachable)
        self.crawl = Coordinator(self.client).submit(HOME, max_depth=max_depth, max_pages=max_pages)
        self.site = Site(self.client, None, self.crawl._crawl.entry.id)
        self.site.limits = self.crawl._crawl.entry.limits()
        self.site.limits.concurrency = 1000

    def send(self, *outcomes, want=0, worker="ann", is_heard=True, **details):
        is_running = any(crawl.state == "running" for crawl in self.registry.live())
        message = self.site.message(*outcomes, want=want * is_running, worker=worker, **details)
        self.sent.append(message)
        reply = self.site.frontier.exchange(*message)
        if not is_heard:
            reply = self.site.frontier.exchange(*message)
        self.heard += reply.leases

    def outcome_of(self, lease):
        task = Task.of_lease(lease)
        if task.kind == "robots":
            return answered(lease)
        links = [] if task.url in self.graph.broken else self.graph.links[task.url]
        return finished(lease, [link for link in dict.fromkeys(links) if link.startswith(HOME)])

    def some_leases(self, seed):
        """Mostly live ones, so that the crawl gets somewhere."""
        random, live = Random(seed), self.site.members("leases")
        return [lease for lease in self.heard if random.random() < (0.6 if lease in live else 0.1)]

    @rule(worker=workers, want=st.integers(1, 4), idle=st.booleans(), is_heard=st.booleans())
    def lease(self, worker, want, idle, is_heard):
        self.send(want=want, worker=worker, idle=idle, is_heard=is_heard)

    @rule(worker=workers, want=st.integers(0, 4), seed=seeds, is_heard=st.booleans())
    def commit(self, worker, want, seed, is_heard):
        live, leases = self.site.members("leases"), self.some_leases(seed)
        before = self.site.check().finished
        self.send(*map(self.outcome_of, leases), want=want, worker=worker, is_heard=is_heard)
        pages = {lease for lease in leases if lease in live and " page " in lease}
        assert self.site.check().finished == before + len(pages)

    @rule(seed=seeds, delay=st.sampled_from([None, AN_HOUR]))
    def retry(self, seed, delay):
        self.send(*(retried(lease, delay) for lease in self.some_leases(seed)))

    @precondition(lambda self: self.sent)
    @rule(seed=seeds)
    def replay_an_old_message(self, seed):
        self.site.frontier.exchange(*Random(seed).choice(self.sent))

    @rule(seed=seeds)
    def let_time_pass(self, seed):
        self.site.let_retries_come_due()
        if leases := self.some_leases(seed):
            self.site.expire(*leases)

    @rule(seed=seeds)
    def renew(self, seed):
        self.site.frontier.renew("ann", self.some_leases(seed), AN_HOUR)

    @rule(command=st.sampled_from(["pause", *["resume"] * 6, "cancel"]))
    def control(self, command):
        if self.expected_state != "cancelled":
            self.expected_state = {"pause": "paused", "resume": "running"}.get(command, "cancelled")
        assert self.registry.control(self.crawl._crawl.entry, command).state == self.expected_state

    @invariant()
    def each_url_is_in_one_place_and_the_counters_agree(self):
        counts = self.site.check()
        assert counts.scheduled <= self.max_pages
        assert all(set(urls) <= self.reachable for urls in self.site.places().values())
        assert counts.state == ("running" if counts.finished < counts.scheduled else "done")

    def teardown(self):
        """From any state, the death of all these workers and one sound one finish the site."""
        if not hasattr(self, "site"):
            return
        if leases := self.site.members("leases"):
            self.site.expire(*leases)
        self.site.let_retries_come_due()
        reply = self.site.exchange(want=5, idle=True, worker="last")
        for _ in range(100):
            reply = self.site.exchange(
                *map(self.outcome_of, reply.leases), want=5, idle=True, worker="last"
            )
            if reply.state != "running":
                break
        assert reply.state == "done"
        assert self.site.check().finished == min(self.max_pages, len(self.reachable))


def test_no_order_of_events_breaks_the_frontier(redis_client):
    examples = 15 if isinstance(redis_client, FakeRedis) else 50  # fakeredis is much slower
    thorough = settings(max_examples=examples, stateful_step_count=40)
    run_state_machine_as_test(lambda: Fleet(redis_client), settings=thorough)
