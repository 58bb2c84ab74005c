"""What a site's counts show to be missing, and what to do about it.

A site is `complete` only if it has no gap. Otherwise its first gap gives the verdict.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from dcrawl._model.outcomes import (
    CRAWL_FAILURES,
    RAISE,
    RETRY,
    SITEMAP_OUTCOMES,
    VERDICTS,
    cut_of,
    error_of,
    has_failed,
    is_forbidden,
    is_refusal,
    is_server_failure,
    is_sitemap_gap,
    skip_reason_of,
)
from dcrawl._model.status import SiteStatus, Status, Verdict, count_matching
from dcrawl._words import counted, listed

# A healthy site has some forbidden links, as to its admin pages: up to a tenth of its URLs, within
# these bounds. With more, it is taken to have turned the crawler away.
_FEW_REFUSALS, _MANY_REFUSALS = 5, 20
_FEW_REFUSALS_AT_END = 3  # it takes fewer if they end the crawl: see records.lua
_AFTER_REFUSALS = f"{RETRY} later, or crawl with a lower --rate or a login"
_MOST_SITES_NAMED = 20


class Gap(NamedTuple):
    words: str
    remedy: str | None = None
    verdict: Verdict = "partial"

    def __str__(self) -> str:
        return f"{self.words}: {self.remedy}" if self.remedy else self.words


def give_verdict(site: SiteStatus, gaps: Sequence[Gap]) -> None:
    """Set the verdict and detail of a site that has ended."""
    site.verdict = gaps[0].verdict if gaps else "complete"
    site.detail = "; ".join(map(str, gaps)) or None


def sum_up_verdicts(status: Status, sites: Sequence[SiteStatus]) -> None:
    """Set the `verdicts` and `gaps` of a crawl that has ended."""
    status.verdicts = count_verdicts(sites)
    lacking = [site for site in sites if site.detail and site.verdict != "moved"][
        :_MOST_SITES_NAMED
    ]
    status.gaps = {site.site: site.detail or "" for site in lacking}


def count_verdicts(sites: Sequence[SiteStatus]) -> dict[str, int]:
    counts = Counter(site.verdict for site in sites)
    return {verdict: counts[verdict] for verdict in VERDICTS if counts[verdict]}


def conclusion(status: Status) -> str:
    """Say in a sentence whether the crawl is complete, and if not, why."""
    if status.is_complete:
        sites = status.sites - status.verdicts.get("moved", 0)
        subject = "The site was" if sites == 1 else f"The {sites:,} sites were"
        jobs = ", but not every handler job has run" if status.jobs_waiting else ""
        return f"{subject} crawled completely{jobs}."
    if status.are_sites_complete:
        return f"The crawl has all its pages, but not all its checks: {shortfall(status)}."
    subject = "The site was not" if status.sites == 1 else "Not every site was"
    return f"{subject} crawled completely: {shortfall(status)}."


def shortfall(status: Status) -> str:
    """Say what is missing from a crawl that is not complete."""
    reasons = []
    if status.reason:
        reasons.append(CRAWL_FAILURES[status.reason])
    elif status.state != "done":
        how = "cancelled" if status.state == "cancelled" else "stopped"
        reasons.append(
            f"it was {how} with {counted(status.queued + status.in_flight, 'URL')} to go"
        )
    if status.sites == 1:
        reasons += status.gaps.values() or map(str, limits_met(status.skipped))
    else:
        reasons += [
            f"{counted(count, 'site')} {'was' if count == 1 else 'were'} {verdict}"
            for verdict, count in status.verdicts.items()
            if verdict not in ("complete", "moved")
        ]
        reasons += map(str, limits_met(status.skipped))
    if status.cut and not reasons:
        assets = counted(sum(status.cut.values()), "asset")
        reasons.append(f"{assets} on other hosts could be read only in part ({listed(status.cut)})")
    return "; ".join(reasons)


def particulars(status: Status, most_sites: int) -> Iterator[str]:
    """Yield the sentences on handler jobs and single sites that go with the `conclusion`."""
    if moved := status.verdicts.get("moved"):
        yield f"{counted(moved, 'site')} had moved to another host."
    if status.jobs_waiting or status.jobs_failed:
        yield f"Handler jobs: {status.jobs_waiting:,} waiting, {status.jobs_failed:,} failed."
    notes = [note for note in status.notes if note not in "".join(status.gaps.values())]
    yield from notes[:most_sites]
    if len(notes) > most_sites:
        yield "Other seeds had trouble too."
    if status.sites > 1:
        yield from [f"{site}: {detail}." for site, detail in status.gaps.items()][:most_sites]


def limits_met(skipped: Mapping[str, int]) -> Iterator[Gap]:
    for code, count in skipped.items():
        if (reason := skip_reason_of(code)).effect == "limit":
            remedy = RAISE if code in ("max_pages", "max_depth") else None
            yield Gap(f"{reason.words} kept out {counted(count, 'URL')}", remedy, "cut")


def unfetched(site: SiteStatus, pages: Mapping[str, int]) -> Iterator[Gap]:
    """Yield the gaps that URLs have left which gave no page. A broken link leaves none.

    `pages` has the site's tallies of that group: see commits.py and records.lua.
    """
    for code, count in site.skipped.items():
        if (reason := skip_reason_of(code)).effect == "gap":
            words = f"{reason.words} kept out {counted(count, 'URL')}"
            yield Gap(words, RETRY, "blocked") if code == "robots_unavailable" else Gap(words)

    alike: defaultdict[tuple[str, str], dict[str, int]] = defaultdict(dict)
    for code, count in site.errors.items():
        kind = error_of(code)
        alike[kind.fate, kind.remedy][code] = count
    for (fate, remedy), errors in alike.items():
        yield Gap(f"{counted(sum(errors.values()), 'URL')} {fate} ({listed(errors)})", remedy)

    if failed := count_matching(site.statuses, is_server_failure):
        yield Gap(f"the server failed on {counted(failed, 'URL')}", RETRY)
    if stopped := site.statuses.get("407", 0):
        remedy = f"check the proxy's login, then {RETRY}"
        yield Gap(f"the proxy refused {counted(stopped, 'URL')}", remedy)

    of_all, few = f"of {counted(site.finished, 'URL')}", max(site.finished // 10, _FEW_REFUSALS)
    refused = count_matching(site.statuses, is_forbidden)
    if refused > min(few, _MANY_REFUSALS) or (refused and is_mostly_refused(site, pages)):
        yield Gap(f"it refused {refused:,} {of_all}", _AFTER_REFUSALS)
    elif min(refused, pages.get("refused_at_end", 0)) > _FEW_REFUSALS_AT_END:
        yield Gap(f"it refused {refused:,} {of_all}, and ended on a run of them", _AFTER_REFUSALS)
    if (looping := pages.get("redirect_to_self", 0)) > few:
        remedy = "crawl again, with --cookies from a browser if the pages load there"
        yield Gap(f"{looping:,} {of_all} redirect to themselves", remedy)
    if (sent_home := pages.get("sent_home", 0)) > few:
        words = f"{sent_home:,} {of_all} redirect to the home page, as if the login were lost"
        yield Gap(words, "crawl again with a new login")


def is_mostly_refused(site: SiteStatus, pages: Mapping[str, int]) -> bool:
    served = count_matching(site.statuses, lambda code: code[0] == "2")
    expected = min(pages.get("closed", 0), _FEW_REFUSALS) if served else 0
    return count_matching(site.statuses | site.errors, is_refusal) - expected > served


def half_read(
    cut: Mapping[str, int], script_shells: int, sitemaps: Mapping[str, int]
) -> Iterator[Gap]:
    """Yield the gaps in pages and sitemaps, from counts like those of `Status`."""
    if cut:
        words = f"{counted(sum(cut.values()), 'page')} could be read only in part ({listed(cut)})"
        remedies = dict.fromkeys(cut_of(code).remedy for code in cut)
        yield Gap(words, ", and ".join(remedies))
    if script_shells:
        yield Gap(
            f"scripts must build {counted(script_shells, 'page')}", "crawl with --render auto"
        )
    unread = {code: count for code, count in sitemaps.items() if is_sitemap_gap(code)}
    if on_twin := unread.pop("www_twin", 0):
        words = f"the pages of {counted(on_twin, 'sitemap')} lie on the site's www. twin"
        yield Gap(words, "crawl that name instead, or use --scope subdomains")
    if unread:
        files = counted(sum(unread.values()), "sitemap")
        remedy = ", and ".join(dict.fromkeys(map(_remedy_for_sitemap, unread)))
        yield Gap(f"{files} could not be read whole ({listed(unread)})", remedy)


def _remedy_for_sitemap(outcome: str) -> str:
    if outcome == "vanished":
        return f"{RETRY} once the site has it again, or crawl anew"
    may_mend = outcome not in SITEMAP_OUTCOMES and has_failed(outcome.removeprefix("status_"))
    return RETRY if may_mend or outcome == "invalid" else "give the missing URLs as seeds"
