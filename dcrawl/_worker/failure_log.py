"""Logs the failures of users' code, so that one which repeats on every page floods no log."""

import logging
from collections import Counter

log = logging.getLogger("dcrawl")


class FailureLog:
    def __init__(self, crawl_name: str) -> None:
        self._extra = {"crawl": crawl_name}
        self._counts: Counter[object] = Counter()

    def add(self, kind: object, message: str, traceback: str) -> None:
        """Log the first failure of a kind with its traceback, then the 10th, 100th and so on."""
        self._counts[kind] += 1
        count = self._counts[kind]
        if str(count).rstrip("0") != "1" or not log.isEnabledFor(logging.ERROR):
            return
        message += f" ({count:,} times so far)" if count > 1 else ""
        # `log.error` takes a traceback only from an exception, and a stuck call has raised none.
        record = log.makeRecord(
            log.name, logging.ERROR, __file__, 0, message, (), None, extra=self._extra
        )
        record.exc_text = traceback if count == 1 else None
        log.handle(record)
