"""What a site lacks because of exclusions that have since been lifted.

An exclusion that `adjust` has added sets URLs aside in Redis, and a running site takes them back
when it is lifted. One that came with the submit only counts the URLs that it skips.
"""

from dcrawl._frontier.messages import SiteCounts
from dcrawl._frontier.registry import CrawlEntry


def urls_to_readmit(entry: CrawlEntry, site: SiteCounts) -> int:
    """Return how many URLs are still set aside, as the site had ended before the last lift."""
    return site.excluded if site.excluded and site.lifts < len(entry.exclusions().lifted) else 0


def lifted_patterns(entry: CrawlEntry, site: SiteCounts) -> list[str]:
    """Return the lifted patterns that may have left URLs of this site without a record."""
    skipped = site.tallies.get("skipped:exclude", 0)
    if not skipped:
        return []
    history, has_set_aside = entry.exclusions(), urls_to_readmit(entry, site) > 0
    has_counted = skipped > site.excluded
    lifted = dict.fromkeys(history.lifted)
    return [p for p in lifted if (has_set_aside if p in history.added else has_counted)]
