"""Why a rendered page went without a script, a style sheet or data, and what to do about it."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from dcrawl._model.gaps import Gap
from dcrawl._model.outcomes import RETRY, has_failed
from dcrawl._model.page import MissingResource, Page
from dcrawl._words import counted

_TURNS_AWAY = 403, 407, 408, 429  # these may be meant for the crawler alone
_UNUSABLE = "browser", "integrity", "wrong_type"  # it came, but a page may not have it
_BLOCK = "crawl with --render-block if the pages can do without it"
_OR_BLOCK = f", or {_BLOCK}"


class MissReason(NamedTuple):
    words: str  # they follow "3 pages lacked a script or data"
    remedy: str
    cut: str = "refused_request"
    # False for what is left out on purpose. That leaves a gap only if the page shows a need for it.
    is_loss: bool = True


# A record's `cut` is that of the first cause here that it has.
CAUSES = {
    "failed": MissReason("that could not be fetched", RETRY + _OR_BLOCK, "failed_request"),
    "failed_for_good": MissReason(
        "that could not be fetched", "crawl them again", "failed_request"
    ),
    "limit": MissReason(
        "past the limit on a page's requests",
        "leave out what they can do without, with --render-block",
        "render_requests",
    ),
    "too_large": MissReason("past --max-bytes", "crawl with a higher --max-bytes"),
    "robots": MissReason(
        "that robots.txt forbids", "crawl with --ignore-robots if you may" + _OR_BLOCK
    ),
    "private_address": MissReason(
        "on a private address, which a public site may not reach", _BLOCK
    ),
    "login_required": MissReason(
        "that asked for a login",
        "crawl again with a new one, and with --scope subdomains if a subdomain needs it",
    ),
    "broken": MissReason("that is missing or was denied", "check its URL in a browser" + _OR_BLOCK),
    "site_only": MissReason("under --render-site-only", "crawl without it", is_loss=False),
    "exclude": MissReason("matching --exclude", "narrow the pattern", is_loss=False),
    "write": MissReason(
        "from a request that could change the site",
        "leave the pages out with --exclude" + _OR_BLOCK,
        is_loss=False,
    ),
    "stream": MissReason(
        "from a WebSocket or an event stream", "leave the pages out with --exclude", is_loss=False
    ),
    "cookie_check": MissReason(
        "behind a cookie check", "crawl with --cookies from a browser", is_loss=False
    ),
    "long_poll": MissReason("from a request that looked like a long poll", _BLOCK, is_loss=False),
}


def cause_of(reason: str) -> str:
    """Return the key in CAUSES for the `reason` of a missing resource."""
    if reason in CAUSES:
        return reason
    is_lasting = reason.isdecimal() and int(reason) < 500 and int(reason) not in _TURNS_AWAY
    return "broken" if is_lasting or reason in _UNUSABLE else "failed"


def gaps_of(page: Page) -> dict[str, MissingResource]:
    """Return, by cause, one of the resources without which the page is incomplete."""
    gaps = {cause_of(m.reason): m for m in reversed(page.missing_resources or ()) if m.is_gap}
    if "failed" in gaps and not has_failed(page):  # as when a spider has had its items
        gaps["failed_for_good"] = gaps.pop("failed")
    return gaps


def describe(missing: MissingResource) -> str:
    is_plain = missing.reason in CAUSES
    return missing.url if is_plain else f"{missing.url} ({missing.reason})"


def explain(missing: MissingResource) -> str:
    cause = CAUSES[cause_of(missing.reason)]
    return f"It lacked a resource {cause.words}: {describe(missing)}"


def lacking_resources(pages: Mapping[str, int], examples: Mapping[str, str]) -> Iterator[Gap]:
    """Yield a site's gaps, from a count of pages and an example for each cause."""
    for code, cause in CAUSES.items():
        if count := pages.get(code):
            words = f"{counted(count, 'page')} lacked a script or data {cause.words}"
            yield Gap(f"{words}, such as {examples.get(code)}", cause.remedy)
