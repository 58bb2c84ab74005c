"""The verdicts of sites whose seeds redirect to other sites, under --follow-seed-redirects."""

from collections.abc import Sequence

from dcrawl._model.gaps import Gap, give_verdict
from dcrawl._model.status import SiteStatus


def lead_to_last_sites(sites: Sequence[SiteStatus]) -> None:
    """Point each site that has moved to the one where its redirects end, if they do."""
    next_of = {site.site: site.moved_to for site in sites if site.moved_to}
    for site in sites:
        last, passed = site.site, set()
        while last in next_of and last not in passed:
            passed.add(last)
            last = next_of[last]
        if last in passed:
            site.moved_to = None
            if site.verdict == "moved":
                give_verdict(
                    site, [Gap("its redirects go round in a circle", verdict="unreachable")]
                )
        elif passed:
            next_of |= dict.fromkeys(passed, last)
            site.moved_to = last
            if site.verdict == "moved":
                site.detail = f"its seed redirects to {last}"
