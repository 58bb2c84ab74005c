"""Reading a site's records from where a named consumer has left off."""

from typing import NamedTuple, Self

from dcrawl._frontier.cursor import RecordCursor
from dcrawl._frontier.messages import Acknowledged, Limits, RecordSummary
from dcrawl._frontier.site import SiteFrontier
from dcrawl._model.errors import RecordsForgotten
from dcrawl._model.page import Page


class Mark(NamedTuple):
    """The place just after a record."""

    position: int
    record: bytes  # as it is stored, by which Redis can tell whether it has lost writes since


class Bookmark(NamedTuple):
    """How far a consumer has acknowledged a site's records."""

    position: int = 0
    version: int = 0  # of the consumer's output at that time, by a count of its own that only grows
    ahead: frozenset[int] = frozenset()  # ids in that output, whose records are still to come

    def __str__(self) -> str:
        return " ".join(map(str, (self.position, self.version, *sorted(self.ahead))))

    @classmethod
    def parse(cls, stored: str) -> Self:
        position, version, *ahead = map(int, (stored or "0 0").split())
        return cls(position, version, frozenset(ahead))


class StaleCursor(Exception):
    """Redis has lost writes, or another process has moved the bookmark. Open a new cursor."""


class ConsumerCursor(RecordCursor):
    def __init__(self, site: SiteFrontier, consumer: str, content: bool) -> None:
        super().__init__(site, follows=False, content=content)
        self._consumer = consumer
        self._stored_bookmark, self.forgotten = site.bookmark(consumer)
        self.bookmark = Bookmark.parse(self._stored_bookmark)
        self.position = self.bookmark.position
        self._stored: list[bytes] = []  # by the last read

    def read_marked(self, content_bytes: float) -> list[tuple[Page, Mark]]:
        start = self.position
        pages = self.read(content_bytes=content_bytes)
        marks = (Mark(at, record) for at, record in enumerate(self._stored, start + 1) if record)
        return list(zip(pages, marks, strict=False))

    def ack(
        self,
        limits: Limits,
        bookmark: Bookmark,
        last: bytes,
        forgets: bool,
        summary: RecordSummary | None,
    ) -> Acknowledged:
        """Store the bookmark, if `last` is the record before it, and delete what nobody needs."""
        text = str(bookmark)
        reply = self.site.ack(
            limits, bookmark.position, last, forgets, self._consumer, text, summary
        )
        self.forgotten = reply.forgotten
        if reply.bookmark == text and bookmark.position <= self.position:
            self.bookmark, self._stored_bookmark = bookmark, text
        return reply

    def _read_on(self, count: int) -> list[bytes]:
        """Read, and then check by the bookmark and the last record that the list is the same."""
        overlap = [self._last] if self.position > self.bookmark.position else []
        try:
            stored = self.site.records(self.position - len(overlap), count + len(overlap))
        except RecordsForgotten:
            self._check_bookmark()
            raise
        self._check_bookmark()
        if stored[: len(overlap)] != overlap:
            raise StaleCursor
        self._stored = stored[len(overlap) :]
        return self._stored

    def _check_bookmark(self) -> None:
        if self.site.bookmark(self._consumer)[0] != self._stored_bookmark:
            raise StaleCursor
