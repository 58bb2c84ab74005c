"""The client that the command line, the server and the public classes use to reach crawls.

It returns a `CrawlClient` for each crawl, which reads the crawl's state. To change a crawl, wait
for it or read its records, pass that to `control.py`, `waiting.py` or `reader.py`.
"""

import contextlib
import hashlib
import re
import secrets
from collections.abc import Iterator, Sequence

from msgspec import json
from msgspec.structs import replace

from dcrawl._coordinator import control
from dcrawl._coordinator.crawl import CrawlClient
from dcrawl._coordinator.expiry import remove_expired
from dcrawl._coordinator.seeding import EarlierRun, Seeding, sites_for, warn_of_shared_login
from dcrawl._files import read_file
from dcrawl._frontier.entries import NeededReach
from dcrawl._frontier.registry import Registry
from dcrawl._frontier.store import RedisLike, Store
from dcrawl._inputs.cookie_file import read_cookie_file
from dcrawl._model.errors import (
    CrawlExists,
    InvalidInput,
    InvalidOption,
    UnknownCrawl,
    hide_password,
)
from dcrawl._model.options import Options
from dcrawl._model.seed_row import SeedRow, meta_keys
from dcrawl._model.status import WorkerStatus
from dcrawl._web.cookies import Cookie

_MAX_COOKIE_BYTES = 16 * 1024 * 1024
_NAME = re.compile(r"\w[\w.:@+-]{0,127}")


class AlreadySubmitted(CrawlExists):
    """A submit with a key is a repeat of one that has made its crawl."""

    def __init__(self, name: str) -> None:
        super().__init__(f"an earlier try has started crawl {name!r}, so no other was started")
        self.name = name


def read_cookies(options: Options) -> list[Cookie]:
    path = options.cookies
    return read_cookie_file(read_file(path, _MAX_COOKIE_BYTES), path) if path else []


class Client:
    def __init__(self, server: RedisLike, *, waits_for_redis: bool = True) -> None:
        """Without `waits_for_redis`, an outage raises RedisUnavailable at once."""
        self.store = Store(server)
        self.registry = Registry(self.store)
        if not waits_for_redis:
            self.store.stop_retrying()

    def submit(
        self,
        seeds: list[str],
        options: Options,
        name: str | None = None,
        *,
        rows: Sequence[SeedRow] = (),
        cookies: Sequence[Cookie] | None = None,
        key: str | None = None,
    ) -> CrawlClient:
        """Create a crawl from normalised seeds, and return when it has all.

        A repeat with the same `key`, name, seeds and options raises AlreadySubmitted.
        """
        crawl, seeding = self.start(seeds, options, name, rows=rows, cookies=cookies, key=key)
        with _discarding_on_error(crawl, seeding):
            seeding.finish()
        return crawl

    def start(
        self,
        seeds: list[str],
        options: Options,
        name: str | None = None,
        earlier: EarlierRun | None = None,
        *,
        rows: Sequence[SeedRow] = (),
        cookies: Sequence[Cookie] | None = None,
        is_private: bool = False,
        reach: NeededReach | None = None,
        key: str | None = None,
    ) -> tuple[CrawlClient, Seeding]:
        """Like `submit`, but return once the crawl runs. The caller must finish the seeding.

        `rows` are the input that the seeds came from, with their `meta`. Pass `cookies` if the
        options' file has been read already: it may be a pipe.
        """
        if not seeds:
            raise InvalidInput("no URL to crawl was given")
        options = replace(options, keep=meta_keys(rows, options.keep))
        sites = sites_for(seeds, options, rows)
        warn_of_shared_login(options, len(sites))
        sites += earlier.further_sites(sites) if earlier else []
        cookies = read_cookies(options) if cookies is None else cookies
        if self.store.is_cluster and (options.on_page or options.on_done):
            raise InvalidInput("handlers are RQ jobs, and RQ does not run on Redis Cluster")
        load = None
        if options.since:
            from dcrawl._coordinator.recrawl import SinceSource

            load = SinceSource(options, None if is_private else self.get).load
        if is_private:  # its Redis goes with the command, which may need the crawl until then
            options = replace(options, expire=None)

        tag = _tag_of(key, seeds, options) if key else ""
        crawl = self._create(name, sites[0].hostname, options, reach, tag)
        seeding = Seeding(self.store, crawl.entry, sites, cookies, is_private=is_private)
        crawl.all_sites = sites
        with contextlib.nullcontext() if is_private else _discarding_on_error(crawl, seeding):
            seeding.start(earlier, load, rows)
        return crawl, seeding

    def get(self, name: str) -> CrawlClient:
        if not _NAME.fullmatch(name):
            raise UnknownCrawl(f"no crawl is named {hide_password(name)!r}")
        entry = self.registry.get(name)
        if entry.may_have_expired and remove_expired(self.store, name):
            raise UnknownCrawl(f"crawl {name!r} has expired")
        return CrawlClient(self.store, entry)

    def crawls(self) -> list[CrawlClient]:
        self.check()
        crawls = []
        for name in self.registry.names():
            with contextlib.suppress(UnknownCrawl):  # deleted meanwhile
                crawls.append(self.get(name))
        return crawls

    def workers(self) -> list[WorkerStatus]:
        return self.registry.workers()

    def check(self) -> None:
        """Raise unless Redis answers, and holds its crawls in a format that this dcrawl reads."""
        self.registry.live()

    def _create(
        self,
        name: str | None,
        first_host: str,
        options: Options,
        reach: NeededReach | None,
        tag: str,
    ) -> CrawlClient:
        """The id begins with `tag`, and a made-up name ends in it, so a repeat finds the crawl."""
        crawl_id = tag + secrets.token_hex(6)
        if name is None:
            host = re.sub(r"[^\w.-]", "", first_host).strip(".-")[:60]
            name = f"{host or 'crawl'}-{crawl_id[:8]}"
        elif not isinstance(name, str) or not _NAME.fullmatch(name):
            shown = hide_password(str(name))
            problem = f"must be up to 128 letters, digits and . _ - : @ +, not {shown!r}"
            raise InvalidOption("name", problem)

        self.store.warn_of_eviction()
        entry = self.store.retrying(lambda: self.registry.create(name, crawl_id, options, reach))
        if entry.may_have_expired and remove_expired(self.store, name):
            return self._create(name, first_host, options, reach, tag)
        if entry.id != crawl_id:
            if tag and entry.id.startswith(tag) and entry.state != "deleting":
                raise AlreadySubmitted(name)
            raise CrawlExists(f"a crawl named {name!r} exists: delete it, or choose another name")
        return CrawlClient(self.store, entry)


def _tag_of(key: str, seeds: list[str], options: Options) -> str:
    # Secrets do not count, since a form that is reloaded has lost them.
    plain = replace(options, header=(), user=None, proxy=None)
    return hashlib.sha256(json.encode([key, seeds, plain])).hexdigest()[:8]


@contextlib.contextmanager
def _discarding_on_error(crawl: CrawlClient, seeding: Seeding) -> Iterator[None]:
    try:
        yield
    except BaseException:
        control.discard(crawl, [site.hostname for site in seeding.listed])
        raise
