"""The section on URLs that were linked to and not requested."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from dcrawl._analysis.graph import origin_if_url
from dcrawl._analysis.report.section import Column, Row, section
from dcrawl._analysis.report.survey import Survey
from dcrawl._analysis.routes import Link
from dcrawl._model.outcomes import skip_reason_of
from dcrawl._web.urls import hostname_of

MOST_LISTED = 20_000  # for each reason: a crawl that is cut short can leave millions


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
    for url, reason, detail in _skips(survey):
        counts[reason] += 1
        if counts[reason] <= MOST_LISTED:
            listed[reason][url] = detail
    for reason, count in counts.most_common():
        details = listed[reason]
        explanation = skip_reason_of(reason).explanation
        yield reason, explanation, count, list(details), list(details.values())


def _skips(survey: Survey) -> Iterator[tuple[str, str, str | None]]:
    """Yield each URL without a record, with the code and the sentence that `dcrawl why` gives."""
    urls = _unrequested(survey)
    if survey.setup is None:
        hosts = {hostname_of(f"{known}/") for known in survey.origins if known}
        for url in urls:
            yield url, "unknown" if hostname_of(url) in hosts else "off_site", None
        return
    links = survey.best_links(urls)
    for url in urls:
        skip = survey.why_skipped(links.get(url) or Link(url))
        yield url, skip.code, skip.sentence


def _unrequested(survey: Survey) -> list[str]:
    """Return the known URLs that have no record, those with the most links to them first."""
    targets = [page.redirect_to for page in survey.records.values() if page.redirect_to]
    found = dict.fromkeys([*survey.inlinks, *targets, *survey.sitemap_of])
    missing = [url for url in found if url not in survey.records and origin_if_url(url)]
    return sorted(missing, key=survey.inlinks.__getitem__, reverse=True)
