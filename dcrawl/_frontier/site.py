"""The shared state of one site in one crawl."""

import math
import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import msgspec

from dcrawl._frontier import bodies
from dcrawl._frontier.codec import RobotsFile
from dcrawl._frontier.commits import Commit
from dcrawl._frontier.keys import WAKE_CHANNEL, SiteKeys
from dcrawl._frontier.messages import (
    Acknowledged,
    Backlog,
    Exchange,
    Limits,
    PendingCheck,
    RecordSummary,
    Reply,
    SiteCounts,
    SiteSpec,
)
from dcrawl._frontier.store import Call, Store
from dcrawl._frontier.tasks import url_id
from dcrawl._model.errors import RecordsForgotten
from dcrawl._model.status import SeedRedirect

_CONTENT_PER_READ = 1_000_000  # bytes
_BODIES_PER_READ = 2000

_read_reply = msgspec.json.Decoder(Reply).decode
_read_spec = msgspec.json.Decoder(SiteSpec).decode
_read_ack = msgspec.json.Decoder(Acknowledged).decode
_read_drained = msgspec.json.Decoder(tuple[Backlog, bool]).decode
_read_counts = msgspec.json.Decoder(SiteCounts, strict=False).decode


class SiteFrontier:
    """Runs the scripts in `lua/site/`, and reads what needs none. Each method is safe to repeat."""

    def __init__(self, store: Store, crawl_id: str, hostname: str) -> None:
        self._store = store
        self._crawl_id = crawl_id
        self._keys = SiteKeys(crawl_id, hostname)
        self.hostname = hostname
        self.id = f"{crawl_id}/{hostname}"
        self._forgotten = 0  # as last seen
        self.spec_of_records: SiteSpec | None = None  # `records` reads it with the first of them
        self.has_paths = False  # likewise
        self._spec_version: bytes | None = None

    def call(self, request: object, payloads: Sequence[bytes] = ()) -> Call:
        """Return a script's arguments, for the functions that run it on many sites."""
        return self._keys.declared, request, payloads

    def give_up_twin(self) -> bool:
        return bool(self._run("give_up_twin", {}) == b"true")

    def hold(self, holds: bool) -> None:
        self._run("hold_site", {"holds": holds})

    def restore(
        self, commits: Sequence[Commit], payloads: Sequence[bytes], limits: Limits, **how: bool
    ) -> None:
        self._run("restore_records", {"commits": commits, "limits": limits, **how}, payloads)

    def store_earlier(self, records: Mapping[str, bytes]) -> None:
        self._run("store_earlier", {"ids": list(map(url_id, records))}, list(records.values()))

    def store_rows(self, name: str, packed: bytes) -> None:
        self._run("store_rows", {"name": name}, [packed])

    def enqueue_checks(
        self, checks: Sequence[PendingCheck], may_create: bool, are_due: bool = False
    ) -> None:
        spec = [msgspec.json.encode(SiteSpec(is_foreign=True))] if may_create else []
        self._run("enqueue_checks", {"checks": checks, "are_due": are_due}, spec)

    def replace_checks(self, urls: Sequence[str]) -> bool:
        ids = [(url_id(url), url_id(url, "check")) for url in urls]
        return bool(self._run("replace_checks", {"ids": ids}) == b"true")

    def drain(self, limits: Limits, read: tuple[int, bytes] | None = None) -> Backlog:
        """Delete content up to a reader's position and last record, or all that has been read."""
        request = {"limits": limits, "position": read[0]} if read else {"limits": limits}
        is_done = False
        while not is_done:
            reply = self._run("drain_content", request, read[1:] if read else ())
            backlog, is_done = _read_drained(reply)
        return backlog

    def ack(
        self,
        limits: Limits,
        position: int,
        last: bytes,
        forgets: bool,
        consumer: str | None = None,
        bookmark: str = "",
        summary: RecordSummary | None = None,
    ) -> Acknowledged:
        """Say that a reader has saved the records up to its position and last record."""
        request = {"limits": limits, "position": position, "forgets": forgets}
        request |= {"consumer": consumer, "bookmark": bookmark} if consumer else {}
        request |= {"summary": (summary.start, summary.end)} if summary else {}
        payloads = [last, summary.packed] if summary else [last]
        while not (reply := _read_ack(self._run("ack_records", request, payloads))).is_done:
            pass
        self._forgotten = reply.forgotten
        return reply

    def bookmark(self, consumer: str) -> tuple[str, int]:
        """Return a consumer's bookmark, and `forgotten` as of the same moment."""
        stored, forgotten = self._fields(f"consumer:{consumer}", "forgotten")
        self._forgotten = int(forgotten or 0)
        return (stored or b"").decode(), self._forgotten

    def pack_bodies(self) -> None:
        """Move each body's first URL to where it takes less memory."""
        cursor = b"0"
        while True:
            command = "HSCAN", self._keys.bodies, cursor, "COUNT", _BODIES_PER_READ
            cursor, found = self._store.call(*command)
            urls = {id.decode(): url.decode() for id, url in found.items()}
            for request, block in bodies.in_blocks(urls):
                self._run("pack_bodies", request, [block])
            if not cursor:
                return

    def original_at(self, place: str) -> str | None:
        """Return the URL that a record has in place of `duplicate_of`, if that was packed."""
        return bodies.url_at(
            place, lambda number: self._store.call("HGET", self._keys.packed_bodies, f"#{number}")
        )

    def forgotten(self) -> int:
        """Return how many records have been deleted from the front of their list."""
        return int(self._store.call("HGET", self._keys.site, "forgotten") or 0)

    def exchange(self, exchange: Exchange, payloads: Sequence[bytes]) -> Reply:
        return _read_reply(self._run("exchange", exchange, payloads))

    def sweep(self, limits: Limits) -> None:
        """Do what needs no worker, by empty exchanges: begin a round, or end one out of time."""
        rules_version = 0
        while True:
            token = secrets.token_urlsafe(6)
            empty = Exchange(self.id, "-", WAKE_CHANNEL, limits, token, 1, [], 0, 0, reclaim=True)
            empty.rules_version = rules_version
            reply = self.exchange(empty, [])
            rules_version = reply.rules_version
            if not (reply.needs_exchange or reply.is_rolled_back):
                return

    @property
    def was_just_away(self) -> bool:
        return self._store.was_just_away(self._keys.site)

    def renew(self, worker: str, leases: Sequence[str], lease_ms: int) -> None:
        request = {"site": self.id, "worker": worker, "leases": leases, "lease_ms": lease_ms}
        self._run("renew_leases", request)

    def counts(self) -> SiteCounts:
        return _read_counts(self._run("read_counts", {}))

    def erase(self) -> None:
        while self._run("erase_site", {"site": self.id}) == b"false":
            pass

    def spec(self) -> SiteSpec:
        stored, twin_is_apart = self._fields("extent", "twin_is_apart")
        spec = _read_spec(stored or b"{}")
        spec.may_adopt_twin &= not twin_is_apart
        return spec

    def neighbour(self, hostname: str) -> "SiteFrontier":
        """Return the site of that name in the same crawl, which need not exist."""
        return SiteFrontier(self._store, self._crawl_id, hostname)

    def has_seeds(self) -> bool:
        stored = self._store.call("HGET", self._keys.site, "extent")
        return bool(stored) and not _read_spec(stored).is_foreign

    def dictionary(self) -> bytes | None:
        stored: bytes | None = self._store.call("HGET", self._keys.site, "dictionary")
        return stored

    def seeds(self, with_led: bool = False) -> list[str]:
        """Return those that were given, and `with_led` those that other sites redirect to."""
        parts = self._store.call("LRANGE", self._keys.seeds, 0, -1)
        parts += self._store.call("LRANGE", self._keys.led_seeds, 0, -1) if with_led else []
        # Each part is as `pack_links` made it. A submit that lost a reply has stored one twice.
        return list(dict.fromkeys(url for part in parts for url in part.decode().split()[1::2]))

    def rows(self) -> list[bytes]:
        fields = sorted(self._store.call("HKEYS", self._keys.site))
        parts = (field for field in fields if field.startswith(b"rows:"))
        return [self._store.call("HGET", self._keys.site, field) or b"" for field in parts]

    def queued(self, most: int) -> list[str]:
        """Return the keys of some of the pages that wait, from so many tasks of each queue."""
        queues = (self._store.call("LRANGE", queue, 0, most - 1) for queue in self._keys.queues)
        tasks = (task.split() for queue in queues for task in queue)
        return [key.decode() for kind, key, *_ in tasks if kind == b"page"]

    def set_aside(self) -> list[str]:
        """Return the keys of the pages that wait for a retry, or for an exclusion to be lifted."""
        failed = self._store.call("LRANGE", self._keys.failed, 0, -1)  # see rounds.lua
        excluded = self._store.call("LRANGE", self._keys.excluded, 0, -1)
        tasks = [*(entry.split()[2:] for entry in failed), *map(bytes.split, excluded)]
        return [key.decode() for kind, key, *_ in tasks if kind == b"page"]

    def summarized(self) -> int:
        """Return the position up to which `kept_links` has summaries of the records."""
        return int(self._store.call("HGET", self._keys.site, "summarized") or 0)

    def kept_links(self, index: int) -> bytes | None:
        stored: bytes | None = self._store.call("LINDEX", self._keys.kept_links, index)
        return stored

    def seed_meta(self, url: str) -> str | None:
        """Return as JSON the `meta` of the seed that is this URL, or has redirected to it."""
        stored = self._store.call("HGET", self._keys.seed_metas, url)
        return stored.decode() if stored else None

    def note_seed_redirect(self, url: str, redirect: SeedRedirect, meta: str | None = None) -> None:
        request = {"url": url, "redirect": msgspec.json.encode(redirect).decode()}
        request |= {"target": redirect.target, "meta": meta} if meta else {}
        request |= {"moved_to": redirect.site} if redirect.site != self.hostname else {}
        self._run("note_seed_redirect", request)

    def note_trouble(self, note: str) -> None:
        self._run("note_seed_redirect", {"note": note})

    def seed_redirects(self) -> dict[str, SeedRedirect]:
        stored = self._read_hash(self._keys.seed_redirects)
        return {url: msgspec.json.decode(text, type=SeedRedirect) for url, text in stored.items()}

    def is_private(self) -> bool:
        """Whether the site's first answer came from a private address."""
        return bool(self._store.call("HGET", self._keys.site, "reach") == b"private")

    def mark_public(self) -> None:
        """Keep the site's requests from private addresses, before any response has."""
        self._store.call("HSET", self._keys.site, "reach", "public")

    def robots(self, origin: str) -> RobotsFile | None:
        stored = self._store.call("HGET", self._keys.robots, origin)
        return RobotsFile.unpack(stored) if stored else None

    def all_robots(self) -> dict[str, RobotsFile]:
        stored = self._read_hash(self._keys.robots)
        return {origin: RobotsFile.unpack(file) for origin, file in stored.items() if file}

    def chain_cookies(self, url: str) -> list[str]:
        """Return the cookies of the redirects that have led to this URL: see redirects.lua."""
        entry = self._store.call("HGET", self._keys.held_back, url) or b"{}"
        changes = msgspec.json.decode(entry.partition(b"\n")[0]).get("chain_cookies", {})
        return [packed for packed in changes.values() if packed]

    def cookies(self) -> dict[str, str]:
        stored = self._store.call("HGETALL", self._keys.cookies)
        return {key.decode(): text.decode() for key, text in stored.items()}

    def expect_sitemaps(self, count: int) -> None:
        """Note how many sitemaps an earlier run has read."""
        self._store.call("HSET", self._keys.tallies, "earlier:sitemaps", count)

    def mark_private(self) -> None:
        """Note that no other release of dcrawl can come to this site: see links.lua."""
        self._store.call("HSET", self._keys.site, "is_private", 1)

    def listings(self) -> dict[str, bytes]:
        return self._read_hash(self._keys.listings)

    def earlier(self, urls: Sequence[str]) -> list[bytes | None]:
        return list(self._store.call("HMGET", self._keys.earlier, *map(url_id, urls)))

    def paths(self, keys: Sequence[str]) -> list[bytes | None]:
        return list(self._store.call("HMGET", self._keys.paths, *keys))

    def forget_earlier(self, url: str) -> None:
        self._store.call("HDEL", self._keys.earlier, url_id(url))

    def contents(self, start: int, count: int, most_bytes: float = math.inf) -> list[bytes]:
        request = {"start": start, "count": count, "most_bytes": min(most_bytes, _CONTENT_PER_READ)}
        contents: list[bytes] = self._run("read_content", request)
        return contents

    def records(self, start: int, count: int) -> list[bytes]:
        """Return up to so many records from that position. Raise if any has been forgotten."""
        if start < self._forgotten:  # Redis may have lost that deletion
            self._forgotten = self.forgotten()
        while (first := start - (assumed := self._forgotten)) >= 0:
            last = first + count - 1
            stored: list[bytes] = self._store.call("LRANGE", self._keys.records, first, last)
            # A script would have to copy every record.
            self._forgotten = self._forgotten_with_spec() if stored else self.forgotten()
            if self._forgotten == assumed:
                return stored
        raise RecordsForgotten(
            f"Redis has forgotten records of the site {self.hostname}: use the files that they"
            " were exported to"
        )

    def _forgotten_with_spec(self) -> int:
        """Like `forgotten`, but keep `spec_of_records` up to date, mostly by the same command."""
        wanted = "forgotten", "rules_version", *(() if self.spec_of_records else ["extent"])
        paths, forgotten, version, *spec = self._fields("has_paths", *wanted)
        self.has_paths = bool(paths)
        if spec or version != self._spec_version:  # added seeds may have brought its first `meta`
            self.spec_of_records = _read_spec(spec[0] or b"{}") if spec else self.spec()
            self._spec_version = version
        return int(forgotten or 0)

    def _fields(self, *names: str) -> list[bytes | None]:
        return list(self._store.call("HMGET", self._keys.site, *names))

    def _read_hash(self, key: str) -> dict[str, bytes]:
        """Read it a field at a time, since the values may be large."""
        names = self._store.call("HKEYS", key)
        return {name.decode(): self._store.call("HGET", key, name) or b"" for name in names}

    def _run(self, script: str, request: object, payloads: Sequence[bytes] = ()) -> Any:
        return self._store.run(f"site/{script}", *self.call(request, payloads))


def reopen_all(store: Store, crawl_id: str, generations: Mapping[str, int], limits: Limits) -> None:
    calls = [
        SiteFrontier(store, crawl_id, hostname).call({"generation": generation, "limits": limits})
        for hostname, generation in generations.items()
    ]
    list(store.run_all("site/reopen_site", calls))


def exchange_all(
    store: Store, exchanges: Sequence[Call], meanwhile: Callable[[], bool]
) -> Iterator[Reply]:
    return map(_read_reply, store.run_all("site/exchange", exchanges, meanwhile))


def erase_all(store: Store, sites: Sequence[SiteFrontier]) -> None:
    calls = [site.call({"site": site.id}) for site in sites]
    for site, is_gone in zip(sites, store.run_all("site/erase_site", calls), strict=True):
        if is_gone == b"false":
            site.erase()


def count_all(store: Store, sites: Sequence[SiteFrontier]) -> dict[str, SiteCounts]:
    replies = store.run_all("site/read_counts", [site.call({}) for site in sites])
    return {site.hostname: _read_counts(reply) for site, reply in zip(sites, replies, strict=True)}
