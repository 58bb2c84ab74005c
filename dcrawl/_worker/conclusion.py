"""From a page's record to what Redis must be told of it."""

from msgspec.structs import replace

from dcrawl._frontier.messages import Result, Source, url_id
from dcrawl._frontier.records import pack_page
from dcrawl._options import Options
from dcrawl._page import Page
from dcrawl._web.scope import Scope
from dcrawl._worker.outcome import Outcome


def conclude(lease: str, page: Page, hops: int, scope: Scope, options: Options) -> Outcome:
    """`hops` counts the redirects that led to the page."""
    source = Source(page.url, url_id(page.url), page.depth, clicks=1, hops=0)
    result = Result(lease, "finish", source, fetched=page.error is None)
    if page.error or page.status:
        result.tally = f"error:{page.error}" if page.error else f"status:{page.status}"
    if page.content_hash:
        result.body_id, result.may_be_original = page.content_hash, page.status == 200
    outcome = Outcome(result, pack_page(page), page.links)

    is_seed = page.depth == 0
    if target := page.redirect_to:
        result.source = replace(source, clicks=0, hops=hops + 1)
        if hops >= options.max_redirects:
            result.skips = {"max_redirects": [url_id(target, "max_redirects")]}
            return outcome
        outcome.links, outcome.from_seed = [target], is_seed
        result.adopts_twin = is_seed and scope.adopt_if_twin(target)
    if is_seed:
        result.note = _trouble_with_seed(page, scope)
    return outcome


def _trouble_with_seed(page: Page, scope: Scope) -> str | None:
    if page.redirect_to and scope.refusal(page.redirect_to, is_seed=True):
        return f"{page.url} redirects out of the site: crawl {page.redirect_to} instead"
    if page.error:
        return f"{page.url} could not be fetched: {page.error}"
    if page.status and page.status >= 400:
        return f"{page.url} answered {page.status}"
    return None
