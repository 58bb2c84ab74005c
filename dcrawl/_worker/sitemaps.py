"""From the response for a sitemap to its commit, with the pages and sitemaps that it lists."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from dcrawl._frontier.commits import FinishSitemap, LinkSource, SitemapList
from dcrawl._frontier.tasks import pack_links, url_id
from dcrawl._model.outcomes import has_failed, is_forbidden
from dcrawl._web.sitemaps import pack_listing, read_sitemap
from dcrawl._web.urls import hostname_of
from dcrawl._worker.context import Attempt
from dcrawl._worker.outbox import Outcome
from dcrawl._worker.responses import redirect_of
from dcrawl._worker.stand_ins import is_challenge

# Indexes and redirects on the way to a sitemap. The protocol has one index, and no redirects.
_MOST_HOPS = 8
# One more than a site may have in all, so that sitemaps.lua counts the excess.
_MOST_LISTED = 10_001
_ROOT_TAG = re.compile(rb"<(?:urlset|sitemapindex)\b")  # as after a warning from a script


async def read(attempt: Attempt) -> Outcome:
    site, task, response = attempt.site, attempt.task, attempt.response
    if await is_challenge(attempt):
        return fail(attempt, "challenge")
    if target := redirect_of(response):
        return finish(attempt, None, sitemaps=[target])
    is_guess = task.parent is None
    if is_guess and is_forbidden(response.status or 0):  # some hosts answer so for any missing file
        return finish(attempt, "guess_refused")
    if response.body is None:
        end = fail if has_failed(response.failure or response.status or 0) else finish
        return end(attempt, response.failure or f"status_{response.status}")

    sitemap = read_sitemap(task.url, response.body, site.options.hash_routes)
    if sitemap.problem == "not_a_sitemap" and (not is_guess or _ROOT_TAG.search(response.body)):
        return fail(attempt, "invalid")
    # robots.txt may name a sitemap anywhere. An index may not send the crawler on to third parties.
    host = hostname_of(task.url)
    near = [
        url
        for url in sitemap.sitemaps
        if hostname_of(url) == host or site.scope.has_host_or_twin(url)
    ]
    problem = sitemap.problem or ("other_host" if len(near) < len(sitemap.sitemaps) else None)
    pages, translations = map(site.link_filter.tidy, (sitemap.pages, sitemap.translations))
    twin = site.scope.twin_that_has(pages)
    outcome = finish(attempt, "www_twin" if twin else problem or "read", pages, near, translations)
    if twin:
        remedy = f"crawl {twin}/ instead, or use --scope subdomains"
        outcome.commit.note = f"{task.url} lists pages of {twin}, which is another site: {remedy}"
    return outcome


def fail(attempt: Attempt, counted_as: str) -> Outcome:
    """Return the commit for a sitemap that `retry` is to fetch again."""
    outcome = finish(attempt, counted_as)
    outcome.commit = replace(outcome.commit, retry_task=str(attempt.task.from_scratch()))
    return outcome


def finish(
    attempt: Attempt,
    counted_as: str | None,
    pages: Sequence[str] = (),
    sitemaps: Sequence[str] = (),
    translations: Sequence[str] = (),
) -> Outcome:
    """Return the commit. `counted_as` is an error code, or one of SITEMAP_OUTCOMES."""
    task = attempt.task
    source = LinkSource(task.url, url_id(task.url, "sitemap"), depth=0, clicks=0, hops=0)
    commit = FinishSitemap(attempt.lease, source=source)
    if sitemaps and task.hops >= _MOST_HOPS:
        counted_as = "too_deep"
    elif sitemaps:
        links = pack_links(sitemaps[:_MOST_LISTED], "sitemap")
        named_by = (
            task.url if counted_as else task.parent
        )  # a guess stays one when it is redirected
        commit.sitemaps = SitemapList(links, task.hops + 1, named_by or "-")
    commit.tally = counted_as and f"sitemap:{counted_as}"
    listing = pack_listing(pages, translations)
    return Outcome(commit, payload=listing, links=[*pages, *translations], link_kind="listed")
