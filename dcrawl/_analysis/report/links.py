"""The sections on links: broken, doubtful and redirected ones."""

from collections import defaultdict
from collections.abc import Iterator
from urllib.parse import unquote

from dcrawl._analysis.answers import answer_label
from dcrawl._analysis.health import LinkHealth, is_html_in_place_of_file
from dcrawl._analysis.report.section import LINK_TEXTS, SOURCES, URL, Column, Row, section
from dcrawl._analysis.report.survey import Survey
from dcrawl._model.outcomes import is_ok, skip_reason_of
from dcrawl._model.page import Page, is_empty_shell

_STATUS, _ERROR = Column("status", "number"), Column("error", "text")
_ROUTE = Column("redirects_to", "route", "Redirects to")
_FAILURE = URL, _ROUTE, _STATUS, _ERROR, Column("problem", "tag", "Problem"), SOURCES, LINK_TEXTS
_REDIRECT_ERRORS = {"redirect_loop": "Redirect loop", "too_many_redirects": "Too many redirects"}
_WHY_UNFOLLOWED = {"check_robots": "robots.txt", "check_private": "a private address"}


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
    "A wall, a rule or a limit stopped the crawler, or the answer looks like an error page.",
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
    sources: dict[str, dict[str, str | None]] = defaultdict(dict)
    for source, href, text in survey.anchors_to(set(_dangling_hrefs(survey))):
        sources[href].setdefault(source, text or None)
    rows = [(href, list(texts), list(texts.values())) for href, texts in sources.items()]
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
    # Redirects on other sites are left out: they are common, and not this site's to mend.
    starts = {
        page.url
        for page in _starting_points(survey)
        if page.redirect_to and page.checked_as != "external"
    }
    rows = []
    for url, sources in survey.sources(starts).items():
        health = survey.health_of(url)
        hops, is_loop = health.route[1:], health.redirect_error == "redirect_loop"
        kind = "loop" if is_loop else "chain" if hops[1:] else "single"
        rows.append((url, hops, survey.records[url].status, kind, _ending(health), sources))
    return sorted(rows, key=lambda row: (row[3] != "loop", -len(row[1]), -len(row[5]), row[0]))


def _starting_points(survey: Survey) -> Iterator[Page]:
    """Yield the records that are not plainly fine, less those that only a redirect leads to."""
    targets = {page.redirect_to for page in survey.records.values()}
    for url, page in survey.records.items():
        is_in_doubt = page.soft_404 or page.redirect_chain or is_html_in_place_of_file(url, page)
        if (is_in_doubt or not is_ok(page)) and (
            url not in targets or not page.parent or survey.inlinks[url] or url in survey.sitemap_of
        ):
            yield page


def _links_that_are(state: str, survey: Survey) -> list[Row]:
    healths = {page.url: survey.health_of(page.url) for page in _starting_points(survey)}
    unfollowed = _unfollowed(survey, healths) if state == "unverified" else {}
    found = {}
    for url, health in healths.items():
        if (health.state == state or url in unfollowed) and (end := health.last):
            error = health.redirect_error or end.error
            found[url] = health.route[1:], end.status, error, unfollowed.get(url) or _ending(health)
    if not found:
        return []
    texts = survey.link_texts(found.keys())
    rows = [
        (url, *found[url], sources, list(map(texts[url].get, sources)) if url in texts else None)
        for url, sources in survey.sources(found.keys()).items()
    ]
    return sorted(rows, key=lambda row: (-len(row[5]), row[0]))


def _unfollowed(survey: Survey, healths: dict[str, LinkHealth]) -> dict[str, str]:
    """Return the links whose redirects could not be followed, with why.

    That leaves out a page's redirect to where the crawl was not to go, or had not yet come.
    """
    stopped = {
        url: health
        for url, health in healths.items()
        if health.last and health.last.redirect_to and health.state in ("unverified", "unfetched")
    }
    links = survey.best_links({health.route[-1] for health in stopped.values()})
    problems = {}
    for url, health in stopped.items():
        link = links.get(health.route[-1])
        code = survey.why_skipped(link).code if link else "unknown"
        if health.state == "unverified" or code in ("max_redirects", "check_robots"):
            problems[url] = (
                f"Not followed: {_WHY_UNFOLLOWED.get(code) or skip_reason_of(code).words}"
            )
    return problems


def _ending(health: LinkHealth) -> str:
    if health.doubt:
        return health.doubt
    if health.redirect_error:
        return _REDIRECT_ERRORS[health.redirect_error]
    last = health.last
    return answer_label(last) if last and not last.redirect_to else "Not fetched"


def _dangling_hrefs(survey: Survey) -> Iterator[str]:
    by_target = defaultdict(list)
    for href in survey.hrefs:
        if "#" in href:
            by_target[href.partition("#")[0]].append(href)
    for url, hrefs in by_target.items():
        end = survey.health_of(url).route[-1]
        audit = survey.audits.get(end)
        # The ids of a page that was cut short, or that its scripts build, are not all known.
        if audit and not survey.records[end].cut and not is_empty_shell(survey.records[end]):
            ids = set(audit.ids)
            yield from (href for href in hrefs if not _has_target(href, ids))


def _has_target(href: str, ids: set[str]) -> bool:
    """Whether a browser finds the fragment. One like `#/cart` is a route for the page's scripts."""
    fragment = href.partition("#")[2].partition(":~:")[0]
    decoded = unquote(fragment)
    is_route = decoded.startswith(("!", "/", "?"))
    return is_route or decoded.lower() in ("", "top") or fragment in ids or decoded in ids
