"""Telling an ordinary update from one in which a stand-in answers for a site or a part of it.

A stand-in, such as a firewall's or a maintenance page, can have any status, so that each record
looks sound. What gives it away is that many pages vanish, or turn into one text, at once.
"""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from dcrawl._model.page import Page, is_empty_shell
from dcrawl._results.folder.ledger import LedgerEntry
from dcrawl._results.folder.texts import Text, path_of

_WORDS_OF_A_TEXT = 10  # a file that loses fewer words may have lost only a link or a heading
_MANY = 3  # fewer pages can vanish together, or meet in one text, by chance


class _Rewrite(NamedTuple):
    """A replacement that loses a quarter or more of a file's words."""

    entry: LedgerEntry  # of the file as it is
    earlier_fingerprint: int
    earlier_wording: int
    fingerprint: int
    is_large: bool
    is_another_text: bool  # and not the same one, edited or shortened


@dataclass
class Losses:
    """What an update would do to the files of one site. Note everything before asking."""

    recorded: int = 0  # files whose pages have a record
    gone: int = 0  # those of them whose record says that the page is gone
    unlinked: int = 0  # files whose pages have no record, and no link
    is_alive: bool = False  # the site has served a page, or said where one has moved
    blanked: list[LedgerEntry] = field(default_factory=list)  # whose pages came without their text
    # These three are keyed by `Text.wording`. An arrival is a new page's URL and fingerprint.
    _arrivals: dict[int, dict[str, int]] = field(default_factory=lambda: defaultdict(dict))
    _rewrites: dict[int, list[_Rewrite]] = field(default_factory=lambda: defaultdict(list))
    _departures: Counter[int] = field(default_factory=Counter)

    def note_new_file(self, url: str, document: bytes) -> None:
        text = Text.of(url, document)
        self._arrivals[text.wording][url] = text.fingerprint

    def note_vanished_file(self, url: str, document: bytes) -> None:
        if self._arrivals:
            self._departures[Text.of(url, document).wording] += 1

    def note_replacement(self, page: Page, entry: LedgerEntry, old: bytes, new: bytes) -> None:
        before, after = Text.of(page.url, old), Text.of(page.url, new)
        lost, gained = len(before.words - after.words), len(after.words - before.words)
        if not lost or lost * 4 < len(before.words):
            return
        is_large = lost >= _WORDS_OF_A_TEXT
        if page.status == 202 or (is_large and (is_empty_shell(page) or not after.words)):
            self.blanked.append(entry)
            return
        is_another_text = lost * 2 > len(before.words) and gained * 4 > len(after.words)
        self._rewrites[after.wording].append(
            _Rewrite(
                entry,
                before.fingerprint,
                before.wording,
                after.fingerprint,
                is_large,
                is_another_text,
            )
        )

    def rewritten(self) -> list[LedgerEntry]:
        return [rewrite.entry for alike in self._rewrites.values() for rewrite in alike]

    def stand_ins(
        self, count_orphans: Callable[[LedgerEntry], int]
    ) -> tuple[list[LedgerEntry], list[str]]:
        """Return the files that a stand-in would replace, and the new URLs that show one.

        `count_orphans` counts the pages that have vanished behind a file's page.
        """
        files, new_urls = list[LedgerEntry](), list[str]()
        for wording, alike in self._rewrites.items():
            if self._is_stand_in(wording, count_orphans):
                files += (rewrite.entry for rewrite in alike)
                new_urls += self._arrivals.get(wording, ())
        return files, new_urls

    def is_most_of_site(self) -> bool:
        """Whether over half of the files would be lost, and no new pages take their place.

        A single file counts only if the site has served nothing, since a small site changes too.
        """
        groups = map(self._not_moved, self._rewrites.values())
        merged = sum(len(alike) for alike in groups if self._is_loss(alike))
        lost = self.gone + self.unlinked + len(self.blanked) + merged
        if self._moved > 1 or not self.gone:  # a lone new page may be where all redirect
            lost -= self._moved
        return lost * 2 > self.recorded + self.unlinked and (lost > 1 or not self.is_alive)

    def _is_stand_in(self, wording: int, count_orphans: Callable[[LedgerEntry], int]) -> bool:
        """Whether many different texts turn into this one.

        To replace one is enough if it also comes at many new URLs, or cuts off many pages.
        """
        alike = self._not_moved(self._rewrites[wording])
        replaced = [rewrite.entry for rewrite in alike if rewrite.is_another_text]
        return (
            _merged_texts(alike) >= _MANY
            or (bool(replaced) and self._count_arrivals(wording) >= _MANY)
            or any(count_orphans(entry) - self._moved >= _MANY for entry in replaced)
        )

    def _not_moved(self, alike: list[_Rewrite]) -> list[_Rewrite]:
        """Leave out the pages whose earlier text has come at a new URL."""
        earlier = Counter(rewrite.earlier_wording for rewrite in alike)
        lost = {old for old, count in earlier.items() if len(self._arrivals.get(old, ())) < count}
        return [rewrite for rewrite in alike if rewrite.earlier_wording in lost]

    def _count_arrivals(self, wording: int) -> int:
        """Count the new pages with this wording. One path under many queries counts once."""
        return len({url.partition("?")[0] for url in self._arrivals.get(wording, ())})

    def _is_loss(self, alike: list[_Rewrite]) -> bool:
        """Whether the files turn into one text. On a tiny site, two long ones are enough."""
        if _merged_texts(alike) >= _MANY:
            return True
        if len({r.fingerprint for r in alike}) > 1 or not any(r.is_large for r in alike):
            return False
        return _merged_texts(alike) > 1 or len(alike) == self.recorded

    @cached_property
    def _moved(self) -> int:
        """The number of new pages that make up for vanished ones.

        One text at many URLs counts once, unless the vanished pages had it too. So do texts that
        differ only in numbers, unless as many vanished pages differed in no more than that.
        """
        count, most_alike = 0, max(self._departures.values(), default=1)
        for wording, pages in self._arrivals.items():
            if wording in self._departures:
                count += self._count_arrivals(wording)
            elif wording not in self._rewrites:
                count += min(len(set(pages.values())), most_alike)
        return count


def _merged_texts(alike: list[_Rewrite]) -> int:
    """Count the different texts that turn into one, either with their numbers or without."""
    by_fingerprint = defaultdict(set)
    for rewrite in alike:
        by_fingerprint[rewrite.fingerprint].add(rewrite.earlier_fingerprint)
    return max(map(len, [{r.earlier_wording for r in alike}, *by_fingerprint.values()]))


def has_moved(page: Page) -> bool:
    """Whether it redirects to its own path on another origin, as the pages of a moved site do."""
    return page.redirect_to is not None and path_of(page.redirect_to) == path_of(page.url)
