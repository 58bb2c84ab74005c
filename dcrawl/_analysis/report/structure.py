"""The sections on how pages are reached, and what they cost to fetch."""

from collections.abc import Iterator

from dcrawl._analysis.answers import answer_label
from dcrawl._analysis.report.content import indexable
from dcrawl._analysis.report.section import INLINKS, TITLE, URL, Column, Row, section
from dcrawl._analysis.report.survey import Survey
from dcrawl._model.outcomes import is_ok

MOST_CLICKS = 3
SLOW_SECONDS = 1.0
LARGE_BYTES = 500_000

_CLICKS = Column("clicks", "number", "Clicks")
_TYPE = Column("content_type", "tag", "Type")
_SIZE = Column("size", "bytes", "Size")
_ELAPSED = Column("elapsed", "seconds", "Time")


@section(
    "Deep pages",
    "notice",
    f"More than {MOST_CLICKS} clicks from a seed, even by the shortest path.",
    URL,
    TITLE,
    _CLICKS,
    INLINKS,
)
def deep(survey: Survey) -> list[Row]:
    rows = [
        (page.url, page.title, clicks, survey.inlinks[page.url])
        for page in survey.pages
        if (clicks := survey.clicks.get(page.url, 0)) > MOST_CLICKS
    ]
    return sorted(rows, key=lambda row: (-row[2], row[0]))


@section(
    "Sitemap orphans",
    "warning",
    "A sitemap lists them, but no path of links leads to them from a seed.",
    URL,
    TITLE,
    Column("sitemap", "url", "Sitemap"),
    INLINKS,
    needs="--sitemaps",
)
def orphans(survey: Survey) -> Iterator[Row]:
    for url, sitemap in _sitemap_ends(survey).items():
        page = survey.records.get(url)
        if page and is_ok(page) and not page.checked_as and url not in survey.clicks:
            yield url, page.title, sitemap, survey.inlinks[url]


@section(
    "Not in a sitemap",
    "notice",
    "Pages that search engines may index, and that no sitemap lists.",
    URL,
    TITLE,
    INLINKS,
    needs="--sitemaps",
    is_known=lambda survey: survey.knows_sitemaps,
)
def unlisted(survey: Survey) -> Iterator[Row]:
    listed = _sitemap_ends(survey)
    for page in indexable(survey):
        if page.url not in listed:
            yield page.url, page.title, survey.inlinks[page.url]


@section(
    "Slow pages",
    "warning",
    f"Pages and assets that took {SLOW_SECONDS:g} s or more, measured once during the crawl.",
    URL,
    _TYPE,
    _SIZE,
    _ELAPSED,
)
def slow(survey: Survey) -> list[Row]:
    return sorted((row for row in _costs(survey) if row[3] >= SLOW_SECONDS), key=lambda r: -r[3])


@section(
    "Large pages",
    "notice",
    f"Pages, files and assets of {LARGE_BYTES // 1000} kB or more, uncompressed.",
    URL,
    _TYPE,
    _SIZE,
    _ELAPSED,
)
def large(survey: Survey) -> list[Row]:
    rows = (row for row in _costs(survey) if (row[2] or 0) >= LARGE_BYTES)
    return sorted(rows, key=lambda row: -row[2])


@section(
    "All URLs",
    "listing",
    "Everything that was requested.",
    URL,
    TITLE,
    Column("answer", "tag", "Answer"),
    _CLICKS,
    INLINKS,
    _SIZE,
    _ELAPSED,
)
def urls(survey: Survey) -> Iterator[Row]:
    for url, page in survey.records.items():
        place = survey.clicks.get(url), survey.inlinks[url]
        yield url, page.title, answer_label(page), *place, page.size, page.elapsed


def _sitemap_ends(survey: Survey) -> dict[str, str]:
    """Return the sitemap of each listed URL, keyed by where that URL's redirects end."""
    return {survey.health_of(url).route[-1]: sitemap for url, sitemap in survey.sitemap_of.items()}


def _costs(survey: Survey) -> Iterator[Row]:
    for page in survey.records.values():
        if page.checked_as != "external" and (is_ok(page) or page.error == "too_large"):
            yield page.url, page.content_type, page.size, page.elapsed
