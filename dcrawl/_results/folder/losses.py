"""Telling an ordinary update from one that would take most of a site away.

A firewall or a maintenance page can answer for a whole site with any status, so that each record
looks sound. What gives it away is that most pages vanish, or turn into one text, at once.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from dcrawl._model.page import Page, is_empty_shell
from dcrawl._results.folder.ledger import LedgerEntry

_WORDS_OF_A_TEXT = 10  # a file that loses fewer words may have lost only a link or a heading
_TAG = re.compile(r"<[^<>]*>")
_WORD = re.compile(r"[\u3040-\u9fff]|\w+")  # Chinese and Japanese have no spaces between words
_LONG_TOKEN = re.compile(r"[\w.:-]{6,}")


class _Text(NamedTuple):
    fingerprint: int  # leaves out the page's path, ids and times, which a stand-in often shows
    words: set[str]

    @classmethod
    def of(cls, url: str, document: bytes) -> Self:
        front_matter, _, body = document.decode(errors="replace").partition("\n---\n")
        text = front_matter.split("\n", 2)[-1] + body  # all that follows the line with the URL
        text = text.replace(_path_of(url), "/")
        text = _LONG_TOKEN.sub(lambda token: "" if re.search(r"\d", token[0]) else token[0], text)
        return cls(hash(text), set(_WORD.findall(_TAG.sub(" ", body))))


class _Rewrite(NamedTuple):
    """A replacement that loses a quarter or more of a file's words."""

    entry: LedgerEntry  # of the file as it is
    earlier_fingerprint: int
    is_large: bool


@dataclass
class Losses:
    """What an update would do to the files of one site."""

    recorded: int = 0  # files whose pages have a record
    gone: int = 0  # those of them whose record says that the page is gone
    unlinked: int = 0  # files whose pages have no record, and no link
    is_alive: bool = False  # the site has served a page, or said where one has moved
    blanked: list[LedgerEntry] = field(default_factory=list)  # whose pages came without their text
    _arrivals: set[int] = field(default_factory=set)
    _rewrites: dict[int, list[_Rewrite]] = field(default_factory=lambda: defaultdict(list))

    def note_new_file(self, url: str, document: bytes) -> None:
        """Note a page that may have moved here. One text under many queries counts once."""
        self._arrivals.add(hash((url.partition("?")[0], _Text.of(url, document).fingerprint)))

    def note_replacement(self, page: Page, entry: LedgerEntry, old: bytes, new: bytes) -> None:
        before, after = _Text.of(page.url, old), _Text.of(page.url, new)
        lost = len(before.words - after.words)
        if not lost or lost * 4 < len(before.words):
            return
        rewrite = _Rewrite(entry, before.fingerprint, lost >= _WORDS_OF_A_TEXT)
        if page.status == 202 or (rewrite.is_large and (is_empty_shell(page) or not after.words)):
            self.blanked.append(entry)
        else:
            self._rewrites[after.fingerprint].append(rewrite)

    def rewritten(self) -> list[LedgerEntry]:
        return [rewrite.entry for alike in self._rewrites.values() for rewrite in alike]

    def is_most_of_site(self) -> bool:
        """Whether over half of the files would be lost, and no new pages take their place.

        A single file counts only if the site has served nothing, since a small site changes too.
        """
        lost = self.gone + self.unlinked + len(self.blanked) + self._turned_into_one()
        if len(self._arrivals) > 1 or not self.gone:  # a lone new page may be where all redirect
            lost -= len(self._arrivals)
        return lost * 2 > self.recorded + self.unlinked and (lost > 1 or not self.is_alive)

    def _turned_into_one(self) -> int:
        """Count the files that one text would replace, unless they were alike already."""
        alike = max(self._rewrites.values(), key=len, default=[])
        earlier_texts = len({rewrite.earlier_fingerprint for rewrite in alike})
        if any(rewrite.is_large for rewrite in alike):
            return len(alike) if earlier_texts > 1 or len(alike) == self.recorded else 0
        return len(alike) if earlier_texts > 2 else 0  # two short texts can meet by chance


def has_moved(page: Page) -> bool:
    """Whether it redirects to its own path on another origin, as the pages of a moved site do."""
    return page.redirect_to is not None and _path_of(page.redirect_to) == _path_of(page.url)


def _path_of(url: str) -> str:
    return "/" + "".join(url.split("/", 3)[3:])
