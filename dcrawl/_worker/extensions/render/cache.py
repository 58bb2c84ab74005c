"""A worker's cache of one crawl's scripts, style sheets and preflights."""

import re
import time
from collections import OrderedDict
from collections.abc import Hashable
from concurrent.futures import Future
from typing import NamedTuple

from dcrawl._render import Answer, Wanted
from dcrawl._worker.context import SiteContext

MAX_CACHED_BYTES = 64 * 1024 * 1024
_LIFETIME = 600  # seconds, so that a long crawl sees a new release of its site
_BYTES_PER_ENTRY = 2048  # for its headers, so that empty answers fill the cache too

_KEPT_STATUSES = 200, 204, 301, 302, 307, 308
_NOT_FOR_OTHERS = re.compile(r"private|no-cache", re.IGNORECASE)
_SAME_FOR_ALL_SITES = {"", "accept", "accept-encoding", "user-agent"}


class Fetched(NamedTuple):
    answer: Answer
    archive_writes: tuple[Future[None], ...]  # each page that gets the answer waits for these
    fetched_at: float


class ResourceCache:
    """An answer serves other sites than the one that got it only if it is plainly meant for all."""

    def __init__(self) -> None:
        self._entries: OrderedDict[Hashable, Fetched] = OrderedDict()  # least recently used first
        self._bytes = 0

    @staticmethod
    def may_keep(wanted: Wanted) -> bool:
        return wanted.kind != "data" or wanted.is_preflight

    def get(self, site: SiteContext, url: str, wanted: Wanted) -> Fetched | None:
        for key in _keys(site, url, wanted):
            if (entry := self._entries.get(key)) is None:
                continue
            is_unarchived = any(
                write.done() and write.exception() for write in entry.archive_writes
            )
            if is_unarchived or time.monotonic() > entry.fetched_at + _LIFETIME:
                self._remove(key)
            else:
                self._entries.move_to_end(key)
                return entry
        return None

    def put(self, site: SiteContext, url: str, wanted: Wanted, fetched: Fetched) -> None:
        answer, keys = fetched.answer, _keys(site, url, wanted)
        is_forbidden = "no-store" in answer.headers.get("cache-control", "").lower()
        if answer.status not in _KEPT_STATUSES or (is_forbidden and not site.scope.has_host(url)):
            return
        key = keys[-1] if _is_for_all_sites(answer.headers) else keys[0]
        self._remove(key)
        headers = {name: value for name, value in answer.headers.items() if name != "set-cookie"}
        self._entries[key] = fetched._replace(answer=answer._replace(headers=headers))
        self._bytes += _size_of(fetched)
        while self._bytes > MAX_CACHED_BYTES:
            self._remove(next(iter(self._entries)))

    def _remove(self, key: Hashable) -> None:
        if entry := self._entries.pop(key, None):
            self._bytes -= _size_of(entry)


def _keys(site: SiteContext, url: str, wanted: Wanted) -> list[Hashable]:
    """Return the key for this site alone, and then the one for all sites if there can be one."""
    asked = frozenset(field for field in wanted.headers.items() if field[0] != "referer")
    own = site.frontier.hostname, site.requests.reach, wanted.method, url, asked
    if wanted.method != "GET" or site.scope.has_host(url):  # which may have had the site's login
        return [own]
    # What a private site was allowed to fetch must not reach a public one.
    return [own, (site.requests.reach, url, wanted.kind, "origin" in wanted.headers)]


def _is_for_all_sites(headers: dict[str, str]) -> bool:
    varies_by = {name.strip() for name in headers.get("vary", "").lower().split(",")}
    return (
        varies_by <= _SAME_FOR_ALL_SITES
        and headers.get("access-control-allow-origin", "*") == "*"
        and not _NOT_FOR_OTHERS.search(headers.get("cache-control", ""))
    )


def _size_of(entry: Fetched) -> int:
    return len(entry.answer.body) + _BYTES_PER_ENTRY
