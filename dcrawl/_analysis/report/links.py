"""The sections on links: broken, doubtful and redirected ones."""

from collections import defaultdict
from collections.abc import Iterator
from urllib.parse import unquote

from dcrawl._analysis.report.section import LINK_TEXTS, SOURCES, URL, Column, Row, section
from dcrawl._analysis.report.survey import Survey, is_ok
from dcrawl._analysis.report.verdicts import judge_route
from dcrawl._model.page import Page, is_empty_shell

_STATUS, _ERROR = Column("status", "number"), Column("error", "text")
_ROUTE = Column("redirects_to", "route", "Redirects to")
_FAILURE = URL, _ROUTE, _STATUS, _ERROR, Column("problem", "tag", "Problem"), SOURCES, LINK_TEXTS


@section(
    "Broken links",
    "error",
    "Links, images and scripts that end in an error or a loop, directly or after redirects.",
    *_FAILURE,
    better_with=("--check-external", "--assets"),
)
def broken(survey: Survey) -> list[Row]:
    return _links_that_are("broken", survey)


@section(
    "Could not be checked",
    "notice",
    "The server turned the crawler away, or the crawl met a limit. These may work in a browser.",
    *_FAILURE,
)
def unverified(survey: Survey) -> list[Row]:
    return _links_that_are("unverified", survey)


@section(
    "Broken fragments",
    "error",
    "The page exists, but nothing on it has the id that the link names after its #.",
    URL,
    SOURCES,
    LINK_TEXTS,
    needs="--audit",
)
def broken_fragments(survey: Survey) -> list[Row]:
    holders: dict[str, dict[str, str | None]] = defaultdict(dict)
    for holder, href, text in survey.anchors_to(set(_dangling_hrefs(survey))):
        holders[href].setdefault(holder, text or None)
    rows = [(href, list(texts), list(texts.values())) for href, texts in holders.items()]
    return sorted(rows, key=lambda row: (-len(row[1]), row[0]))


@section(
    "Redirects",
    "warning",
    "Each hop costs a visitor a round trip. Loops and the longest chains come first.",
    URL,
    _ROUTE,
    _STATUS,
    Column("kind", "tag", "Kind"),
    Column("ends_in", "text", "Ends in"),
    SOURCES,
)
def redirects(survey: Survey) -> list[Row]:
    # Most of the web redirects somewhere: another site's single hop is not this site's fault.
    starts = {
        page.url
        for page in _starting_points(survey)
        if page.redirect_to and page.checked_as != "external"
    }
    rows = []
    for url, sources in survey.holders(starts).items():
        route = survey.route(url)
        verdict = judge_route(survey, route)
        kind = "loop" if verdict.error == "redirect_loop" else "chain" if route[2:] else "single"
        rows.append((url, route[1:], survey.records[url].status, kind, verdict.words, sources))
    return sorted(rows, key=lambda row: (row[3] != "loop", -len(row[1]), -len(row[5]), row[0]))


def _starting_points(survey: Survey) -> Iterator[Page]:
    """What did not answer 2xx, less the URLs that nothing but a redirect leads to."""
    targets = {page.redirect_to for page in survey.records.values()}
    for url, page in survey.records.items():
        if not is_ok(page) and (
            url not in targets or not page.parent or survey.inlinks[url] or url in survey.sitemap_of
        ):
            yield page


def _links_that_are(state: str, survey: Survey) -> list[Row]:
    found = {}
    for page in _starting_points(survey):
        route = survey.route(page.url)
        if (verdict := judge_route(survey, route)).state == state:
            found[page.url] = route[1:], verdict.status, verdict.error, verdict.words
    if not found:
        return []
    texts = survey.link_texts(found.keys())
    rows = [
        (url, *found[url], sources, list(map(texts[url].get, sources)) if url in texts else None)
        for url, sources in survey.holders(found.keys()).items()
    ]
    return sorted(rows, key=lambda row: (-len(row[5]), row[0]))


def _dangling_hrefs(survey: Survey) -> Iterator[str]:
    by_target = defaultdict(list)
    for href in survey.hrefs:
        if "#" in href:
            by_target[href.partition("#")[0]].append(href)
    for url, hrefs in by_target.items():
        end = survey.route(url)[-1]
        audit = survey.audits.get(end)
        # The ids of a page that was cut short, or that its scripts build, are not all known.
        if audit and not survey.records[end].cut and not is_empty_shell(survey.records[end]):
            ids = set(audit.ids)
            yield from (href for href in hrefs if not _finds_its_place(href, ids))


def _finds_its_place(href: str, ids: set[str]) -> bool:
    """As in HTML's "find a potential indicated element". Routes are for the page's scripts."""
    fragment = href.partition("#")[2].partition(":~:")[0]
    decoded = unquote(fragment)
    is_route = decoded.startswith(("!", "/", "?"))
    return is_route or decoded.lower() in ("", "top") or fragment in ids or decoded in ids
