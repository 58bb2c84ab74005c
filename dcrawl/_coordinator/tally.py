"""A crawl's status, added up from its sites."""

from collections import Counter, defaultdict
from collections.abc import Collection

from dcrawl._frontier.messages import SiteCounts
from dcrawl._frontier.registry import CrawlEntry, CrawlState
from dcrawl._status import State, Status

_MOST_NOTES = 20

_PUBLIC_STATES: dict[CrawlState, State] = {
    "seeding": "running",
    "running": "running",
    "paused": "paused",
    "done": "done",
    "failed": "failed",
    "cancelled": "cancelled",
    "deleting": "cancelled",
}


def has_lost_keys(entry: CrawlEntry, sites: Collection[SiteCounts]) -> bool:
    if entry.state == "seeding":
        return False
    if entry.reason == "keys_lost" or len(sites) != entry.sites:
        return True
    if any(site.state == "damaged" or site.records != site.finished for site in sites):
        return True
    # One node of a cluster can go back in time without the others.
    if entry.state == "done" and any(site.state != "done" for site in sites):
        return True
    # Only these states prove that every site was once there.
    was_seeded = entry.state in ("running", "paused")
    return was_seeded and any(site.state == "gone" for site in sites)


def add_up(entry: CrawlEntry, sites: Collection[SiteCounts], workers: int) -> Status:
    tallies: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for site in sites:
        for name, count in site.tallies.items():
            group, _, key = name.partition(":")
            tallies[group][key] += count
    unfinished = [site for site in sites if site.state == "running"]
    lost = has_lost_keys(entry, sites)
    return Status(
        name=entry.name,
        id=entry.id,
        state="failed" if lost else _PUBLIC_STATES[entry.state],
        reason="keys_lost" if lost else entry.reason,
        scheduled=sum(site.scheduled for site in sites),
        queued=sum(site.queued for site in sites),
        in_flight=sum(site.in_flight for site in sites),
        finished=sum(site.finished for site in sites),
        statuses=dict(sorted(tallies["status"].items())),
        errors=dict(tallies["error"].most_common()),
        skipped=dict((+tallies["skipped"]).most_common()),
        cut=dict(tallies["cut"].most_common()),
        sitemaps=dict(tallies["sitemap"].most_common()),
        deepest=max((site.deepest for site in sites), default=0),
        crowded=next((site.crowded for site in sites if site.crowded), None),
        held_for=max((site.held_for for site in unfinished), default=0) / 1000,
        slowed_sites=sum(site.brake > 0 for site in unfinished),
        notes=[site.note for site in sites if site.note][:_MOST_NOTES],
        sites=entry.sites,
        unfinished_sites=entry.unfinished,
        workers=workers,
        elapsed=((entry.ended or entry.now) - entry.created) / 1000,
    )
