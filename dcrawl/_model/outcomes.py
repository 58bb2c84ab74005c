"""What can become of a URL, a sitemap, a site or a crawl: each code, its words and its meaning.

The codes are stored, so a newer worker may report one that is not listed here. The `*_of`
functions then give the code itself as its words, and assume that something is missing.
"""

from typing import Literal, NamedTuple, get_args

from dcrawl._model.page import Page, as_it_ended
from dcrawl._model.status import Reason, Verdict

RETRY = "run `dcrawl retry`"  # the usual remedy
RAISE = "raise it with `dcrawl adjust` or `dcrawl crawl --resume`"

# Why a URL was not requested


class SkipReason(NamedTuple):
    # "bound": it only defines the site, so a crawl that keeps to it can be complete.
    # "limit": it cuts the crawl short. "gap": it hides pages in some other way.
    effect: Literal["bound", "limit", "gap"]
    # A bound's follows a count: "3 off the site". Any other names a cause: "--max-pages".
    words: str
    explanation: str  # a sentence about all the URLs that were skipped for it


SKIP_REASONS = {
    "off_site": SkipReason("bound", "off the site", "They lead off the site"),
    "scope": SkipReason("bound", "outside --scope", "They are outside --scope"),
    "include": SkipReason("bound", "not matching --include", "They match no --include"),
    "exclude": SkipReason("bound", "matching --exclude", "They match --exclude"),
    "robots": SkipReason("bound", "forbidden by robots.txt", "robots.txt forbids them"),
    "nofollow": SkipReason("bound", "marked nofollow", "Their links are marked nofollow"),
    "sign_out": SkipReason("bound", "that would sign out", "They would end the crawl's login"),
    "allow": SkipReason("bound", "refused by the spider", "The spider's `allow` refuses them"),
    "follow_scope": SkipReason("bound", "that Follows asked for", "Follows lead out of the scope"),
    "check_robots": SkipReason(
        "bound",
        "not checked, as their own robots.txt forbids it",
        "Their own host's robots.txt forbids checking them",
    ),
    "check_private": SkipReason(
        "bound",
        "not checked, as they lead to a private address",
        "A public host leads to them, and they are on a private address",
    ),
    "max_pages": SkipReason("limit", "--max-pages", "The crawl reached --max-pages"),
    "max_depth": SkipReason("limit", "--max-depth", "They lie beyond --max-depth"),
    "max_time": SkipReason("limit", "--max-time", "The crawl reached --max-time"),
    "max_redirects": SkipReason("limit", "--max-redirects", "They lie beyond --max-redirects"),
    "long_url": SkipReason(
        "limit",
        "the guard against overlong URLs (see --ignore-traps)",
        "They look like a trap: an overlong URL",
    ),
    "repeating_path": SkipReason(
        "limit",
        "the guard against repeating paths (see --ignore-traps)",
        "They look like a trap: a path that repeats itself",
    ),
    "endless": SkipReason(
        "limit",
        "the guard against endless calendars and filters (see --ignore-traps)",
        "They look like a trap: an endless calendar or filter",
    ),
    "robots_unavailable": SkipReason(
        "gap", "a robots.txt that could not be read", "robots.txt could not be read"
    ),
    # A crawl does not count the rest. `why` and the report work them out from the records.
    "skip_duplicates": SkipReason(
        "gap", "--skip-duplicates", "Only copies link to them, under --skip-duplicates"
    ),
    "follow_links": SkipReason("bound", "that are plain links", "The spider follows no links"),
    "queued": SkipReason("gap", "an early stop", "The crawl had not reached them"),
    "cancelled": SkipReason("gap", "cancelling", "The crawl was cancelled first"),
    "unknown": SkipReason("gap", "an unknown rule", "The records do not say why"),
}


def skip_reason_of(code: str) -> SkipReason:
    return SKIP_REASONS.get(code) or SkipReason("gap", code, code)


# Why a request gave no usable response: a record's `error`


class ErrorKind(NamedTuple):
    words: str
    is_site_fault: bool = False  # a visitor would meet it too; otherwise it is the crawl's own
    is_transient: bool = False  # the worker tries again, up to --retries times
    remedy: str = RETRY
    fate: str = "could not be fetched"  # it follows a count: "3 URLs"
    is_spider_fault: bool = False  # it says nothing of the site


def _of_document(words: str) -> ErrorKind:
    remedy = "read them another way, or leave them out with --exclude"
    return ErrorKind(words, fate="gave a document that could not be read", remedy=remedy)


ERRORS = {
    "dns": ErrorKind("Unknown host", is_site_fault=True, is_transient=True),
    "connect": ErrorKind("No connection", is_site_fault=True, is_transient=True),
    "tls": ErrorKind("TLS failure", is_site_fault=True, is_transient=True),
    "timeout": ErrorKind("Timeout", is_site_fault=True, is_transient=True),
    "protocol": ErrorKind("Malformed answer", is_site_fault=True, is_transient=True),
    "decoding": ErrorKind("Damaged body", is_site_fault=True),
    "proxy": ErrorKind("Proxy failure", is_transient=True, remedy=f"check the proxy, then {RETRY}"),
    "lookup": ErrorKind("The html_parser raised", is_transient=True),
    "browser_crashed": ErrorKind("Browser crashed", is_transient=True),
    "render_timeout": ErrorKind("Rendering timed out"),
    "too_large": ErrorKind("Past --max-bytes", remedy="crawl with a higher --max-bytes"),
    "headers_too_large": ErrorKind("Headers too large"),
    "private_address": ErrorKind(
        "Private address", remedy="crawl without --public-only, if you trust it"
    ),
    "site_down": ErrorKind("Site given up"),
    "robots_unavailable": ErrorKind("robots.txt unavailable"),  # only of a check
    "challenge": ErrorKind(
        "Firewall challenge",
        fate="met a firewall's challenge",
        remedy=f"have the site allow this crawler, then {RETRY}",
    ),
    "login_required": ErrorKind(
        "Login required",
        fate="asked for a login",
        remedy="give a new login to `dcrawl retry FILE`, or crawl again with one",
    ),
    "login_failed": ErrorKind(
        "Login failed", fate="lacked a login", remedy=f"mend the spider's login, then {RETRY}"
    ),
    "maintenance": ErrorKind(
        "Maintenance notice", fate="met a maintenance notice", remedy=f"{RETRY} later"
    ),
    "handler_failed": ErrorKind(
        "The spider raised",
        fate="failed in the spider",
        remedy=f"mend the spider, then {RETRY}",
        is_spider_fault=True,
    ),
    "handler_timeout": ErrorKind(
        "The spider timed out",
        fate="took the spider too long",
        remedy=f"mend the spider or raise --handler-timeout, then {RETRY}",
        is_spider_fault=True,
    ),
    "handler_retry": ErrorKind(
        "The spider kept retrying",
        fate="ran out of --retries on the spider's Retry",
        remedy=f"{RETRY} later",
        is_spider_fault=True,
    ),
    "document_damaged": _of_document("Damaged document"),
    "document_encrypted": _of_document("Encrypted document"),
    "document_no_text": _of_document("Document without text"),
    "document_too_complex": _of_document("Document too complex"),
    "worker_lost": ErrorKind("Worker lost"),
    # Reading the response raised an exception in dcrawl, which the record's `error_detail` gives.
    "unreadable": ErrorKind("Unreadable response"),
}


# With these, the response was a stand-in for the page, so its status says nothing of the page.
STAND_INS = "challenge", "login_required", "maintenance"


def error_of(code: str) -> ErrorKind:
    return ERRORS.get(code) or ErrorKind(code)


# What a status or an error means

# A record; or an HTTP status or an error code alone, such as a key of `Status.statuses`,
# `Status.errors` or `Status.checks`.
Answer = Page | int | str

TEMPORARY_REDIRECTS = 302, 303, 307


def is_ok(answer: Answer) -> bool:
    """Whether it has a 2xx status and no error."""
    status, error = _status_and_error(answer)
    return 200 <= status < 300 and not error


def is_transient(answer: Answer) -> bool:
    """Whether asking again soon could give a better answer, so that the worker retries."""
    status, error = _status_and_error(answer)
    if error:
        return error_of(error).is_transient
    return status in (408, 429) or (500 <= status < 600 and status not in (501, 505))


def has_failed(answer: Answer) -> bool:
    """Whether `dcrawl retry` would run it again: after an error, a server failure or a refusal.

    A rendered page has also failed if a request for its scripts or data has.
    """
    status, error = _status_and_error(answer)
    if error or is_handled(answer):
        return error is not None
    lacks_resource = isinstance(answer, Page) and answer.cut == "failed_request"
    return lacks_resource or is_server_failure(status) or is_refusal(status)


def is_handled(answer: Answer) -> bool:
    """Whether a spider's handler has dealt with it, so that its status is no failure."""
    return isinstance(answer, Page) and answer.handled


def is_spider_fault(answer: Answer) -> bool:
    """Whether it has failed in the spider's own code."""
    _, error = _status_and_error(answer)
    return error is not None and error_of(error).is_spider_fault


def may_be_superseded(page: Page) -> bool:
    """Whether a retry can give the URL another record: it failed, or was only checked."""
    return has_failed(page) or page.checked_as is not None


def is_server_failure(answer: Answer) -> bool:
    """Whether the status says that the server could not serve the page: 408, 429 or any 5xx."""
    status, _ = _status_and_error(answer)
    return status >= 500 or is_transient(status)


def is_refusal(answer: Answer) -> bool:
    """Whether it turns the crawler away. A site that mostly does so is `blocked`."""
    status, error = _status_and_error(answer)
    return status in (407, 429) or is_forbidden(status) or error in ("challenge", "login_required")


def is_forbidden(answer: Answer) -> bool:
    """Whether it is a 4xx that may be meant for this one URL, or for the crawler as a whole."""
    status, _ = _status_and_error(answer)
    return 400 <= status < 500 and status not in (404, 407, 408, 410, 429)


def is_gone(answer: Answer) -> bool:
    """Whether the status says that there is no such page."""
    status, _ = _status_and_error(answer)
    return status in (404, 410)


def is_broken(answer: Answer) -> bool:
    """Whether it has an error or a status of 400 or above, whoever is at fault."""
    status, error = _status_and_error(answer)
    return error is not None or status >= 400


def is_broken_for_visitors(answer: Answer, is_foreign: bool = False) -> bool:
    """Whether a person who followed a link to it would be let down too, so that it needs mending.

    That leaves out the crawl's own errors, and the statuses with which servers turn away only
    crawlers: 429, and on somebody else's site (`is_foreign`) also 401, 403 and 999.
    """
    status, error = _status_and_error(answer)
    if status < 400:
        return error is not None and error_of(error).is_site_fault
    return status != 429 and not (is_foreign and status in (401, 403, 999))


def _status_and_error(answer: Answer) -> tuple[int, str | None]:
    """The status is 0 if there is none. A record has both if its body could not be read."""
    if isinstance(answer, Page):
        return 0 if answer.error in STAND_INS else as_it_ended(answer).status or 0, answer.error
    if isinstance(answer, int) or answer.isdecimal():
        return int(answer), None
    return 0, answer


# Why a page was read only in part: a record's `cut`


class Cut(NamedTuple):
    words: str  # they follow "It was read only in part:"
    is_half_rendered: bool = False  # it may show a spinner or an error in place of its content
    remedy: str = "see the records that have `cut`"


CUTS = {
    "too_many_tags": Cut("it has too many tags"),
    "too_many_links": Cut("it has too many links"),
    "too_complex": Cut("its markup takes too much time or memory to parse"),
    "long_title": Cut("its title is too long"),
    "too_much_content": Cut("it has too much content"),
    "large_asset": Cut("it names assets, and is larger than --max-bytes"),
    "too_many_assets": Cut("the page that loads it leads to too many assets"),
    "damaged_pages": Cut("some of its pages are damaged"),
    "scanned_pages": Cut("some of its pages are images without text"),
    "no_markdown": Cut("it could not be turned into Markdown"),  # only in results of 0.1.0
    "failed_request": Cut("a request that it made failed", is_half_rendered=True),
    "refused_request": Cut("a request that it made was refused", is_half_rendered=True),
    "render_requests": Cut("it requested too much", is_half_rendered=True),
    "max_scrolls": Cut(
        "it was still loading more on scrolling",
        is_half_rendered=True,
        remedy="crawl with a higher --max-scrolls",
    ),
    "render_timeout": Cut(
        "rendering it timed out", is_half_rendered=True, remedy="crawl with a longer --timeout"
    ),
}


def cut_of(code: str) -> Cut:
    return CUTS.get(code) or Cut("it passed a limit")


def is_half_rendered(page: Page) -> bool:
    return page.cut is not None and cut_of(page.cut).is_half_rendered


# What came of a sitemap: a key of `Status.sitemaps`

SitemapEffect = Literal[
    "read",
    "absent",  # the site has no such file
    "unusable",  # all or some of it names no page, but none is known to be missing
    "partial",  # reading stopped in the middle of it
    "unread",  # it, or a sitemap that it names, was not read at all
]

# Any other `status_NNN`, and any error code but `too_large`, leaves the file unread.
SITEMAP_OUTCOMES: dict[str, SitemapEffect] = {
    "read": "read",
    "status_404": "absent",
    "status_410": "absent",
    # These two are for a /sitemap.xml that the site does not name, and so may not have.
    "guess_refused": "unusable",
    "not_a_sitemap": "unusable",
    "bad_url": "unusable",
    "malformed": "partial",
    "too_large": "partial",
    "too_many_urls": "partial",
    "too_complex": "partial",
    "invalid": "unread",  # the site names it, but served something else, such as an error page
    "other_host": "unread",
    "www_twin": "unread",  # its entries are on the `www.` twin, which is not part of the site
    "too_deep": "unread",
    "too_many_files": "unread",
    "vanished": "unread",  # a resumed crawl did not find it again
}


def sitemap_effect_of(code: str) -> SitemapEffect:
    return SITEMAP_OUTCOMES.get(code, "unread")


def is_sitemap_gap(code: str) -> bool:
    """Whether the site lists pages in a sitemap that the crawl did not get to see."""
    return sitemap_effect_of(code) in ("partial", "unread")


# How a site or a crawl ended


# In the order in which they are shown. docs/reference/records.md says what each means.
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)

CRAWL_FAILURES: dict[Reason, str] = {
    "no_seed_fetched": "no seed could be fetched",
    "submit_interrupted": "its submit was interrupted",
    "keys_lost": "keys have vanished from Redis",
}
