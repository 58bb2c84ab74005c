"""Rebuilds from a site's records the commits that its workers once made."""

from typing import cast

from dcrawl._frontier.commits import FinishPage, OfferAgain
from dcrawl._frontier.tasks import Task, TaskKind
from dcrawl._model.page import Page
from dcrawl._worker.commits import finish_page
from dcrawl._worker.link_filter import LinkFilter
from dcrawl._worker.outbox import Outcome


class RecordedPages:
    """Give it the records in their order, since a redirect's tells how its target was reached."""

    def __init__(self, link_filter: LinkFilter) -> None:
        self._link_filter = link_filter
        # From a redirect's two ends to the hops so far, and whether they began at a seed.
        self._chains: dict[tuple[str | None, str], tuple[int, bool]] = {}
        self._preferred_targets: set[str] = set()  # of redirects from preferred pages

    def expect_seed(self, page: Page) -> None:
        """Note that a seed of another site has redirected to this page."""
        self._chains[page.parent, page.url] = 1, True

    def task_of(self, page: Page) -> Task:
        hops, is_seed = self._chains.get((page.parent, page.url), (0, page.parent is None))
        kind = cast(TaskKind, f"page:{page.checked_as}" if page.checked_as else "page")
        return Task(
            kind,
            page.url,
            page.depth,
            hops,
            is_seed,
            parent=page.parent,
            request_hash=page.request_hash,
        )

    def finish(self, page: Page) -> tuple[FinishPage, Outcome]:
        """Return the commit that stored the record, and the outcome that holds it."""
        task = self.task_of(page)
        if page.redirect_to:
            self._chains[page.url, page.redirect_to] = task.hops + 1, task.seeded
        outcome = finish_page("", task, page, self._link_filter)
        assert isinstance(outcome.commit, FinishPage)
        return outcome.commit, outcome

    def links_of(self, page: Page, lease: str = "") -> Outcome:
        """Return an outcome that only offers the record's links and Follows."""
        commit, outcome = self.finish(page)
        # The redirect that brought the twin in has no record if it was a round trip for a cookie.
        commit.source.adopts_twin |= self._link_filter.scope.adopt_if_twin(page.url)
        outcome.commit = OfferAgain(
            lease, source=commit.source, skips=commit.skips, sitemaps=commit.sitemaps
        )
        outcome.record, outcome.payload = None, b""
        if page.redirect_to and self._is_preferred(page.url):
            self._preferred_targets.add(page.redirect_to)
            outcome.commit.preferred = [page.redirect_to]
        if self._link_filter.options.skip_duplicates and page.duplicate_of:
            outcome.links = outcome.nofollow = ()
        return outcome

    def _is_preferred(self, url: str) -> bool:
        return url in self._preferred_targets or url in self._link_filter.preferences
