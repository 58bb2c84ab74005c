"""The section on URLs that were linked to and not requested."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from dcrawl._analysis.answers import origin
from dcrawl._analysis.report.section import Column, Row, section
from dcrawl._analysis.report.survey import Survey
from dcrawl._analysis.result import Survey as Inquiry
from dcrawl._analysis.skips import Link
from dcrawl._model.page import Page
from dcrawl._results.metadata import Metadata
from dcrawl._web.urls import hostname_of

MOST_LISTED = 20_000  # for each reason: a crawl that is cut short can leave millions

_REASONS = {
    "off_site": "They lead off the site",
    "scope": "They are outside --scope",
    "include": "They match no --include",
    "exclude": "They match --exclude",
    "nofollow": "Their links are marked nofollow",
    "robots": "robots.txt forbids them",
    "check_robots": "Their own host's robots.txt forbids checking them",
    "check_private": "They are assets of a public page, on a private address",
    "robots_unavailable": "robots.txt could not be read",
    "max_pages": "The crawl reached --max-pages",
    "max_depth": "They lie beyond --max-depth",
    "max_time": "The crawl reached --max-time",
    "max_redirects": "They lie beyond --max-redirects",
    "long_url": "They look like a trap: an overlong URL",
    "repeating_path": "They look like a trap: a path that repeats itself",
    "endless": "They look like a trap: an endless calendar or filter",
    "skip_duplicates": "Only copies link to them, under --skip-duplicates",
    "queued": "The crawl had not reached them",
    "cancelled": "The crawl was cancelled first",
    "unknown": "The records do not say why",
}


class _InMemory:
    """The survey's own source may be a pipe, or a crawl that has gone on since."""

    name = ""
    is_crawl = False

    def __init__(self, survey: Survey) -> None:
        self._survey = survey

    def metadata(self) -> Metadata | None:
        return self._survey.metadata

    def batches(self, content: bool = True) -> Iterator[list[Page]]:
        yield [page for page in self._survey.records.values() if origin(page.url)]


@section(
    "Skipped URLs",
    "listing",
    "Found, but not requested. Nothing is known of whether they work.",
    Column("reason", "text"),
    Column("explanation", "text", "Why"),
    Column("count", "number", "URLs"),
    Column("urls", "urls", "Which"),
    Column("details", "notes", "Rule"),
    counts="count",
)
def skipped(survey: Survey) -> Iterator[Row]:
    counts: Counter[str] = Counter()
    listed: dict[str, dict[str, str | None]] = defaultdict(dict)
    for url, reason, detail in _refusals(survey):
        counts[reason] += 1
        if counts[reason] <= MOST_LISTED:
            listed[reason][url] = detail
    for reason, count in counts.most_common():
        details = listed[reason]
        yield reason, _REASONS.get(reason, reason), count, list(details), list(details.values())


def _refusals(survey: Survey) -> Iterator[tuple[str, str, str | None]]:
    """The answers are those of `dcrawl why`."""
    if not (urls := _unrequested(survey)):
        return
    if survey.metadata is None:
        hosts = {hostname_of(f"{known}/") for known in survey.origins if known}
        for url in urls:
            yield url, "unknown" if hostname_of(url) in hosts else "off_site", None
        return
    with Inquiry.of(_InMemory(survey)) as inquiry:
        links = inquiry.best_links(urls)
        for url in urls:
            refusal = inquiry.refusal(links.get(url) or Link(url))
            yield url, refusal.code, refusal.sentence


def _unrequested(survey: Survey) -> list[str]:
    """Those with the most links to them come first."""
    targets = [page.redirect_to for page in survey.crawled if page.redirect_to]
    found = dict.fromkeys([*survey.inlinks, *targets, *survey.sitemap_of])
    missing = [url for url in found if url not in survey.records and origin(url)]
    return sorted(missing, key=survey.inlinks.__getitem__, reverse=True)
