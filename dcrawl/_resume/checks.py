"""Finds the checks to which those of a result file lead, and which have no record yet."""

from collections.abc import Iterator

from dcrawl._frontier.tasks import Task, TaskKind
from dcrawl._model.page import Page
from dcrawl._worker.extensions.link_checks import further_checks


class RecordedChecks:
    def __init__(self) -> None:
        self._urls: set[str] = set()
        self._leading: dict[str, Page] = {}  # by URL, those that redirect or have assets

    def note(self, page: Page) -> None:
        self._urls.add(page.url)
        if page.redirect_to or page.assets:
            self._leading[page.url] = page

    def unfollowed(self, max_redirects: int) -> Iterator[tuple[Page, list[Task]]]:
        """Yield each record that leads to such checks, with them.

        Records do not say how many steps led to them, so each chain is walked from its start.
        """
        led_to = {
            (url, page.parent)
            for page in self._leading.values()
            for url in (page.redirect_to, *(page.assets or ()))
        }
        left = dict(self._leading)
        # A chain that is a loop has no start, and comes last.
        for start in sorted(left.values(), key=lambda page: (page.url, page.parent) in led_to):
            kind: TaskKind = "page:asset" if start.checked_as == "asset" else "page:external"
            walk = [Task(kind, start.url, start.depth, parent=start.parent)]
            for task in walk:
                if page := left.pop(task.url, None):
                    further = list(further_checks(task, page, max_redirects))
                    walk += further
                    if missing := [check for check in further if check.url not in self._urls]:
                        yield page, missing
