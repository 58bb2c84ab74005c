"""The sections on what pages say: duplicates, titles, descriptions, headings and indexing."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from xxhash import xxh3_64_hexdigest

from dcrawl._analysis.report.section import INLINKS, MEMBERS, TITLE, URL, Column, Row, section
from dcrawl._analysis.report.similar import near_groups
from dcrawl._analysis.report.survey import Survey
from dcrawl._model.page import Page, is_empty_shell, is_noindex

_NO_TEXT = xxh3_64_hexdigest(b"")
_SIMHASH = re.compile(r"[0-9a-f]{16}")
_FEWEST_WORDS = 30  # on a shorter page, the menus would decide the hash


@section(
    "Duplicate pages",
    "warning",
    "The same page at several URLs. A redirect or a shared canonical URL says which one counts.",
    TITLE,
    Column("match", "tag", "Match"),
    Column("canonical", "url", "Shared canonical"),
    MEMBERS,
    counts="urls",
)
def duplicates(survey: Survey) -> Iterator[Row]:
    for group in _groups(survey.pages, _identity):
        match = "same bytes" if len({page.content_hash for page in group}) == 1 else "same text"
        named = {(page.audit and page.audit.canonical) or page.url for page in group}
        yield group[0].title, match, named.pop() if len(named) == 1 else None, _urls(group)


@section(
    "Near duplicates",
    "notice",
    "The main text of each page is nearly that of the first in its group.",
    TITLE,
    MEMBERS,
    needs="--audit",
    counts="urls",
)
def near_duplicates(survey: Survey) -> list[Row]:
    groups = near_groups(
        (int(audit.simhash or "", 16), page)
        for page in _originals(survey)
        if (audit := page.audit)
        and audit.words >= _FEWEST_WORDS
        and _SIMHASH.fullmatch(audit.simhash or "")
    )
    return [(group[0].title, _urls(group)) for group in sorted(groups, key=len, reverse=True)]


@section("Missing titles", "warning", "Pages with no title, or an empty one.", URL, INLINKS)
def missing_titles(survey: Survey) -> Iterator[Row]:
    return ((page.url, survey.inlinks[page.url]) for page in _originals(survey) if not page.title)


@section(
    "Repeated titles",
    "warning",
    "Different pages that look the same in tabs, bookmarks and search results.",
    TITLE,
    MEMBERS,
    counts="urls",
)
def repeated_titles(survey: Survey) -> Iterator[Row]:
    for group in _groups(_originals(survey), lambda page: page.title):
        yield group[0].title, _urls(group)


@section(
    "Missing descriptions",
    "notice",
    "Pages with no meta description for search results to show.",
    URL,
    TITLE,
    needs="--audit",
)
def missing_descriptions(survey: Survey) -> Iterator[Row]:
    for page in _originals(survey):
        if page.audit and not page.audit.description:
            yield page.url, page.title


@section(
    "Repeated descriptions",
    "notice",
    "Different pages with the same meta description.",
    Column("description", "text", "Description"),
    MEMBERS,
    needs="--audit",
    counts="urls",
)
def repeated_descriptions(survey: Survey) -> Iterator[Row]:
    for group in _groups(_originals(survey), _description):
        yield _description(group[0]), _urls(group)


@section(
    "Headings",
    "notice",
    "Pages with no h1, or with more than one.",
    URL,
    Column("problem", "tag", "Problem"),
    TITLE,
    needs="--audit",
)
def headings(survey: Survey) -> Iterator[Row]:
    for page in _originals(survey):
        if page.audit and not is_empty_shell(page):
            count = sum(map(bool, page.audit.h1))
            if count != 1:
                yield page.url, "several h1" if count else "no h1", page.title


@section(
    "Indexing",
    "notice",
    "Pages that ask to be left out of search, or whose canonical URL is not a working page.",
    URL,
    Column("problem", "tag", "Problem"),
    Column("canonical", "url", "Canonical"),
    needs="--audit",
)
def indexing(survey: Survey) -> Iterator[Row]:
    for url, audit in survey.audits.items():
        if is_noindex(survey.records[url]):
            listed = url in survey.sitemap_of
            yield url, "noindex, yet in a sitemap" if listed else "noindex", audit.canonical
        elif audit.canonical:
            health = survey.health_of(audit.canonical)
            if health.state == "broken":
                yield url, "canonical is broken", audit.canonical
            elif len(health.route) > 1:
                yield url, "canonical redirects", audit.canonical


def indexable(survey: Survey) -> Iterator[Page]:
    return (page for page in _originals(survey) if not is_noindex(page))


def _originals(survey: Survey) -> Iterator[Page]:
    """Yield the pages less their copies, and less those that name another page as canonical."""
    seen = set()
    for page in survey.pages:
        canonical = page.audit and page.audit.canonical
        defers = canonical != page.url and canonical in survey.audits
        if not defers and (identity := _identity(page) or page.url) not in seen:
            seen.add(identity)
            yield page


def _identity(page: Page) -> str | None:
    """Return the hash that copies share: of the text, or of the bytes if there is no text."""
    has_text = page.text_hash not in (None, _NO_TEXT) and not is_empty_shell(page)
    return page.text_hash if has_text else page.content_hash


def _description(page: Page) -> str | None:
    return page.audit.description if page.audit else None


def _groups(pages: Iterable[Page], key: Callable[[Page], str | None]) -> list[list[Page]]:
    groups = defaultdict(list)
    for page in pages:
        if value := key(page):
            groups[value].append(page)
    return sorted((group for group in groups.values() if len(group) > 1), key=len, reverse=True)


def _urls(pages: list[Page]) -> list[str]:
    return [page.url for page in pages]
