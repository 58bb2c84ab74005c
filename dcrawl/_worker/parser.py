"""Has pages parsed: small ones on the spot, and the rest by the worker's child process.

A worker that spends much time on small ones shares them with the child, which uses a second core.
"""

import signal
import time
from collections import deque
from dataclasses import dataclass, field

from msgspec import msgpack

from dcrawl._model.content import Content
from dcrawl._parsing.limits import OUT_OF_MEMORY, RETIRED
from dcrawl._parsing.messages import ParsedPage, ParseJob
from dcrawl._parsing.page import is_small, parse_page
from dcrawl._parsing.process import ParserProcess
from dcrawl._transport import Fetcher
from dcrawl._web import mime
from dcrawl._web.document import Document
from dcrawl._worker.runner import Pending

# The child is kept supplied with so much. Further responses stay unread, and keep their slots.
_BACKLOG_PAGES = 4
_BACKLOG_BYTES = 4 * 1024 * 1024

# Small pages are quick, so it takes this many to keep the child at work during an exchange.
_SHARED_PAGES = 64
# Sharing begins once small pages have taken so many seconds within one window. That is about what
# the child takes to start, so a slow crawl or one burst does not pay for it.
_SECONDS_UNTIL_SHARING = 0.1
_WINDOW = 1.0
_MOST_FOR_ONE_PAGE = 0.002  # so that an import or a pause does not count

# If a page's content is past a limit, it is taken from the first half, and at most so many bytes.
_START_OF_PAGE_BYTES = 1024 * 1024
_NOT_ASCII = bytes(range(0x80, 0x100))

# How the child ends at a limit. C and Rust code may crash where an allocation has failed.
_AT_A_LIMIT = {OUT_OF_MEMORY, -signal.SIGPROF, -signal.SIGSEGV, -signal.SIGABRT, -signal.SIGBUS}

_decode_page = msgpack.Decoder(ParsedPage | str).decode
_decode_content = msgpack.Decoder(Content | str).decode


class ParserError(Exception):
    """The child could not parse a page, and not because of a limit."""


@dataclass
class _Parse:
    job: ParseJob
    body: bytes
    result: Pending[ParsedPage] = field(default_factory=Pending)
    page: ParsedPage | None = None  # while its content is awaited
    is_repeat: bool = False  # a child was lost with it

    def finish_with(self, content: Content) -> None:
        assert self.page
        self.page.content = content
        if self.job.content_only:
            content.cut = "too_much_content"
        self.result.resolve(self.page)

    def ask_for_less(self) -> bool:
        """Change the job to one that costs less. Return False if there is none."""
        if self.job.flat or self.job.content_only:
            return False
        if self.page:
            start = self.body[: min(len(self.body) // 2, _START_OF_PAGE_BYTES)]
            # To end between two characters keeps the guess at an undeclared encoding the same.
            self.job.content_only, self.body = True, start.rstrip(_NOT_ASCII)
        else:
            self.job.flat = True
        return True


class Parser:
    def __init__(self, fetcher: Fetcher, has_spare_core: bool = False) -> None:
        self._fetcher = fetcher
        self._may_share = has_spare_core
        self._window_ends = 0.0
        self._seconds_in_window = 0.0  # spent on small pages
        self._shared = 0  # small pages in the backlog
        self._process: ParserProcess | None = None
        self._backlog: deque[_Parse] = deque()  # the first is the one that the child works on

    @property
    def is_full(self) -> bool:
        large = len(self._backlog) - self._shared
        return large > 0 and (
            large >= _BACKLOG_PAGES or sum(len(p.body) for p in self._backlog) >= _BACKLOG_BYTES
        )

    def make_room(self) -> None:
        """If the child can be given no more, take the answers that it has ready."""
        if self._shared >= _SHARED_PAGES or self.is_full:
            self.deliver()

    async def parse(self, job: ParseJob, body: bytes) -> ParsedPage | None:
        """Return what the job asks for, or None if the body is no page."""
        if job.document or job.asset:  # however small, a document may unpack to any size
            return await self._parse_in_child(job, body)
        if not mime.is_page(job.content_type, body):
            return None
        # Finding assets parses `srcdoc` too, whose escaped tags `is_small` does not count.
        if not is_small(body) or (job.content and job.content.assets and b"srcdoc" in body.lower()):
            return await self._parse_in_child(job, body)
        # The code for content is slow to import, and a child that is running has it already.
        is_child_ready = job.content is not None and self._process is not None
        is_busy = self._seconds_in_window >= _SECONDS_UNTIL_SHARING
        is_sharing = self._may_share and (is_busy or is_child_ready)
        if is_sharing and self._shared < _SHARED_PAGES:
            self._shared += 1
            try:
                return await self._parse_in_child(job, body)
            except (ParserError, OSError):  # a small page needs no child, and must not fail with it
                self._may_share = False
            finally:
                self._shared -= 1
        return parse_page(job, body) if is_sharing else self._parse_and_time(job, body)

    def deliver(self) -> None:
        """Give the child's answers to their tasks, and send it more."""
        if not (process := self._process):
            return
        try:
            for frame in process.receive():
                self._take(frame)
        except EOFError:
            self._replace_child()
        else:
            process.flush()
            self._watch(process)

    def close(self) -> int:
        """End the child, if there is one, and return its exit status."""
        process, self._process = self._process, None
        if process is None:
            return 0
        self._fetcher.unwatch(process.fileno())
        return process.close()

    def _parse_and_time(self, job: ParseJob, body: bytes) -> ParsedPage:
        if (began := time.monotonic()) > self._window_ends:
            self._window_ends, self._seconds_in_window = began + _WINDOW, 0.0
        page = parse_page(job, body)
        self._seconds_in_window += min(time.monotonic() - began, _MOST_FOR_ONE_PAGE)
        return page

    async def _parse_in_child(self, job: ParseJob, body: bytes) -> ParsedPage:
        self._send(parse := _Parse(job, body))
        return await parse.result

    def _send(self, parse: _Parse) -> None:
        self._process = self._process or ParserProcess()
        self._process.send(msgpack.encode(parse.job), parse.body)
        self._backlog.append(parse)
        self._watch(self._process)

    def _watch(self, process: ParserProcess) -> None:
        self._fetcher.watch(process.fileno(), for_writing_too=process.has_unsent)

    def _take(self, frame: bytearray) -> None:
        parse = self._backlog[0]
        answer = _decode_content(frame) if parse.page else _decode_page(frame)
        if isinstance(answer, str):
            self._backlog.popleft().result.fail(_error_from(answer))
        elif isinstance(answer, Content):
            self._backlog.popleft().finish_with(answer)
        elif parse.job.content and not parse.job.document:
            parse.page = answer
        else:
            self._backlog.popleft().result.resolve(answer)

    def _replace_child(self) -> None:
        """Deal with the page on which the child has ended, and give the others to a new one."""
        status, backlog, self._backlog = self.close(), self._backlog, deque()
        parse = backlog.popleft() if backlog and status != RETIRED else None
        for waiting in backlog:
            self._send_again(waiting)
        if parse:
            self._recover(parse, status)

    def _recover(self, parse: _Parse, status: int) -> None:
        # A child may be killed by chance. If two are, the machine has too little memory.
        if status not in _AT_A_LIMIT and not parse.is_repeat:
            parse.is_repeat = True
            parse.page = parse.page if parse.job.content_only else None
            self._send_again(parse)
        elif parse.job.document or parse.job.asset:
            failure = "document_too_complex", "reading it takes too much time or memory"
            parse.result.resolve(ParsedPage(Document("utf-8"), failure=failure))
        elif parse.ask_for_less():
            self._send_again(parse)
        elif parse.page:
            parse.finish_with(Content(cut="too_much_content"))
        else:
            parse.result.fail(ParserError(f"the parser's process ended with status {status}"))

    def _send_again(self, parse: _Parse) -> None:
        try:
            self._send(parse)
        except OSError as error:  # no new process could be started
            parse.result.fail(error)


def _error_from(traceback: str) -> ParserError:
    error = ParserError(traceback.splitlines()[-1])
    error.add_note(traceback)
    return error
