"""What a response's status and headers mean for the crawl."""

import time
from datetime import UTC
from email.utils import parsedate_to_datetime

from dcrawl._frontier.commits import Health
from dcrawl._model.outcomes import is_transient
from dcrawl._transport import FetchResult, Headers
from dcrawl._web.hash_routes import with_route
from dcrawl._web.mime import may_be_page
from dcrawl._web.urls import redirect_target

_REDIRECTS = frozenset({301, 302, 303, 307, 308})
_LONGEST_RETRY_AFTER = 300.0


def wants_page_body(status: int, headers: Headers) -> bool:
    is_redirect = status in _REDIRECTS and "location" in headers
    return not is_redirect and may_be_page(headers.get("content-type"))


def redirect_of(response: FetchResult) -> str | None:
    if response.status not in _REDIRECTS or "location" not in response.headers:
        return None
    return redirect_target(response.headers["location"], response.request.url)


def page_redirect_of(response: FetchResult, url: str, hash_routes: bool) -> str | None:
    """As in a browser, the route of `url` is kept unless the target has a fragment of its own."""
    target, location = redirect_of(response), response.headers.get("location", "")
    if target and hash_routes:
        return with_route(target, location if "#" in location else url)
    return target


def is_retryable(response: FetchResult) -> bool:
    """Return True if asking again could give a better answer."""
    return is_transient(response.failure or response.status or 0)


def health_of(response: FetchResult) -> Health | None:
    """Return what the response shows of its host, for the circuit breaker in health.lua."""
    match response.status:
        case None:
            return "silence" if is_retryable(response) and not response.is_proxy_fault else None
        case 429:
            return "throttle"
        case 503:
            return "busy"
        case status:
            return "error" if status >= 500 and is_retryable(response) else "fine"


def retry_after_ms(response: FetchResult) -> int | None:
    """Return how long the host has asked to be left alone."""
    value = response.headers.get("retry-after", "").strip()
    try:
        seconds = float(value)
    except ValueError:
        moment = _parse_date(value)
        if moment is None:
            return None
        # A date is by the host's own clock, which may be wrong.
        seconds = moment - (_parse_date(response.headers.get("date", "")) or time.time())
    return round(min(seconds, _LONGEST_RETRY_AFTER) * 1000) if seconds > 0 else None


def _parse_date(http_date: str) -> float | None:
    try:
        moment = parsedate_to_datetime(http_date)
    except (ValueError, OverflowError):
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
