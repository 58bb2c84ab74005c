"""Runs a handler of any kind, and gathers what it yields as checked items and requests."""

import inspect
from collections.abc import AsyncIterable, Coroutine, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import msgspec

from dcrawl._model.errors import InvalidInput
from dcrawl._model.follow import FollowRequest
from dcrawl._model.values import checked_meta, is_dataclass_instance, to_plain
from dcrawl._spider.follow import Follow
from dcrawl._spider.request import checked_headers
from dcrawl._spider.response import Response
from dcrawl._spider.spider import ResponseHandler, Spider
from dcrawl._web.hash_routes import with_route
from dcrawl._web.urls import normalize

MAX_ITEM_BYTES = 16 * 1024 * 1024
# For the items and Follows of one response together.
MAX_YIELDS = 100_000
MAX_RESULT_BYTES = 64 * 1024 * 1024


@dataclass(slots=True)
class HandlerResult:
    items: list[dict[str, Any]] = field(default_factory=list)
    item_types: list[str | None] = field(default_factory=list)  # of each item; None for a dict
    follows: list[FollowRequest] = field(default_factory=list)


def run_handler(
    spider: Spider, handler: ResponseHandler, response: Response
) -> HandlerResult | Coroutine[Any, Any, HandlerResult]:
    """Run the handler to its end. If it is async, return a coroutine that does so.

    What the handler raises passes through. What it yields and cannot be stored is InvalidInput.
    """
    collector = _Collector(spider, response)
    output = handler.function(response)
    return collector.gather_async(output) if _is_async(output) else collector.gather(output)


def _is_async(output: object) -> bool:
    return inspect.isawaitable(output) or isinstance(output, AsyncIterable)


def _is_item(value: object) -> bool:
    return isinstance(value, Mapping) or is_dataclass_instance(value)


class _Collector:
    def __init__(self, spider: Spider, response: Response) -> None:
        self._spider = spider
        self._response = response
        self._result = HandlerResult()
        self._yields = 0
        self._size = 0

    def gather(self, output: Any) -> HandlerResult:
        is_one = _is_item(output) or isinstance(output, str | bytes)
        try:
            for value in output if isinstance(output, Iterable) and not is_one else [output]:
                self._add(value)
        except InvalidInput as error:
            _note_the_line(error, getattr(output, "gi_frame", None))
            raise
        finally:
            if inspect.isgenerator(output):
                output.close()
        return self._result

    async def gather_async(self, output: Any) -> HandlerResult:
        while inspect.isawaitable(output):
            output = await output
        if not isinstance(output, AsyncIterable):
            return self.gather(output)
        try:
            async for value in output:
                self._add(value)
        except InvalidInput as error:
            _note_the_line(error, getattr(output, "ag_frame", None))
            raise
        finally:
            if inspect.isasyncgen(output):
                await output.aclose()
        return self._result

    def _add(self, value: object) -> None:
        if isinstance(value, Follow):
            self._add_follow(value)
        elif _is_item(value):
            self._add_item(value)
        elif value is not None:
            kind = type(value).__name__
            raise InvalidInput(f"a handler must give dicts, dataclasses or Follows, not {kind}")
        self._yields += 1
        if self._yields > MAX_YIELDS:
            raise InvalidInput(f"one response gave more than {MAX_YIELDS:,} items and Follows")
        if self._size > MAX_RESULT_BYTES:
            raise InvalidInput(
                f"one response gave more than {MAX_RESULT_BYTES:,} bytes of items and Follows"
            )

    def _add_item(self, item: object) -> None:
        plain, size = to_plain(item, "item", MAX_ITEM_BYTES)
        self._size += size
        self._result.items.append(plain)
        self._result.item_types.append(type(item).__name__ if is_dataclass_instance(item) else None)

    def _add_follow(self, follow: Follow) -> None:
        handler = None if follow.to is None else self._spider.name_of(follow.to)
        url = normalize(joined := self._response.urljoin(follow.url))
        if url is None:  # such as `mailto:`, which is left out as it is from a page's links
            return
        # Headers and meta are copied again, as the handler may change them and yield once more.
        request = FollowRequest(
            with_route(url, joined) if follow.method == "GET" else url,
            follow.method,
            follow.body,
            checked_headers(follow.headers),
            handler,
            checked_meta(follow.meta) or None,
            follow.prefer,
        )
        self._size += len(msgspec.json.encode(request))
        self._result.follows.append(request)


def _note_the_line(error: Exception, frame: Any) -> None:
    """Add where the generator stands to the traceback, which would not show it."""
    if frame is not None:
        error.add_note(f'Yielded in "{frame.f_code.co_filename}", line {frame.f_lineno}')
