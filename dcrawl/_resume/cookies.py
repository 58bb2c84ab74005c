"""Gets a resumed crawl the cookies that its sites had set, since cookies are never saved to disk.

The pages that set them have their records already. So a small crawl of its own requests them again,
and only its cookies are kept.
"""

import contextlib
import copy
import logging
import secrets
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from dcrawl._coordinator import control
from dcrawl._coordinator.client import Client
from dcrawl._coordinator.crawl import CrawlClient
from dcrawl._model.errors import DcrawlError
from dcrawl._model.options import Options
from dcrawl._model.outcomes import has_failed
from dcrawl._model.page import Page
from dcrawl._web.cookies import Cookie
from dcrawl._web.scope import group_into_sites, site_of_host
from dcrawl._web.urls import origin_of
from dcrawl._worker import Worker

if TYPE_CHECKING:
    from dcrawl._spider import Spider

log = logging.getLogger("dcrawl")

_MOST_PER_ORIGIN = 8  # so that a long list of seeds is not crawled twice
_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 15.0


def renew_cookies(
    client: Client,
    seeds: Sequence[str],
    options: Options,
    users_cookies: Sequence[Cookie],
    pages: Iterable[Page],
    spider_source: str | None,
) -> dict[str, dict[str, str]]:
    """Return each site's cookies, in the form that cookies.lua takes."""
    jars: dict[str, dict[str, str]] = {
        s.hostname: {} for s in group_into_sites(seeds, options.scope)
    }
    spider = _without_handlers(spider_source) if spider_source else None
    if spider and spider.login_hook:
        return jars  # the resumed crawl logs in anew
    options = replace(
        options,
        **dict.fromkeys(["max_pages", "max_time", "since", "warc", "on_page", "on_done"]),
        max_depth=0,
        scope="host" if options.scope == "prefix" else options.scope,
        sitemaps=False,
        check_external=False,
        assets=False,
        pool=f"cookies-{secrets.token_hex(4)}",  # other workers may be unable to reach the sites
    )
    if options.follow_seed_redirects:  # as seeds, the other sites' pages would get the login
        pages = (page for page in pages if page.site in jars)
    # Two crawls, since a seed on a site's `www.` twin would make that a site of its own.
    for urls in filter(None, _cookie_setters(pages)):
        crawl = client.submit(_few_per_origin(urls), options, cookies=users_cookies)
        try:
            _run_until_answered(crawl, options, spider)
            for site in crawl.read_frontiers(crawl.read_entry()):
                name = site_of_host(site.hostname, jars, options.scope) or site.hostname
                jars.setdefault(name, {}).update(crawl.store.retrying(site.cookies))
        finally:
            with contextlib.suppress(DcrawlError):
                control.delete(crawl)
    return jars


def _without_handlers(source: str) -> "Spider":
    """Return a spider that makes its requests as this one does, and handles no page again."""
    from dcrawl._spider import load_spider

    spider = copy.copy(load_spider(source))
    spider.handlers = []
    return spider


def _cookie_setters(pages: Iterable[Page]) -> tuple[list[str], list[str]]:
    """Return the recorded seeds, and the URLs that redirects may have led away from and back to."""
    seeds: list[str] = []
    left, reached, asked_once = set(), set(), set()
    for page in pages:
        if page.parent is None and not has_failed(page):
            seeds.append(page.url)
        if page.redirect_to and not page.checked_as:
            left.add(page.parent or "")
            reached.add(page.redirect_to)
        if page.attempts <= 1:
            asked_once.add(page.url)
    return seeds, sorted(left & reached - asked_once - set(seeds))


def _few_per_origin(urls: Iterable[str]) -> list[str]:
    by_origin: defaultdict[str, list[str]] = defaultdict(list)
    for url in urls:
        by_origin[origin_of(url)].append(url)
    return [url for some in by_origin.values() for url in some[:_MOST_PER_ORIGIN]]


def _run_until_answered(crawl: CrawlClient, options: Options, spider: "Spider | None") -> None:
    """Run the crawl, and retry it for up to --patience seconds while one of its sites is away."""
    worker = Worker(crawl.store.client, crawls=[crawl.name], spider=spider, pool=options.pool)
    deadline, pause = time.monotonic() + options.patience, _FIRST_PAUSE
    while True:
        worker.run(burst=True)
        _, counts = crawl.store.retrying(crawl.read_counts)
        away = [host for host, site in counts.items() if site.failed and not site.fetched]
        if not away or time.monotonic() >= deadline:
            return
        if pause == _FIRST_PAUSE:
            log.warning("%s is away; waiting for it, to get its cookies again", away[0])
        time.sleep(pause)
        pause = min(2 * pause, _LONGEST_PAUSE)
        control.retry(crawl)
