"""The errors that dcrawl raises on purpose. Each message is one line, fit to show to a user."""

import re

_IN_QUERY = re.compile(r"(?<=password=)[^&]*", re.IGNORECASE)
_SCHEME = r"^([\w+.-]*://|(?![\w+.-]*://))"
_AFTER_USER = re.compile(_SCHEME + r"([^:]*):.*@", re.DOTALL)
_LONE_TOKEN = re.compile(r"^([\w+.-]*://)[^:/]*@")


def hide_password(url: str) -> str:
    """Mask the password or token in a URL. If the URL is malformed, more may be masked."""
    hidden = _AFTER_USER.sub(r"\1\2:***@", _IN_QUERY.sub("***", url))
    return _LONE_TOKEN.sub(r"\1***@", hidden)


class DcrawlError(Exception):
    """Something could not be done."""


class InvalidInput(DcrawlError, ValueError):
    """A URL, name or option is wrong."""


class InvalidOption(InvalidInput):
    """An option is wrong. Its name is kept apart, as the command line spells it differently."""

    def __init__(self, option: str, problem: str) -> None:
        super().__init__(option, problem)
        self.option = option
        self.problem = problem

    def __str__(self) -> str:
        return f"{self.option} {self.problem}"


class CrawlExists(DcrawlError):
    """The name is taken by another crawl."""


class CrawlBusy(DcrawlError):
    """The crawl cannot be read whole for now: it is being retried, or another reader drains it."""


class RecordsForgotten(DcrawlError):
    """Records that are needed have been taken out of Redis, and cannot be read from elsewhere."""


class UnknownCrawl(DcrawlError, LookupError):
    """No crawl has that name, or its keys are gone."""


class UnsupportedCrawl(DcrawlError):
    """The crawl has an option or a value that only a newer dcrawl knows."""


class RedisUnavailable(DcrawlError, ConnectionError):
    """Redis cannot be reached, or takes no writes for now. The same call may succeed later."""


class RedisFull(RedisUnavailable):
    """Redis has reached its memory limit."""


class WaitTimeout(DcrawlError, TimeoutError):
    """The crawl had not ended when the time to wait for it ran out."""
