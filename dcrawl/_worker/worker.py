"""The public `Worker`."""

import contextlib
import math
import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

from dcrawl._frontier.entries import LiveCrawl
from dcrawl._frontier.registry import Registry
from dcrawl._frontier.store import RedisLike, store_for_worker
from dcrawl._model.errors import InvalidInput
from dcrawl._model.options import DEFAULT_LEASE_TIMEOUT, DEFAULT_SLOTS
from dcrawl._model.parser import HtmlParser
from dcrawl._model.validators import checked, number, short_name, whole_number
from dcrawl._transport import Fetcher
from dcrawl._worker.config import WorkerConfig, new_worker_id
from dcrawl._worker.cookies import names_in_header
from dcrawl._worker.extensions.render import has_browser
from dcrawl._worker.loop import Loop

if TYPE_CHECKING:
    import requests

    from dcrawl._spider import Spider
    from dcrawl._spider.loading import SpiderSource


class Worker:
    """Works on the running crawls in one Redis, beside any number of other workers.

    `slots` caps its open requests. If it is silent for `lease_timeout` seconds, others take over
    its URLs. `crawls` names the only crawls that it works on, and with a `pool` it works only on
    that pool's. `spider` is one or several that it may run, each a Spider, a file or a module.

    `session` makes its requests, and needs `pool` or `crawls`, so that its credentials reach no one
    else's sites. `html_parser` takes the place of HTTP altogether. With `public_only` it requests
    nothing from a private address.
    """

    def __init__(
        self,
        redis_client: RedisLike,
        *,
        slots: int = DEFAULT_SLOTS,
        lease_timeout: float = DEFAULT_LEASE_TIMEOUT,
        crawls: Iterable[str] | None = None,
        public_only: bool = False,
        session: "requests.Session | None" = None,
        html_parser: HtmlParser | None = None,
        spider: "SpiderSource | Iterable[SpiderSource] | None" = None,
        pool: str | None = None,
    ) -> None:
        if spider is not None and html_parser is not None:
            raise InvalidInput("give a spider or an html_parser, not both")
        if session is not None and html_parser is not None:
            raise InvalidInput("give a session or an html_parser, not both")
        if session is not None and crawls is None and pool is None:
            raise InvalidInput("a worker with a session needs pool=NAME or crawls=[NAME, ...]")
        if html_parser is not None and not callable(getattr(html_parser, "get_urls", None)):
            raise InvalidInput("html_parser must have a method get_urls(url)")
        self._config = WorkerConfig(
            store_for_worker(redis_client),
            id=new_worker_id(),
            has_session=session is not None,
            slots=checked("slots", slots, whole_number(1, 10_000)),
            lease_ms=math.ceil(1000 * checked("lease_timeout", lease_timeout, number(0.1))),
            crawls=None if crawls is None else [crawls] if isinstance(crawls, str) else [*crawls],
            speaks_http=html_parser is None,
            public_only=public_only,
            session_cookies=_cookie_names(session) if session else frozenset(),
            spiders=_spiders_by_id(spider),
            pool=None if pool is None else checked("pool", pool, short_name),
        )
        self._session = session
        self._html_parser = html_parser
        self._loop: Loop | None = None
        self._stop_grace: float | None = None

    @property
    def id(self) -> str:
        """The name that it has in `status` and in the `worker` field of its records."""
        return self._config.id

    def run(self, *, burst: bool = False) -> None:
        """Work until `stop` is called or, with `burst`, until no crawl is running."""
        self._config.store.warn_of_eviction()
        self._run_loop(burst, has_spare_core=(os.cpu_count() or 1) > 1)

    def stop(self, grace: float = 5.0) -> None:
        """Make `run` return, from any thread or a signal handler.

        Open requests get `grace` seconds to finish. The rest go back to the queue.
        """
        self._stop_grace = grace
        if loop := self._loop:
            loop.stop(grace)

    def _run_loop(self, burst: bool, has_spare_core: bool) -> None:
        fetcher = Fetcher(session=self._session, html_parser=self._html_parser)
        with contextlib.closing(fetcher):
            self._loop = loop = Loop(self._config, fetcher, has_spare_core)
            try:
                if self._stop_grace is not None:
                    loop.stop(self._stop_grace)
                loop.run(burst)
            finally:
                self._loop = self._stop_grace = None


def _spiders_by_id(given: "SpiderSource | Iterable[SpiderSource] | None") -> "dict[str, Spider]":
    if given is None:
        return {}
    from dcrawl._spider.loading import load_spiders

    return load_spiders(given)


def _cookie_names(session: "requests.Session") -> frozenset[str]:
    in_header = names_in_header(str(session.headers.get("Cookie") or ""))
    return frozenset([*(cookie.name for cookie in session.cookies), *in_header])


class ManagedWorker(Worker):
    """A worker with the further controls that dcrawl's own commands and RQ jobs need."""

    def check_redis(self) -> None:
        """Raise if Redis cannot be reached or used."""
        Registry(self._config.store).live()

    def is_meant_for(self, crawl: LiveCrawl) -> bool:
        return crawl.is_for(self._config.status())

    def announce(self) -> None:
        """Show the fleet that this worker is alive, ahead of its first heartbeat."""
        self._config.announce(renders=has_browser(self._config))

    def run_as_child(self, *, burst: bool) -> None:
        """Like `run`, but without the warnings about Redis, which the parent has given."""
        self._run_loop(burst, has_spare_core=False)  # the other children have the other cores
