"""Submitting crawls and watching them. A crawl needs no coordinator once it is submitted."""

import logging
import re
import secrets
from collections.abc import Iterable
from typing import Any

from dcrawl._coordinator.crawl import Crawl as Crawl
from dcrawl._coordinator.recrawl import EarlierResult
from dcrawl._coordinator.seeding import EarlierRun, Seeding, parse_seeds
from dcrawl._files import read_file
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
from dcrawl._model.status import WorkerStatus
from dcrawl._web.params import ParamFilter
from dcrawl._web.scope import group_into_sites

log = logging.getLogger("dcrawl")

_LOGIN = re.compile(r"(authorization|cookie):", re.IGNORECASE)
_MOST_COOKIE_BYTES = 16 * 1024 * 1024
_NAME = re.compile(r"\w[\w.:@+-]{0,127}")


class Coordinator:
    """The way in to the crawls of one Redis, given as a URL or as a redis-py client."""

    def __init__(self, redis_client: RedisLike) -> None:
        self._store = Store(redis_client)
        self._registry = Registry(self._store)

    def submit(
        self, urls: str | Iterable[str], *, name: str | None = None, **options: Any
    ) -> Crawl:
        """Start a crawl of the sites of these seeds. Workers do the rest.

        The options are those of the command line, as in `max_pages=100`.
        """
        return self._submit(parse_seeds(urls), name, Options.parse(options))

    def _submit(
        self,
        seeds: list[str],
        name: str | None,
        options: Options,
        earlier: EarlierRun | None = None,
    ) -> Crawl:
        sites = group_into_sites(map(ParamFilter(options.ignore_param), seeds), options.scope)
        if len(sites) > 1 and (options.user or any(map(_LOGIN.match, options.header))):
            log.warning("the login will be sent to all %d sites", len(sites))
        cookies = []
        if path := options.cookies:  # each site is given its own, and the rest stay here
            cookies = read_cookie_file(read_file(path, _MOST_COOKIE_BYTES), path)
        if self._store.is_cluster and (options.on_page or options.on_done):
            raise InvalidInput("handlers are RQ jobs, and RQ does not run on Redis Cluster")
        load = EarlierResult(options).load if options.since else None
        crawl_id = secrets.token_hex(6)
        if name is None:
            host = re.sub(r"[^\w.-]", "", sites[0].hostname).strip(".-")[:60]
            name = f"{host or 'crawl'}-{crawl_id[:8]}"
        elif not isinstance(name, str) or not _NAME.fullmatch(name):
            shown = hide_password(str(name))
            problem = f"must be up to 128 letters, digits and . _ - : @ +, not {shown!r}"
            raise InvalidOption("name", problem)

        self._store.warn_of_eviction()
        entry = self._store.retrying(lambda: self._registry.create(name, crawl_id, options))
        if entry.id != crawl_id:
            raise CrawlExists(f"a crawl named {name!r} exists: delete it, or choose another name")
        crawl = Crawl(self._store, entry)
        try:
            Seeding(self._store, entry, sites, cookies).run(earlier, load)
        except BaseException:
            crawl._discard([site.hostname for site in sites])
            raise
        return crawl

    def get(self, name: str) -> Crawl:
        """The crawl of that name, or UnknownCrawl."""
        if not _NAME.fullmatch(name):
            raise UnknownCrawl(f"no crawl is named {hide_password(name)!r}")
        return Crawl(self._store, self._registry.get(name))

    def crawls(self) -> list[Crawl]:
        self._registry.live()  # refuses a newer format, whose crawls would not be listed
        crawls = []
        for name in self._registry.names():
            try:
                crawls.append(self.get(name))
            except UnknownCrawl:
                continue  # deleted meanwhile
        return crawls

    def workers(self) -> list[WorkerStatus]:
        return self._registry.workers()
