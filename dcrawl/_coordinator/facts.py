"""What a site knows beside its records."""

from dcrawl._frontier.messages import SiteCounts
from dcrawl._frontier.site import SiteFrontier
from dcrawl._model.status import SiteFacts


def facts_of(site: SiteFrontier, counts: SiteCounts, in_full: bool) -> SiteFacts:
    """Unless `in_full`, a robots.txt that has kept nothing out is left out."""
    facts = SiteFacts(has_twin=counts.has_twin)
    if in_full or any("robots" in name for name in counts.tallies):
        for origin, file in site.all_robots().items():
            if file.server_error:
                facts.unavailable_robots[origin] = file.server_error
            elif file.body:
                facts.robots[origin] = file.body
    if any(name.startswith("sitemap:") for name in counts.tallies):
        facts.sitemaps = site.listings()
    return facts
