"""What `dcrawl get` does: a crawl of one seed, whose content is printed."""

import sys
import time
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from dcrawl._cli.console import Exit, print_stderr
from dcrawl._cli.seeds import warn_of_login
from dcrawl._coordinator.client import Client, read_cookies
from dcrawl._coordinator.reader import Drain
from dcrawl._frontier.servers import in_process_redis
from dcrawl._model.errors import DcrawlError, InvalidOption
from dcrawl._model.missing import explain
from dcrawl._model.options import Options
from dcrawl._model.outcomes import RETRY, cut_of, error_of, is_ok, is_refusal
from dcrawl._model.page import Page, is_empty_shell
from dcrawl._model.status import Status
from dcrawl._results.formats.records import without_controls
from dcrawl._solo import check_capabilities, read_while_working, working_in_background
from dcrawl._web.cookies import Cookie
from dcrawl._web.hash_routes import has_route
from dcrawl._web.urls import origin_of, parse_seed
from dcrawl._words import duration
from dcrawl._worker import Worker

_CHECK_INTERVAL = 0.5  # seconds between looks for a long Retry-After
_ONE_PAGE = {
    "max_depth": 0,
    "follow_seed_redirects": True,
    "ignore_traps": True,
    "patience": 0,
    "documents": True,
    "content": "markdown",
}
_REMEDIES = {
    "tls": "if you trust the site, give --cacert or --insecure",
    "timeout": "give a longer --timeout",
    "render_timeout": "give a longer --timeout",
    "too_large": "give a higher --max-bytes",
    "challenge": "have the site allow this crawler, or give --cookies from a browser",
    "login_required": "give a new login",
    "document_no_text": "it needs OCR",
    "document_encrypted": "it needs a password, which dcrawl does not take",
}


def print_page(given_url: str, given: Mapping[str, Any]) -> Exit:
    """Print the content. Raise if there is none, and return FINDINGS if it is not all there."""
    url = parse_seed(given_url)
    options = Options.parse({**_ONE_PAGE, "hash_routes": has_route(url), **given})
    if len(options.content) > 1:
        raise InvalidOption("content", "takes one format here")
    check_capabilities(replace(options, documents=False))  # only a PDF needs the extra
    warn_of_login([given_url])
    page = _last_page(url, options)
    content = getattr(page, options.content[0])
    if problem := _problem_with(page, content):
        raise DcrawlError(f"{page.url} {problem}")

    if options.metadata or options.extract:
        from dcrawl._results.folder.document import front_matter_of

        content = f"{front_matter_of(page)}{content}"
    sys.stdout.buffer.write(f"{without_controls(content)}\n".encode())
    sys.stdout.flush()
    if page.selector_missed:
        print_stderr("dcrawl: --content-selector matched nothing, so dcrawl chose the content")
    if page.cut:
        remedy = f": {_REMEDIES[page.cut]}" if page.cut in _REMEDIES else ""
        print_stderr(f"dcrawl: {page.url} was read only in part: {cut_of(page.cut).words}{remedy}")
    for missing in page.missing_resources or ():
        if missing.is_gap:
            print_stderr(f"dcrawl: {explain(missing)}")
    return Exit.FINDINGS if page.cut or page.selector_missed else Exit.OK


def _last_page(url: str, options: Options) -> Page:
    """Follow redirects, and also pages that only forward to another by a refresh."""
    cookies, passed, public_only = read_cookies(options), set(), False
    own_origins = origin_of(url), origin_of(url).replace("http:", "https:")
    while True:
        page, is_private = _fetch(url, options, cookies, public_only)
        passed.add(url)
        if not page.refresh_to:
            return page
        url = page.refresh_to
        if url in passed or len(passed) > options.max_redirects:
            raise DcrawlError(f"{page.url} forwards in a loop, or more often than --max-redirects")
        if origin_of(url) not in own_origins:
            options = replace(options, header=(), user=None)
        # As with a redirect, a public site cannot lead to a private address.
        public_only |= not is_private and origin_of(url) != origin_of(page.url)


def _fetch(
    url: str, options: Options, cookies: Sequence[Cookie], public_only: bool
) -> tuple[Page, bool]:
    """Return the record at the end of the URL's redirects, and whether its site is private."""
    server = in_process_redis()
    crawl, seeding = Client(server).start([url], options, cookies=cookies, is_private=True)
    worker = Worker(server, crawls=[crawl.name], public_only=public_only)
    with working_in_background(worker, seeding) as work:
        pages, next_check = [], time.monotonic() + _CHECK_INTERVAL
        for batch in read_while_working(crawl, work, Drain(eager=True)):
            pages += batch
            if time.monotonic() >= next_check:
                next_check = time.monotonic() + _CHECK_INTERVAL
                if (wait := crawl.status().held_for) > options.timeout:
                    raise DcrawlError(f"{url} is busy, and asks to try again in {duration(wait)}")
    ends = [page for page in pages if not page.redirect_to]
    if last := next(iter(ends or [page for page in pages if page.error]), None):
        return last, crawl.frontier(last.site or "").is_private()
    raise DcrawlError(_why_no_page(url, crawl.status()))


def _why_no_page(url: str, status: Status) -> str:
    if not status.notes:
        return f"{url} redirects in a loop, or more often than --max-redirects"
    by_robots = not status.skipped.keys().isdisjoint(("robots", "robots_unavailable"))
    return status.notes[-1] + (": --ignore-robots fetches it anyway" if by_robots else "")


def _problem_with(page: Page, content: str | None) -> str | None:
    if page.error:
        kind = error_of(page.error)
        remedy = _REMEDIES.get(page.error) or ("try again later" if RETRY in kind.remedy else "")
        return ": ".join(filter(None, [f"{kind.fate} ({page.error})", page.error_detail, remedy]))
    if not is_ok(page):
        remedy = ": it may need a login (--user, --header or --cookies), or may turn crawlers away"
        return f"answered {page.status}{remedy if is_refusal(page) else ''}"
    if is_empty_shell(page):
        return "is empty until its scripts run: add --render auto"
    if content is None and not page.cut:
        return f"is {page.content_type or 'of no known type'}, not HTML, PDF, Markdown or text"
    if not content:
        return f"gave no content: {cut_of(page.cut).words}" if page.cut else "has no content"
    return None
