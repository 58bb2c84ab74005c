"""A website whose pace the test sets, so that a fault strikes at a known point of a crawl."""

import math
import threading

from tests.support.waiting import eventually
from tests.support.website import Answer, Website, html

FAN_OUT = 10


class Tree(Website):
    """Only one link leads down to each page, so a link that gets lost shows as missing pages.

    It answers the first `allowed` pages that are asked for, and holds back the others. So with
    all but one allowed, a crawl comes to its last page and stays there.
    """

    def __init__(self, size, allowed=math.inf, **settings):
        self.size = size
        self.asked = {}  # path -> how many other pages were asked for before it
        self._allowed = allowed
        self._change = threading.Condition()
        routes = {"/robots.txt": Answer(status=404), "*": self._answer_when_allowed}
        super().__init__(routes, **settings)
        self.seed = self.url("/0")

    def allow(self, pages=math.inf):
        with self._change:
            self._allowed = pages
            self._change.notify_all()

    def wait_until_holding(self, pages):
        """Returns the paths that are held back."""
        eventually(lambda: len(self.asked) >= self._allowed + pages)
        return list(self.asked)[self._allowed :]

    def all_urls(self):
        return sorted(self.url(f"/{number}") for number in range(self.size))

    def repeats(self):
        """The requests beyond the first, by path."""
        return {path: count - 1 for path, count in self.page_hits().items() if count > 1}

    def close(self):
        self.allow()
        super().close()

    def links_on(self, number):
        children = range(number * FAN_OUT + 1, min((number + 1) * FAN_OUT + 1, self.size))
        return [f"/{linked}" for linked in [0, number // FAN_OUT, *children]]

    def page(self, number):
        return html(*self.links_on(number))

    def _answer_when_allowed(self, hit):
        with self._change:
            rank = self.asked.setdefault(hit.target, len(self.asked))
            self._change.wait_for(lambda: rank < self._allowed)
        return self.page(int(hit.target[1:]))
