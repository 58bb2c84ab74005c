"""Notices the sitemaps that a resumed crawl has not found again.

The pages that they list were queued in the earlier run, and only the sitemaps can bring them back.
So a 404 or an error page, which would mean "no sitemap" to a new crawl, leaves a gap in this one.
"""

from dcrawl._frontier.messages import SiteCounts
from dcrawl._model.outcomes import sitemap_effect_of


def count_read(site: SiteCounts) -> int:
    """Count those that were read at least in part, by this run or by an earlier one."""
    read = sum(n for code, n in _found(site).items() if sitemap_effect_of(code) != "unread")
    return max(read, _read_earlier(site))


def count_vanished(site: SiteCounts) -> int:
    if site.state != "done" or not _read_earlier(site):
        return 0
    if site.tallies.get("skipped:max_pages") or site.tallies.get("skipped:max_time"):
        return 0  # at these limits, sitemaps are not asked for
    return max(_read_earlier(site) - sum(_found(site).values()), 0)


def _read_earlier(site: SiteCounts) -> int:
    return site.tallies.get("earlier:sitemaps", 0)


def _found(site: SiteCounts) -> dict[str, int]:
    """Return the counts by outcome, without the outcomes which say that there is no sitemap."""
    return {
        code: count
        for name, count in site.tallies.items()
        if (code := name.removeprefix("sitemap:")) != name
        if sitemap_effect_of(code) != "absent" and code != "not_a_sitemap"
    }
