"""Builds the commit for a page: one that is finished, or one that a rule keeps out after all."""

import re
from urllib.parse import urlsplit

from msgspec.structs import replace
from xxhash import xxh3_128_hexdigest

from dcrawl._frontier.codec import RobotsFile, encode_record, pack_content
from dcrawl._frontier.commits import (
    Exclude,
    FinishPage,
    HandOn,
    LinkSource,
    Redirect,
    SitemapList,
    Skip,
)
from dcrawl._frontier.messages import Limits
from dcrawl._frontier.tasks import Task, pack_links, url_id
from dcrawl._model.options import Options
from dcrawl._model.outcomes import (
    TEMPORARY_REDIRECTS,
    error_of,
    has_failed,
    is_broken,
    is_forbidden,
    is_handled,
    is_spider_fault,
)
from dcrawl._model.page import Page, as_it_ended, is_empty_shell, key_of, links_and_declared
from dcrawl._web.documents import declared_kind, suffix_of
from dcrawl._web.scope import Scope
from dcrawl._web.urls import origin_of
from dcrawl._worker import follows
from dcrawl._worker.link_filter import LinkFilter
from dcrawl._worker.outbox import Outcome

_BODY_ID_DIGITS = 20  # 80 bits: the most that Redis fits in its 24-byte allocation
_USUALLY_CLOSED = re.compile(
    r"(?<![a-z])(?:admin(?:istrator)?|private|internal|staff|secret|restricted|forbidden|members?"
    r"|account|dashboard|login|edit|delete|cgi-bin)(?![a-z])",
    re.IGNORECASE,
)


def finish_page(
    lease: str, task: Task, page: Page, link_filter: LinkFilter, redirect: Redirect | None = None
) -> Outcome:
    """Return the commit that stores this record, with the links that lead on from it."""
    link_filter.tidy_record(page)
    follows.carry_over_redirect(task, page, link_filter.options.max_redirects)
    key = task.key
    if task.trail.urls:
        page = _record_of_chain(task, page)
        key = page.url
    source = LinkSource(key, url_id(key), page.depth, clicks=1, hops=0)
    tallies = _tallies(page, link_filter.has_login_that_can_end)
    if link_filter.options.content and _is_unread_document(page, link_filter.options):
        tallies = [*(tallies or ()), "pages:unread_documents"]
    is_fetched = not is_broken(page) or is_handled(page) or is_spider_fault(page)
    commit = FinishPage(lease, source=source, tallies=tallies, fetched=is_fetched)
    if is_broken(page) and has_failed(page):
        commit.retry_task = str(task.from_scratch())
        if is_forbidden(page) and not page.checked_as:
            is_closed = _USUALLY_CLOSED.search(page.url, len(origin_of(page.url)))
            commit.refusal = "expected" if is_closed else "unexpected"
    if page.missing_resources and not page.error:
        _add_missing_resources(commit, task, page)
    outcome = Outcome(commit, encode_record(page), page=page, task=task)
    if page.checked_as:  # it leads only to other checks: see link_checks/chains.py
        return outcome

    # Pages that show the same error in place of their content are no copies of each other.
    if page.content_hash and not page.request_hash and not commit.missing:
        source.body_id, source.may_be_original = _body_id(page), page.status == 200
    if link_filter.options.keeps_content:
        outcome.payload = pack_content(page)
        commit.content_size = len(outcome.payload) or None
        commit.items = len(page.items) if page.items else None
    if page.is_sitemap and link_filter.options.sitemaps:
        commit.sitemaps = SitemapList(pack_links([page.url], "sitemap"), parent=page.url)
    outcome.links = links_and_declared(page) if link_filter.follows_links else ()
    if target := page.redirect_to:
        commit.redirect = redirect and replace(redirect, target=target)
        source.clicks, source.hops, source.seeded = 0, task.hops + 1, task.seeded
        if task.hops >= link_filter.options.max_redirects:
            commit.skips = {"max_redirects": [url_id(target, "max_redirects")]}
            return _with_follows(outcome, commit, link_filter)
        outcome.links, outcome.link_kind = [target], "seed" if task.seeded else "link"
        source.adopts_twin = task.seeded and link_filter.scope.adopt_if_twin(target)
        is_for_another_site = link_filter.options.follow_seed_redirects and task.seeded
        if is_for_another_site and not (page.error or link_filter.scope.has_host(target)):
            outcome.links = ()  # see seed_redirects.py
            return _with_follows(outcome, commit, link_filter)
    elif page.nofollow and outcome.links:
        marked = set(page.nofollow)
        outcome.links = [url for url in outcome.links if url not in marked]
        outcome.nofollow = page.nofollow
    if task.seeded:
        commit.note = _trouble_with_seed(page, link_filter.scope)
    return _with_follows(outcome, commit, link_filter)


def _record_of_chain(task: Task, last: Page) -> Page:
    """Return the record of a check that has gone on with cookies. It is that of its first URL."""
    first, *chain = *task.trail.urls, task.url
    own = replace(last, url=first, status=task.trail.statuses[0], redirect_to=chain[0])
    return replace(
        own, redirect_chain=chain, final_status=last.status, final_redirect_to=last.redirect_to
    )


def _add_missing_resources(commit: FinishPage, task: Task, page: Page) -> None:
    from dcrawl._model.missing import CAUSES, describe, gaps_of

    if gaps := gaps_of(page):
        commit.missing = {cause: describe(missing) for cause, missing in gaps.items()}
        commit.tallies = [*(commit.tallies or ()), *(f"missing:{cause}" for cause in gaps)]
        if any(CAUSES[cause].cut == page.cut for cause in gaps):  # the verdict names it only once
            commit.tallies.append(f"missing_cut:{page.cut}")
        if has_failed(page):
            commit.retry_task = str(task.from_scratch())
            commit.retry_tallies = ",".join(commit.tallies)
    else:
        commit.tallies = [*(commit.tallies or ()), "pages:harmless_misses"]


def _with_follows(outcome: Outcome, commit: FinishPage, link_filter: LinkFilter) -> Outcome:
    """Add a spider's part. Its Follows take the place of the page's links to the same URLs."""
    page, task = outcome.page, outcome.task
    if not (link_filter.spider and page and task):
        return outcome
    commit.followed, commit.mark = page.followed, follows.mark_of(page, link_filter.spider)
    if not link_filter.follows_links:
        commit.tallies = [*(commit.tallies or ()), "pages:links_ignored"]
    by_key = follows.distinct(page)
    outcome.follows = list(by_key.values())
    if carried := follows.carried(task, page, link_filter.options.max_redirects):
        outcome.links = ()
        commit.redirect = commit.redirect and replace(commit.redirect, target=carried.key)
    elif by_key:
        outcome.links = [url for url in outcome.links if url not in by_key]
        outcome.nofollow = [url for url in outcome.nofollow if url not in by_key]
    return outcome


def skip(lease: str, task: Task, robots: RobotsFile) -> Outcome:
    """Return the commit for a page that this robots.txt forbids, or that it was unavailable for."""
    reason = "robots_unavailable" if robots.server_error else "robots"
    reason = "check_robots" if task.checked_as else reason
    commit = Skip(lease, reason=reason, id=url_id(task.key, reason))
    note = f"robots.txt forbids {task.url}"
    if status := robots.server_error:
        commit.retry_task = str(task.from_scratch())
        note = f"{origin_of(task.url)}/robots.txt answered {status}, which forbids it all"
    commit.note = note if task.seeded else None
    return Outcome(commit)


def skip_sign_out(lease: str, task: Task) -> Outcome:
    """Return the commit for a sign-out link that was queued before `adjust` added a login."""
    return Outcome(Skip(lease, reason="sign_out", id=url_id(task.key, "sign_out")))


def hand_on(lease: str, task: Task) -> Outcome:
    """Return the commit for an outgoing step of a check, which LinkChecks sends to its host."""
    return Outcome(HandOn(lease), task=replace(task, trail=replace(task.trail, is_outgoing=False)))


def exclude(lease: str, limits: Limits) -> Outcome:
    """Return the commit for a page that matches an exclusion which `adjust` has added."""
    return Outcome(Exclude(lease, revision=limits.revision))


def _body_id(page: Page) -> str:
    # All routes of a single-page app have one body, and differ only once they are rendered.
    if page.rendered:
        return xxh3_128_hexdigest(f"{page.text_hash}{page.links}".encode())[:_BODY_ID_DIGITS]
    return str(page.content_hash)[:_BODY_ID_DIGITS]


def _tallies(page: Page, login_can_end: bool) -> list[str] | None:
    """Return the names that the page is counted under. The first says how it ended."""
    if page.checked_as:
        cuts = [f"cut:{page.cut}"] if page.cut and page.assets is not None else []
        return [f"check:{page.error or as_it_ended(page).status}", *cuts]
    if page.error:
        return [f"error:{page.error}"]
    tallies = [f"status:{page.status}"] if page.status else []
    if page.cut:
        tallies.append(f"cut:{page.cut}")
    if is_empty_shell(page):
        tallies.append("pages:script_shells")
    if page.unfollowed_routes:
        tallies.append("pages:unfollowed_routes")
    if page.selector_missed:
        tallies.append("pages:selector_missed")
    if page.not_modified:
        tallies.append("pages:not_modified")
    if is_handled(page):
        tallies += [f"handled:{page.status}"] if is_broken(page) else []
    elif page.redirect_to == key_of(page):
        tallies.append("pages:redirect_to_self")
    elif login_can_end and page.status in TEMPORARY_REDIRECTS and _is_sent_home(page):
        tallies.append("pages:sent_home")
    return tallies or None


def _is_unread_document(page: Page, options: Options) -> bool:
    if options.documents or page.status != 200 or page.error or page.encoding:
        return False
    is_dealt_with = page.checked_as or page.handled or page.is_sitemap
    return not is_dealt_with and declared_kind(page.content_type, suffix_of(page.url)) is not None


def _is_sent_home(page: Page) -> bool:
    return urlsplit(page.redirect_to or "").path == "/" != urlsplit(page.url).path


def _trouble_with_seed(page: Page, scope: Scope) -> str | None:
    target = page.redirect_to
    if target and scope.reason_to_skip(target, is_seed=True) and not scope.is_in_twin_site(target):
        option = "" if page.error or scope.has_host(target) else ", or use --follow-seed-redirects"
        return f"{page.url} redirects out of the site: crawl {target} instead{option}"
    if is_handled(page) or is_spider_fault(page):
        return None
    if page.error:
        cause = f" ({page.error_detail})" if page.error_detail else ""
        return f"{page.url} could not be fetched: {error_of(page.error).words}{cause}"
    return f"{page.url} answered {page.status}" if is_broken(page) else None
