"""A crawl's status, added up from its sites."""

import contextlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime
from functools import partial

from dcrawl._coordinator import sitemaps
from dcrawl._coordinator.bottleneck import bottleneck
from dcrawl._coordinator.capacity import usable_slots
from dcrawl._coordinator.exclusions import urls_to_readmit
from dcrawl._frontier.entries import CrawlEntry, CrawlState
from dcrawl._frontier.messages import SiteCounts
from dcrawl._model.errors import UnsupportedCrawl
from dcrawl._model.status import State, Status, WorkerStatus

_MAX_NOTES = 20

_PUBLIC_STATES: dict[CrawlState, State] = {
    "seeding": "running",
    "running": "running",
    "paused": "paused",
    "done": "done",
    "failed": "failed",
    "cancelled": "cancelled",
    "deleting": "cancelled",
}


def has_seeds(entry: CrawlEntry, number: int, site: SiteCounts) -> bool:
    """Whether the site at this place in the crawl's list is there for more than checks."""
    return number < entry.seeded or site.has_added_seeds


def has_lost_keys(entry: CrawlEntry, sites: Collection[SiteCounts]) -> bool:
    """Whether the counts contradict each other or the entry, as after an eviction."""
    if entry.state == "seeding":
        return False
    if entry.reason == "keys_lost" or len(sites) < entry.sites:
        return True
    if any(
        site.state == "damaged" or site.records != site.finished + site.withdrawn for site in sites
    ):
        return True
    # A site that is only for checks is listed a moment before it exists.
    seeded = [site for number, site in enumerate(sites) if has_seeds(entry, number, site)]
    # One node of a cluster can lose its latest writes while the others keep theirs.
    if entry.state == "done" and any(site.state != "done" for site in seeded):
        return True
    # Only these states prove that every site was once there.
    was_seeded = entry.state in ("running", "paused")
    return was_seeded and any(site.state == "gone" for site in seeded)


def urls_to_retry(entry: CrawlEntry, site: SiteCounts) -> int:
    return site.failed + urls_to_readmit(entry, site)


def group_counters(sites: Iterable[SiteCounts]) -> defaultdict[str, dict[str, int]]:
    """Add up the sites' `group:key` counters by group, the largest count first, then by key."""
    groups: defaultdict[str, dict[str, int]] = defaultdict(partial(defaultdict, int))
    for site in sites:
        for name, count in site.tallies.items():
            group, _, key = name.partition(":")
            groups[group][key] += count
        groups["sitemap"]["vanished"] += sitemaps.count_vanished(site)
    return defaultdict(dict, {name: _ranked(group) for name, group in groups.items()})


def _ranked(counts: dict[str, int]) -> dict[str, int]:
    ranked = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
    return {key: count for key, count in ranked if count > 0}


def build_status(
    entry: CrawlEntry,
    sites: Collection[SiteCounts],
    workers: Sequence[WorkerStatus],
    is_redis_full: bool,
) -> Status:
    counters = group_counters(sites)
    able = [worker for worker in workers if entry.can_be_done_by(worker)]
    is_running = entry.state == "running"
    finding = bottleneck(entry, sites, workers, is_redis_full) if is_running else None
    limiter, because = finding or (None, None)
    unfinished = [site for site in sites if site.state == "running"]
    lost = has_lost_keys(entry, sites)
    seeded = entry.seeded + entry.added
    sites_left = 0 if entry.purpose == "checks" else min(entry.unfinished, seeded)
    return Status(
        name=entry.name,
        id=entry.id,
        state="failed" if lost else _PUBLIC_STATES[entry.state],
        reason="keys_lost" if lost else entry.reason,
        scheduled=sum(site.scheduled for site in sites),
        queued=sum(site.queued for site in sites),
        in_flight=sum(site.in_flight for site in sites),
        finished=sum(site.finished for site in sites),
        statuses=dict(sorted(counters["status"].items())),
        errors=counters["error"],
        skipped=counters["skipped"],
        cut=counters["cut"],
        sitemaps=counters["sitemap"],
        deepest=max((site.deepest for site in sites), default=0),
        crowded=next((site.crowded for site in sites if site.crowded), None),
        held_for=max((site.held_for for site in unfinished), default=0) / 1000,
        slowed_sites=sum(site.backoff > 0 and not site.away_for for site in unfinished),
        away_sites=sum(site.away_for > 0 and not site.proxy_failure for site in unfinished),
        notes=[site.note for site in sites if site.note][:_MAX_NOTES],
        sites=seeded + entry.to_seed,
        unfinished_sites=sites_left + (0 if entry.has_run_out else entry.to_seed),
        workers=len(able),
        elapsed=((entry.ended or entry.now) - entry.created) / 1000,
        idle=(entry.idle + entry.paused_for) / 1000,
        time_left=_time_left(entry),
        created_at=_iso_time(entry.created),
        progressed_at=_iso_time(entry.progressed) if entry.progressed else None,
        ended_at=_iso_time(entry.ended) if entry.ended else None,
        pool=entry.pool,
        usable_slots=_usable_slots(entry, sites) if is_running else 0,
        rate=0.0 if entry.has_ended else round(sum(w.rates.get(entry.name, 0) for w in able), 2),
        limited_by=limiter,
        limited_because=because,
        checks=dict(sorted(counters["check"].items())),
        script_shells=counters["pages"].get("script_shells", 0),
        harmless_misses=counters["pages"].get("harmless_misses", 0),
        selector_missed=counters["pages"].get("selector_missed", 0),
        unread_documents=counters["pages"].get("unread_documents", 0),
        handled=dict(sorted(counters["handled"].items())),
        not_modified=counters["pages"].get("not_modified", 0),
        items=counters["content"].get("items", 0),
        stray_follow=next((site.stray_follow for site in sites if site.stray_follow), None),
        late_follows=counters["follows"].get("late", 0),
        late_follow=next((site.late_follow for site in sites if site.late_follow), None),
        content_bytes=sum(site.content_bytes for site in sites),
        drained=counters["content"].get("drained", 0),
        forgotten=sum(site.forgotten for site in sites),
        kept_for=sorted(entry.consumers()) if entry.may_have_expired else [],
        retryable=sum(urls_to_retry(entry, site) for site in sites) if entry.has_run_out else 0,
    )


def _time_left(entry: CrawlEntry) -> float | None:
    with contextlib.suppress(UnsupportedCrawl):
        if not entry.has_ended and (deadline := entry.deadline()):
            return max(deadline - entry.now, 0) / 1000
    return None


def _usable_slots(entry: CrawlEntry, sites: Collection[SiteCounts]) -> int:
    with contextlib.suppress(UnsupportedCrawl):  # its options are newer than this dcrawl
        return usable_slots(entry.options(), sites)
    return sum(site.in_flight for site in sites)


def _iso_time(ms: int) -> str:
    moment = datetime.fromtimestamp(ms / 1000, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
