"""From a page's record to what Redis must be told of it."""

from msgspec.structs import replace
from xxhash import xxh3_128_hexdigest

from dcrawl._frontier.codec import encode_record, pack_content
from dcrawl._frontier.messages import Result, Source, Task, url_id
from dcrawl._model.outcomes import has_failed
from dcrawl._model.page import Page, is_empty_shell
from dcrawl._web.scope import Scope
from dcrawl._worker.outcome import Outcome
from dcrawl._worker.rules import Rules

_BODY_ID_DIGITS = 20  # 80 bits: the most that Redis fits in its 24-byte allocation


def conclude(lease: str, page: Page, task: Task, rules: Rules) -> Outcome:
    hops, is_seed = task.hops, task.seeded
    page.links, page.nofollow = rules.tidy(page.links), rules.tidy(page.nofollow)
    # A site that redirects only to add a parameter will not answer without it.
    if page.redirect_to and (tidied := rules.tidy([page.redirect_to])[0]) != page.url:
        page.redirect_to = tidied

    is_fetched = page.error is None and (page.status or 0) < 400
    source = Source(page.url, url_id(page.url), page.depth, clicks=1, hops=0)
    result = Result(lease, "finish", source, tallies=_tallies(page), fetched=is_fetched)
    if has_failed(page):
        result.again = str(replace(task, tries=0, losses=0))
    if page.checked_as:
        result.is_check = True
        return Outcome(result, encode_record(page).by_position)
    if page.content_hash:
        result.body_id, result.may_be_original = _body_id(page), page.status == 200

    outcome, options = Outcome(result, encode_record(page).by_position, page.links), rules.options
    if options.keeps_content:
        outcome.content = pack_content(page)
        result.content_size = len(outcome.content) or None
    if options.check_external or options.assets:
        outcome.to_check = page

    if target := page.redirect_to:
        source.clicks, source.hops, source.seeded = 0, hops + 1, is_seed
        if hops >= options.max_redirects:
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


def _body_id(page: Page) -> str:
    """All routes of a single-page app have one body, and differ only once they are rendered."""
    if page.rendered:
        return xxh3_128_hexdigest(f"{page.text_hash}{page.links}".encode())[:_BODY_ID_DIGITS]
    return str(page.content_hash)[:_BODY_ID_DIGITS]


def _tallies(page: Page) -> list[str] | None:
    """The first says how it ended."""
    if page.checked_as:
        return [f"check:{page.error or page.status}"]
    if page.error:
        return [f"error:{page.error}"]
    tallies = [f"status:{page.status}"] if page.status else []
    if page.cut:
        tallies.append(f"cut:{page.cut}")
    if is_empty_shell(page):
        tallies.append("pages:script_shells")
    if page.not_modified:
        tallies.append("pages:not_modified")
    return tallies or None


def _trouble_with_seed(page: Page, scope: Scope) -> str | None:
    target = page.redirect_to
    if target and scope.refusal(target, is_seed=True) and not scope.is_in_twin_site(target):
        return f"{page.url} redirects out of the site: crawl {target} instead"
    if page.error:
        return f"{page.url} could not be fetched: {page.error}"
    if page.status and page.status >= 400:
        return f"{page.url} answered {page.status}"
    return None
