"""What `Crawl.batches` yields."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial

from dcrawl._coordinator.consumer import Consumer
from dcrawl._frontier.consumer_cursor import ConsumerCursor, Mark
from dcrawl._model.page import Page

_LONGEST_WAIT = 1.0  # seconds, for a batch to fill


class Batch:
    """Some records of a crawl. They come again in a later call, unless they are acknowledged."""

    def __init__(self, pages: list[Page], ack: Callable[[], None]) -> None:
        self.pages = pages
        self._ack = ack

    def __repr__(self) -> str:
        return f"<Batch of {len(self.pages)}>"

    def ack(self) -> None:
        """Say that these records are safe, and those of all earlier batches."""
        self._ack()


def batches_of(consumer: Consumer, size: int, follow: bool) -> Iterator[Batch]:
    unacked: deque[tuple[int, dict[ConsumerCursor, Mark]]] = deque()  # with the batch's number

    def ack(number: int) -> None:
        due = [marks for its_number, marks in unacked if its_number <= number]
        consumer.ack({cursor: mark for marks in due for cursor, mark in marks.items()})
        for _ in due:
            unacked.popleft()

    for number, (pages, marks) in enumerate(in_batches(consumer, size, follow)):
        if pages:
            unacked.append((number, marks))
            yield Batch(pages, partial(ack, number))
    consumer.release()


def in_batches(
    consumer: Consumer, size: int, follow: bool
) -> Iterator[tuple[list[Page], dict[ConsumerCursor, Mark]]]:
    """Yield records with the marks after them. An empty batch means that none is due yet."""
    pages: list[Page] = []
    marks: dict[ConsumerCursor, Mark] = {}
    due_at = 0.0
    for delivery in consumer.deliveries(follow):
        if delivery:
            due_at = due_at if pages else time.monotonic() + _LONGEST_WAIT
            pages.append(delivery.page)
            marks[delivery.cursor] = delivery.mark
        if len(pages) == size or (pages and not delivery and time.monotonic() >= due_at):
            yield pages, marks
            pages, marks = [], {}
        elif not delivery:
            yield [], {}
    if pages:
        yield pages, marks
