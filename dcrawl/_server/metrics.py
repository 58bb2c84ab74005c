"""The fleet's figures for Prometheus. Labels name crawls and fixed codes, never URLs or sites."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import get_args

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from dcrawl._coordinator.capacity import workers_wanted
from dcrawl._model.status import State, Status, Verdict, WorkerStatus

_GAUGES_OF_A_CRAWL = {
    "queued": ("queued", "URLs that wait, retries included."),
    "in_flight": ("in_flight", "URLs that workers hold."),
    "finished": ("finished", "URLs that have a record."),
    "items": ("items", "Items that the spider has yielded."),
    "pages_per_second": ("rate", "The pace over the last few seconds."),
    "unfinished_sites": ("unfinished_sites", "Sites with work left."),
    "usable_slots": ("usable_slots", "Requests that its queues and limits allow to be open."),
    "content_bytes": ("content_bytes", "Content that waits in Redis."),
    "jobs_waiting": ("jobs_waiting", "Handler jobs that are queued, running or pausing."),
    "jobs_failed": ("jobs_failed", "Handler jobs that have failed at every try."),
}
_TIMES_OF_A_CRAWL = {
    "created": ("created_at", "When it was submitted."),
    "last_progress": ("progressed_at", "When it last finished a page."),
    "ended": ("ended_at", "When it ended."),
}


@dataclass
class FleetMetrics:
    crawls: Sequence[Status]
    workers: Sequence[WorkerStatus]
    verdicts: Mapping[str, Mapping[str, int]]  # by crawl, its sites by their verdict so far

    def collect(self) -> Iterator[Metric]:
        yield from self._of_the_fleet()
        yield from self._of_each_crawl()
        yield from self._times()
        yield from self._by_code()

    def _of_the_fleet(self) -> Iterator[Metric]:
        depth = sum(_work_left(crawl) for crawl in self.crawls if crawl.state == "running")
        for name, value, meaning in (
            ("queue_depth", depth, "URLs that running crawls have yet to finish."),
            ("workers", len(self.workers), "Worker processes that are alive."),
            ("worker_slots", sum(w.slots for w in self.workers), "Requests they may have open."),
            ("open_requests", sum(w.open for w in self.workers), "Requests they have open."),
            ("worker_busy_cores", sum(w.busy for w in self.workers), "Processor time they use."),
        ):
            yield GaugeMetricFamily(f"dcrawl_{name}", meaning, value)
        crawls = GaugeMetricFamily("dcrawl_crawls", "Crawls in Redis.", labels=["state"])
        for state in get_args(State):
            crawls.add_metric([state], sum(crawl.state == state for crawl in self.crawls))
        yield crawls
        meaning = "Worker processes that the running crawls could keep busy."
        wanted = GaugeMetricFamily("dcrawl_workers_wanted", meaning, labels=["pool"])
        for pool, count in workers_wanted(self.crawls, self.workers).items():
            wanted.add_metric([pool or ""], count)
        yield wanted

    def _of_each_crawl(self) -> Iterator[Metric]:
        for name, (field, meaning) in _GAUGES_OF_A_CRAWL.items():
            gauge = _gauge(name, meaning)
            for crawl in self.crawls:
                gauge.add_metric([crawl.name], getattr(crawl, field))
            yield gauge

    def _times(self) -> Iterator[Metric]:
        for name, (field, meaning) in _TIMES_OF_A_CRAWL.items():
            gauge = _gauge(f"{name}_timestamp_seconds", meaning)
            for crawl in self.crawls:
                if moment := getattr(crawl, field):
                    gauge.add_metric([crawl.name], datetime.fromisoformat(moment).timestamp())
            yield gauge

    def _by_code(self) -> Iterator[Metric]:
        responses = _counter("responses", "Pages by the class of their HTTP status.", "status")
        errors = _counter("errors", "Pages that failed.", "error")
        skipped = _counter("skipped", "URLs that a rule kept out.", "reason")
        sites = _gauge("sites", "Sites by their verdict.", "verdict")
        state = _gauge("state", "1 for the state that the crawl is in.", "state")
        limited = _gauge("limited", "1 for what limits the crawl now.", "by")
        for crawl in self.crawls:
            verdicts = self.verdicts.get(crawl.name, {})
            for family, counts in (
                (responses, _by_class(crawl.statuses)),
                (errors, crawl.errors),
                (skipped, crawl.skipped),
                (sites, {verdict: verdicts.get(verdict, 0) for verdict in get_args(Verdict)}),
                (state, {crawl.state: 1}),
                (limited, {crawl.limited_by: 1} if crawl.limited_by else {}),
            ):
                for label, count in counts.items():
                    family.add_metric([crawl.name, label], count)
        yield from (responses, errors, skipped, sites, state, limited)


def _work_left(crawl: Status) -> int:
    """Return a running crawl's share of the queue depth.

    It is at least 1, since a crawl with an empty queue may still need a worker, as after a retry.
    """
    return max(crawl.queued + crawl.in_flight, crawl.unfinished_sites, 1)


def _gauge(name: str, meaning: str, *labels: str) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"dcrawl_crawl_{name}", meaning, labels=["crawl", *labels])


def _counter(name: str, meaning: str, label: str) -> CounterMetricFamily:
    return CounterMetricFamily(f"dcrawl_crawl_{name}", meaning, labels=["crawl", label])


def _by_class(statuses: Mapping[str, int]) -> Counter[str]:
    """Group the counts as 2xx, 3xx and so on. Each of 900 possible codes would be a series."""
    classes = Counter[str]()
    for code, count in statuses.items():
        classes[f"{code[0]}xx"] += count
    return classes
