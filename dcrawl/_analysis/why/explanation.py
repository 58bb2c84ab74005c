"""What `dcrawl why` says about one URL."""

from collections.abc import Iterator
from itertools import chain

from msgspec import Struct

from dcrawl._analysis.answers import answer_phrase
from dcrawl._analysis.graph import id_of
from dcrawl._analysis.result import CrawlResult
from dcrawl._analysis.routes import Link, Step
from dcrawl._analysis.why.spellings import (
    compositions_of,
    is_path,
    near_spellings,
    readings_of,
    readings_of_path,
)
from dcrawl._model import missing
from dcrawl._model.errors import InvalidInput
from dcrawl._model.follow import split_key
from dcrawl._model.outcomes import cut_of
from dcrawl._model.page import Page, is_empty_shell
from dcrawl._results.absence import presence_of
from dcrawl._results.source import Source
from dcrawl._web.hash_routes import without_route
from dcrawl._web.sessions import without_session_ids
from dcrawl._web.urls import hostname_of, normalize, origin_of
from dcrawl._words import counted


class Explanation(Struct, kw_only=True):
    """See docs/guides/missing-urls.md for each field."""

    url: str
    outcome: str
    or_else: tuple[str, ...] = ()
    sentence: str
    notes: list[str] = []
    path: list[Step] = []
    status: int | None = None
    error: str | None = None
    linked_from: int = 0
    near: list[str] = []


def explain(source: Source, url: str) -> Explanation:
    """Explain a URL as a person types it: perhaps without a scheme, or as a path alone."""
    typed = url.strip()
    forms, request_hash = compositions_of(typed), split_key(typed)[1]
    # A bad URL is refused here, before the slow part.
    readings = [] if is_path(typed) else [url for form in forms for url in readings_of(form)]
    with CrawlResult(source) as result:
        if readings:
            return _explain_request(result, readings, request_hash)
        return _explain_path(result, forms, request_hash)


def _explain_path(result: CrawlResult, forms: list[str], request_hash: str | None) -> Explanation:
    """Explain the path on the first of the crawl's origins where it is crawled, or else linked."""
    pages = (node.page.url for node in result.graph if not node.page.checked_as)
    origins = dict.fromkeys(
        map(origin_of, chain(result.setup.seeds if result.setup else (), pages))
    )
    if not origins:
        raise InvalidInput(
            f"{result.name} does not tell the host of {forms[0]}: give the whole URL"
        )
    if forms[0].partition("/")[0].lower() in map(hostname_of, (f"{each}/" for each in origins)):
        return _explain_request(result, readings_of(forms[0]), request_hash)  # a host with no dot
    readings = [url for form in forms for url in readings_of_path(form, origins)]
    answer = _explain_request(result, readings, request_hash)
    if others := [url for url in readings if url != answer.url and result.graph.get(url)]:
        answer.notes.append(
            f"This path is also that of {counted(len(others), 'other URL')}, such as {others[0]}."
        )
    return answer


def _explain_request(
    result: CrawlResult, readings: list[str], request_hash: str | None
) -> Explanation:
    """Explain the request with that hash, or else the GET, or else another request to the URL."""
    keys = sorted(key for url in readings for key in result.other_requests.get(url, ()))
    if meant := [key for key in keys if split_key(key)[1] == request_hash]:
        return _explain(result, meant)
    answer = _explain(result, readings)
    if keys and answer.outcome == "not_linked":
        answer = _explain(result, [keys.pop(0)])
    if keys:
        others = counted(len(keys), "other request")
        answer.notes.append(f"The spider made {others} to this URL, such as {keys[0]}.")
    return answer


def _explain(result: CrawlResult, readings: list[str]) -> Explanation:
    graph, setup = result.graph, result.setup
    tidied = setup.tidy(readings[0]) if setup else readings[0]
    urls = [form for url in readings for form in _forms_of(result, url)]
    if recorded := next(filter(None, map(graph.get, urls)), None):
        answer = _recorded(result, recorded.page)
    else:
        link = next(filter(None, map(result.best_links(urls).get, urls)), None)
        answer = _not_followed(result, link) if link else _not_linked(result, tidied)
        answer.near = near_spellings(answer.url, (node.page for node in graph))
    if answer.path:
        target, others = id_of(answer.url), (node for node in graph if node.page.url != answer.url)
        answer.linked_from = sum(target in node.targets for node in others)
    if "#" in readings[0] and "#" not in answer.url:
        answer.notes.insert(0, "A route is a page of its own only with --hash-routes.")
    elif answer.url not in readings:
        has_id = without_session_ids(readings) != readings
        removal = "The crawl takes a session id" if has_id else "--ignore-param takes a parameter"
        answer.notes.insert(0, f"{removal} off the URL that you gave.")
    source = graph.get(answer.path[-2].url) if answer.path[1:] else None
    if source and id_of(answer.url) in source.declared:
        answer.notes.append(f"{source.page.url} names it in a `link` element or a header.")
    if answer.path and answer.path[0].via not in ("seed", None):
        answer.notes.append("Records are missing, so the path does not reach back to a seed.")
    return answer


def _forms_of(result: CrawlResult, url: str) -> list[str]:
    """Return the URL, and what the crawl may have made of it by taking off parameters."""
    tidied = result.setup.tidy(url) if result.setup else url
    return [url, tidied, *without_session_ids([tidied])]


def _recorded(result: CrawlResult, page: Page) -> Explanation:
    link = result.routes.link_to(page)
    if page.checked_as:
        link = result.best_links([page.url]).get(page.url, link)
        kind = "an asset" if page.checked_as == "asset" else "a link that leaves the site"
        outcome, sentence = "checked", f"It was only checked, as {kind}, and {answer_phrase(page)}."
    elif page.error:
        outcome, sentence = "failed", f"It was scheduled, but {answer_phrase(page)}."
    else:
        outcome, sentence = "crawled", f"It was crawled, and {answer_phrase(page)}."
    return Explanation(
        url=page.url,
        outcome=outcome,
        sentence=sentence,
        notes=list(_remarks(result, page)),
        path=result.routes.path_to(link),
        status=page.status,
        error=page.error,
    )


def _remarks(result: CrawlResult, page: Page) -> Iterator[str]:
    if page.redirect_chain:
        yield f"That was the answer of {page.redirect_chain[-1]}, where it led with a cookie."
    if page.soft_404:
        yield "It says that there is no such page."
    if page.redirect_to:
        yield _end_of_redirects(result, page)
    if page.method:
        yield f"The request was a {page.method}."
    if page.error_detail:
        yield f"The cause: {page.error_detail}"
    if page.duplicate_of:
        yield f"Its body is that of {page.duplicate_of}."
        if result.setup and result.setup.options.skip_duplicates:
            yield "So --skip-duplicates followed none of its links."
    if page.cut:
        yield f"It was read only in part: {cut_of(page.cut).words} ({page.cut})."
    yield from map(missing.explain, page.missing_resources or ())
    if page.is_sitemap:
        yield "It is a sitemap, so --sitemaps read it as one."
    if page.not_modified:
        yield "It had not changed, so --since took over its earlier record."
    if page.rendered:
        yield "It was rendered in a browser."
    if is_empty_shell(page):
        yield "It is empty until its scripts run (see --render)."


def _end_of_redirects(result: CrawlResult, page: Page) -> str:
    last = result.graph.end_of_redirects(page)
    target = last.redirect_to
    if target is None:
        return f"That leads to {last.url}, which {answer_phrase(last)}."
    if result.graph.get(target):
        return f"The redirects go round in a loop, back to {target}."
    link = (
        result.best_links([target]).get(target)
        if normalize(target) == without_route(target)
        else None
    )
    return f"{target} was not crawled. {result.why_skipped(link).sentence if link else ''}".rstrip()


def _not_followed(result: CrawlResult, link: Link) -> Explanation:
    skip = result.why_skipped(link)
    return Explanation(
        url=link.url,
        outcome=skip.code,
        or_else=skip.or_else,
        sentence=skip.sentence,
        path=result.routes.path_to(link),
    )


def _not_linked(result: CrawlResult, url: str) -> Explanation:
    nor = ", and no sitemap lists it" if result.setup and result.setup.options.sitemaps else ""
    if rule := result.rule_against(url):
        notes = [f"A link would not have been followed either. {rule.sentence}"]
    else:
        notes = list(_blind_spots(result, url))
    sentence = f"No crawled page links to it{nor}."
    return Explanation(url=url, outcome="not_linked", sentence=sentence, notes=notes)


def _blind_spots(result: CrawlResult, url: str) -> Iterator[str]:
    """Yield a sentence for each place where the crawl may have missed a link to the URL."""
    setup = result.setup
    site = setup.site_of(url) if setup else None
    unread = shells = 0
    for node in result.graph:
        page = node.page
        is_unread = presence_of(page) == "unread" or page.cut is not None
        is_blind = (is_unread or is_empty_shell(page)) and not page.checked_as
        if is_blind and (setup is None or setup.site_of(page.url) == site):
            unread, shells = unread + is_unread, shells + (not is_unread)
    if unread:
        yield f"A link may stand on a page that could not be read. Such pages: {unread:,}."
    if shells:
        yield f"A script may link to it. Pages that are empty without --render: {shells:,}."
    if setup is None or site is None:
        return
    if setup.is_unfinished(site):
        yield "The crawl has not reached its end, so a link may be yet to come."
    if limits := setup.limits_reached(site):
        yield f"A link may stand on a page that a limit skipped ({', '.join(limits)})."
    if not setup.options.sitemaps:
        yield "Sitemaps were not read (see --sitemaps)."
