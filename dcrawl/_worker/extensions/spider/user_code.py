"""Has a task wait for a spider's function, and decides what becomes of the task if that fails."""

from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any, TypeVar, cast

from dcrawl._spider import Retry
from dcrawl._worker.context import Attempt, CrawlContext
from dcrawl._worker.extension import EndAttempt, Extension
from dcrawl._worker.extensions.spider.crashes import Crash
from dcrawl._worker.extensions.spider.pool import Call, CallPool
from dcrawl._worker.extensions.spider.secrets import masked
from dcrawl._worker.retries import retry_later
from dcrawl._worker.runner import Pending

T = TypeVar("T")


class UserCode(Extension):
    """An extension that calls a spider's functions. While they lag, the worker leases no more."""

    def __init__(self, crawl: CrawlContext) -> None:
        super().__init__(crawl)
        assert crawl.spider
        self.spider = crawl.spider
        self.args = crawl.options.args_by_name
        self._pool = CallPool(crawl.options.handler_timeout)

    def holds_back(self) -> bool:
        return self._pool.is_behind

    def close(self) -> None:
        self._pool.close()

    async def call(
        self,
        attempt: Attempt,
        name: str,
        function: Callable[[], T | Coroutine[Any, Any, T]],
        size: int = 0,
        is_paused: Callable[[], bool] | None = None,
    ) -> T | Crash:
        """Wait for the function, while other tasks go on and this one keeps its lease."""
        ended, post = Pending[object](), self.crawl.worker.mailbox.post
        call = Call(
            name, function, lambda result: post(partial(ended.resolve, result)), size, is_paused
        )
        self._pool.submit(call)
        attempt.site.prolong_lease(attempt.lease, self._pool.longest_wait)
        try:
            return cast(T | Crash, await ended)
        finally:
            self._pool.withdraw(call)

    def retry_or_explain(self, attempt: Attempt, name: str, crash: Crash) -> tuple[str, str]:
        """End the attempt if the function may `Retry`. Or else return an error and its detail."""
        options, tries = self.crawl.options, attempt.task.tries + 1
        if isinstance(crash.signal, Retry) and tries <= options.retries:
            raise EndAttempt(partial(retry_later, delay=crash.signal.after))
        error, detail = self.explain(name, crash, tries)
        kind = name, crash.exception, crash.line
        trace = "" if crash.signal else masked(crash.trace, self.args.values())
        self.crawl.failure_log.add(kind, f"{attempt.request.url}: {detail}", trace)
        return error, detail

    def explain(self, name: str, crash: Crash, tries: int = 1) -> tuple[str, str]:
        """Return the error for a call that has failed, and its detail."""
        timeout = self.crawl.options.handler_timeout
        if isinstance(crash.signal, Retry):
            error, how = "handler_retry", f"raised Retry on try {tries} of {tries}"
        elif crash.exception:
            error, how = "handler_failed", f"raised {crash.exception}"
        else:
            error, how = "handler_timeout", f"ran past --handler-timeout ({timeout:g} s)"
        detail = f"{name} {how}"
        detail += f" at {crash.line}" if crash.line else ""
        if crash.message and not crash.signal:
            detail += f": {masked(crash.message, self.args.values())}"
        return error, detail
