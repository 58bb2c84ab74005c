"""What a site lacks because of exclusions that have since been lifted.

An exclusion that `adjust` has added sets URLs aside in Redis, and a running site takes them back
when it is lifted. One that came with the submit only counts the URLs that it skips.
"""

from dcrawl._frontier.entries import CrawlEntry
from dcrawl._frontier.messages import SiteCounts
from dcrawl._model.errors import UnsupportedCrawl


def urls_to_readmit(entry: CrawlEntry, site: SiteCounts) -> int:
    """Return how many URLs are still set aside, as the site had ended before a lift."""
    return site.excluded if site.excluded and _lifted(entry, site.excluded_by) else 0


def lifted_patterns(entry: CrawlEntry, site: SiteCounts) -> list[str]:
    """Return the lifted patterns that may have left URLs of this site without a record."""
    patterns = site.excluded_by if site.excluded else []
    if site.tallies.get("skipped:exclude", 0) > site.excluded:
        patterns = [*patterns, *entry.first_exclusions()]
    return _lifted(entry, patterns)


def _lifted(entry: CrawlEntry, patterns: list[str]) -> list[str]:
    try:
        return [p for p in dict.fromkeys(patterns) if p not in entry.options().exclude]
    except UnsupportedCrawl:  # its table of sites must still be readable
        return []
