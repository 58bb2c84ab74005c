"""The host limiter alone, for requests to a host that is not the site which makes them."""

from msgspec import Struct, json

from dcrawl._frontier.keys import WAKE_CHANNEL, SiteKeys
from dcrawl._frontier.messages import Limits
from dcrawl._frontier.store import Store


class HostSignals(Struct, kw_only=True):
    """What the host's responses have said of its pace since the last request for permits."""

    good_answers: int = 0
    is_throttled: bool = False
    has_longer_delay: bool = False  # its robots.txt has just asked for one
    retry_after: int = 0  # ms


class PermitRequest(HostSignals):
    site: str
    worker: str
    limits: Limits
    lease_ms: int
    open: int
    want: int
    crawl_delay: int  # ms
    channel: str = WAKE_CHANNEL
    token: str = "-"


def grant_permits(store: Store, hostname: str, request: PermitRequest) -> tuple[int, int]:
    """Return how many requests may start, and the ms after which to ask for more."""
    reply = store.run("site/grant_permits", SiteKeys("other", hostname).declared, request)
    return json.decode(reply, type=tuple[int, int])
