"""A spider's Follows on their way from a record to Redis. See follows.lua for the rest."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from msgspec import json
from msgspec.structs import replace

from dcrawl._frontier.commits import FollowList, OfferedFollow
from dcrawl._frontier.tasks import Task, url_id
from dcrawl._model.follow import METHOD_KEEPING_REDIRECTS, FollowRequest
from dcrawl._model.page import Page, key_of
from dcrawl._worker.link_filter import LinkFilter

if TYPE_CHECKING:
    from dcrawl._spider import Spider

_ANY_POST = "any"


def carry_over_redirect(task: Task, page: Page, max_redirects: int) -> None:
    """Add the request for a redirect's target as the last of the record's Follows."""
    if task.follow and _carries_follow(task, page, max_redirects):
        page.follows = [*(page.follows or ()), _redirected(task.follow, page)]


def carried(task: Task, page: Page, max_redirects: int) -> FollowRequest | None:
    """Return what `carry_over_redirect` has added to the record, in this run or an earlier one."""
    return page.follows[-1] if page.follows and _carries_follow(task, page, max_redirects) else None


def _carries_follow(task: Task, page: Page, max_redirects: int) -> bool:
    # After an error the target is a login form or the like, which the handler must not be given.
    return bool(page.followed and page.redirect_to and not page.error and task.hops < max_redirects)


def _redirected(follow: FollowRequest, page: Page) -> FollowRequest:
    target = str(page.redirect_to)
    comes_back = target == follow.url
    if follow.method == "GET" or page.status in METHOD_KEEPING_REDIRECTS:
        return replace(follow, url=target, after_post=follow.after_post if comes_back else None)
    headers = {k: v for k, v in follow.headers.items() if not k.lower().startswith("content-")}
    request = replace(follow, url=target, method="GET", body=None, headers=headers)
    if comes_back:
        # The form's own handler would get an answer that has no handler or meta, and post again.
        # With a new token each time that would never end, so all such answers are one request.
        request.after_post = follow.request_hash if follow.handler or follow.meta else _ANY_POST
    return request


def distinct(page: Page) -> dict[str, FollowRequest]:
    """Return the record's Follows by key. Of two for one request, the first counts."""
    by_key: dict[str, FollowRequest] = {}
    for follow in page.follows or ():
        by_key.setdefault(follow.key, follow)
    return by_key


def mark_of(page: Page, spider: "Spider") -> str | None:
    """Return the id that tells a late Follow which handler has made something of a plain link."""
    if page.followed or not (page.handled and (page.items or page.follows)):
        return None
    return _result_id(key_of(page), _handler_by_pattern(spider, page.url, page.status or 0))


def _handler_by_pattern(spider: "Spider", url: str, status: int) -> str | None:
    handler = spider.handler_for(url, status)
    return handler and handler.name


def first_id(key: str) -> str:
    return url_id(key, "follow")


def _result_id(key: str, handler: str | None) -> str:
    return url_id(key, f"result of {handler} ")


def offer(
    follows: Iterable[FollowRequest], link_filter: LinkFilter, seed: str | None
) -> tuple[FollowList, list[str]]:
    """Apply the site's rules. Also return the keys of the requests that are preferred.

    `seed` is where a seed redirects to, if the page is one that does.
    """
    assert link_filter.spider
    result, preferred = FollowList([], {}), []
    for follow in follows:
        key, url = follow.key, follow.url
        reason = link_filter.reason_to_skip(url, "seed" if url == seed else "follow")
        if reason in ("off_site", "scope"):
            reason, result.stray = "follow_scope", result.stray or url
        if reason:
            result.skips.setdefault(reason, []).append(url_id(key, reason))
            continue
        result.offered.append(_offered(key, follow, link_filter.spider))
        if follow.prefer or url in link_filter.preferences:
            preferred.append(key)
    return result, preferred


def _offered(key: str, follow: FollowRequest, spider: "Spider") -> OfferedFollow:
    offered = OfferedFollow(key, url_id(key), first_id(key), json.encode(follow).decode())
    usual = _handler_by_pattern(spider, follow.url, 200)
    handler = follow.handler or usual
    if follow.meta or follow.headers or handler != usual:
        offered.changes_result = True
        # Where links are followed, it is chance whether an item gets its meta. Such a Follow gets
        # an id that no result has, so if it is late, that is always a gap. Where they are not, a
        # late Follow has only led back to a seed or the like.
        needs_meta = bool(follow.meta) and spider.follow_links
        offered.result_id = handler and _result_id(key, None if needs_meta else handler)
    return offered
