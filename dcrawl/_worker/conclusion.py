"""From a page's record to what Redis must be told of it."""

from dcrawl._frontier.messages import Result, Source, url_id
from dcrawl._frontier.packing import flatten
from dcrawl._page import Page
from dcrawl._web.scope import Scope
from dcrawl._worker.outcome import Outcome
from dcrawl._worker.rules import Rules

_BODY_ID_DIGITS = 20  # 80 bits: the most that Redis fits in its 24-byte allocation


def conclude(lease: str, page: Page, hops: int, is_seed: bool, rules: Rules) -> Outcome:
    """`hops` counts the redirects that led to the page."""
    page.links, page.nofollow = rules.tidy(page.links), rules.tidy(page.nofollow)
    # A site that redirects only to add a parameter will not answer without it.
    if page.redirect_to and (tidied := rules.tidy([page.redirect_to])[0]) != page.url:
        page.redirect_to = tidied

    is_fetched = page.error is None and (page.status or 0) < 400
    source = Source(page.url, url_id(page.url), page.depth, clicks=1, hops=0)
    result = Result(lease, "finish", source, tallies=_tallies(page), fetched=is_fetched)
    if page.content_hash:
        result.body_id, result.may_be_original = (
            page.content_hash[:_BODY_ID_DIGITS],
            page.status == 200,
        )
    outcome = Outcome(result, flatten(page), page.links)

    if target := page.redirect_to:
        source.clicks, source.hops, source.seeded = 0, hops + 1, is_seed
        if hops >= rules.options.max_redirects:
            result.skips = {"max_redirects": [url_id(target, "max_redirects")]}
            return outcome
        outcome.links, outcome.link_kind = [target], "seed" if is_seed else "link"
        result.adopts_twin = is_seed and rules.scope.adopt_if_twin(target)
    elif page.nofollow:
        marked = set(page.nofollow)
        outcome.links = [url for url in page.links if url not in marked]
        outcome.nofollow = page.nofollow
    if is_seed:
        result.note = _trouble_with_seed(page, rules.scope)
    return outcome


def _tallies(page: Page) -> list[str] | None:
    if page.error:
        return [f"error:{page.error}"]
    if page.cut:
        return [f"status:{page.status}", f"cut:{page.cut}"]
    return [f"status:{page.status}"] if page.status else None


def _trouble_with_seed(page: Page, scope: Scope) -> str | None:
    target = page.redirect_to
    if target and scope.refusal(target, is_seed=True) and not scope.is_in_twin_site(target):
        return f"{page.url} redirects out of the site: crawl {target} instead"
    if page.error:
        return f"{page.url} could not be fetched: {page.error}"
    if page.status and page.status >= 400:
        return f"{page.url} answered {page.status}"
    return None
