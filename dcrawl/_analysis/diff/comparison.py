"""Sorts each URL of two crawls into added, changed, removed, unchanged or not compared."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from dcrawl._analysis.answers import answer_phrase
from dcrawl._analysis.diff.absences import Absences
from dcrawl._analysis.diff.broken import Broken, newly_broken
from dcrawl._analysis.diff.changes import changes
from dcrawl._analysis.graph import LinkGraph, Node
from dcrawl._analysis.result import CrawlResult
from dcrawl._analysis.skips import Cause
from dcrawl._model.declaration import flag_of
from dcrawl._model.options import Options, options_that
from dcrawl._model.outcomes import is_half_rendered
from dcrawl._model.page import Page
from dcrawl._results.absence import presence_of
from dcrawl._results.source import Source
from dcrawl._web.changes import SHAPING_CONTENT, changed_parts, has_method, hashes_of_unhashed
from dcrawl._web.sessions import without_session_id, without_session_ids
from dcrawl._words import counted

Side = Literal["old", "new"]

# The options that decide which pages a crawl has, and what it sees of them.
_SHAPING = options_that(
    lambda option: option.chooses_pages or option.sets_extent or option.shapes_records
)


class NotCompared(Struct):
    url: str
    missing_in: Side
    reason: str
    sentence: str


class Diff(Struct):
    """See docs/guides/changes.md for each field."""

    added: list[str] = []
    changed: list[str] = []
    removed: list[str] = []
    details: dict[str, str] = {}
    unchanged: int = 0
    broken: list[Broken] = []
    not_compared: list[NotCompared] = []
    notes: list[str] = []


def compare(old: Source, new: Source) -> Diff:
    with _ComparedResult(old) as before, _ComparedResult(new) as after:
        return _Comparison(before, after).run()


class _ComparedResult(CrawlResult):
    """Its records lack the session ids that some have kept, which differ from crawl to crawl."""

    def _needs_content(self) -> bool:
        """A worker of 0.1.0 makes no hashes, so the Markdown of its records is hashed here."""
        return self.setup is not None and "markdown" in self.setup.options.content

    def _read(self, source: Source) -> Iterator[Page]:
        options = self.setup.options if self.setup else Options()
        for page in super()._read(source):
            page.hashes = page.hashes or hashes_of_unhashed(page, options)
            page.url, page.links = without_session_id(page.url), without_session_ids(page.links)
            page.parent = page.parent and without_session_id(page.parent)
            if target := page.redirect_to:
                page.redirect_to = without_session_id(target)
                if page.redirect_to == page.url != target:  # it only adds an id
                    continue
            yield page


class _Comparison:
    def __init__(self, old: CrawlResult, new: CrawlResult) -> None:
        self._old, self._new = old, new
        self._changed_options = _changed_options(old, new, _SHAPING)
        self._diff = Diff()
        self._compared_whole = 0  # pages that have content, which could not be compared

    def run(self) -> Diff:
        old, new, diff = self._old, self._new, self._diff
        vanished, appeared = Absences(old, new), Absences(new, old)
        for before, after in _pairs(old.graph, new.graph):
            if before:
                vanished.add(before, after)
            if after:
                appeared.add(after, before)
            if before and after:
                self._compare_records(before, after)
        for url, reason in vanished.pages():
            if reason:
                self._not_compared(url, "new", reason)
            else:
                self._remove(url, "no longer linked")
        for url, reason in appeared.pages():
            if reason:
                self._not_compared(url, "old", reason)
            else:
                diff.added.append(url)

        for urls in (diff.added, diff.changed, diff.removed):
            urls.sort()
        diff.details = dict(sorted(diff.details.items()))
        diff.not_compared.sort(key=lambda entry: entry.url)
        unseen = {entry.url for entry in diff.not_compared if entry.missing_in == "old"}
        diff.broken = newly_broken(old.graph, new.graph, unseen)
        diff.notes = list(self._notes())
        return diff

    def _compare_records(self, before: Node, after: Node) -> None:
        url = before.page.url
        match presence_of(before.page), presence_of(after.page):
            case "page", "page":
                self._compare_pages(before, after)
            case "page", "gone" | "redirect":
                self._remove(url, answer_phrase(after.page))
            case "gone" | "redirect", "page":
                self._diff.added.append(url)
            case "page", "unread":
                self._not_compared(url, "new", Cause("failed", f"It {answer_phrase(after.page)}."))
            case "unread", "page" | "gone" | "redirect":
                self._not_compared(url, "old", Cause("failed", f"It {answer_phrase(before.page)}."))

    def _compare_pages(self, before: Node, after: Node) -> None:
        url = before.page.url
        if before.page.rendered != after.page.rendered and "render" in self._changed_options:
            side: Side = "new" if before.page.rendered else "old"
            return self._not_compared(url, side, Cause("render", "It was not rendered."))
        parts = changes(before, after, "ignore_param" not in self._changed_options)
        hashes = before.page.hashes, after.page.hashes
        self._compared_whole += has_method(*hashes) and changed_parts(*hashes) is None
        if parts is None:
            lack = "It is a file without a size, tag or date to compare."
            self._not_compared(url, "new", Cause("no_validator", lack))
        elif parts and (half_rendered := _half_rendered(before, after)):
            side, cut = half_rendered
            self._not_compared(url, side, Cause("failed", f"It was rendered only in part ({cut})."))
        elif parts:
            self._diff.changed.append(url)
            self._diff.details[url] = ", ".join(parts)
        else:
            self._diff.unchanged += 1
        return None

    def _remove(self, url: str, how: str) -> None:
        self._diff.removed.append(url)
        self._diff.details[url] = how

    def _not_compared(self, url: str, side: Side, reason: Cause) -> None:
        self._diff.not_compared.append(NotCompared(url, side, reason.code, reason.sentence))

    def _notes(self) -> Iterator[str]:
        for result in (self._old, self._new):
            if result.setup is None:
                yield f"{result.name} has no .dcrawl.json file, so its options are not known."
            elif result.status is None or result.status.state != "done":
                yield f"The crawl of {result.name} did not reach its end."
        if self._changed_options:
            yield f"The crawls differ in {', '.join(map(flag_of, self._changed_options))}."
        if self._compared_whole:
            yield (
                f"{self._why_not_by_content()}, so the whole page was compared, with its menus and"
                f" without its images, for {counted(self._compared_whole, 'page')}."
            )

    def _why_not_by_content(self) -> str:
        for result in (self._old, self._new):
            if result.setup and not result.setup.options.content:
                return f"{result.name} was crawled without --content"
        if options := _changed_options(self._old, self._new, SHAPING_CONTENT):
            return f"The content was taken with another {' and '.join(map(flag_of, options))}"
        if self._old.setup and self._new.setup:
            return "The content was taken by different versions of dcrawl"
        return "The content was not taken in the same way"


def _changed_options(old: CrawlResult, new: CrawlResult, names: list[str]) -> list[str]:
    if old.setup is None or new.setup is None:
        return []
    before, after = old.setup.options, new.setup.options
    return [name for name in names if getattr(before, name) != getattr(after, name)]


def _half_rendered(before: Node, after: Node) -> tuple[Side, str] | None:
    """Return the side that was half rendered, and its cut. The same cut on both can be compared."""
    old, new = before.page.cut, after.page.cut
    if old == new:
        return None
    if new and is_half_rendered(after.page):
        return "new", new
    return ("old", old) if old and is_half_rendered(before.page) else None


def _pairs(old: LinkGraph, new: LinkGraph) -> Iterator[tuple[Node | None, Node | None]]:
    """Yield the old and the new record of each URL. A record of a mere check counts as none."""
    for before in old:
        yield _crawled(before), _crawled(new.get(before.page.url))
    for url_id, number in new.numbers.items():
        if url_id not in old.numbers:
            yield None, _crawled(new[number])


def _crawled(node: Node | None) -> Node | None:
    return None if node is None or node.page.checked_as else node
