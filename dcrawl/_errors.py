"""The errors that dcrawl raises on purpose. Each message is one line, fit to show to a user."""

import re

_PASSWORD = re.compile(r"(?<=:)(?!//).*(?=@)|(?<=password=)[^&]*", re.IGNORECASE | re.DOTALL)


def hide_password(url: str) -> str:
    """Make a URL fit for a message. It need not be well formed."""
    return _PASSWORD.sub("***", url)


class DcrawlError(Exception):
    """Something could not be done."""


class InvalidInput(DcrawlError, ValueError):
    """A URL, name or option is wrong."""


class CrawlExists(DcrawlError):
    """The name is taken by another crawl."""


class UnknownCrawl(DcrawlError, LookupError):
    """No crawl has that name, or its keys are gone."""


class RedisUnavailable(DcrawlError, ConnectionError):
    """Redis cannot be reached, or takes no writes for now. The same call may succeed later."""


class WaitTimeout(DcrawlError, TimeoutError):
    """The crawl had not ended when the time to wait for it ran out."""
