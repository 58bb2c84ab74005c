"""Labelled pages, and how a text is scored against a page's label."""

import lzma
import re
import zlib
from collections import Counter
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import msgspec

from dcrawl._content.idioms import rewrite_idioms
from dcrawl._content.source import PageSource
from dcrawl._web.document import read_document
from dcrawl._web.html import parse_html

_DOMAIN = re.compile(r"[^.]+\.(?:(?:ac|com?|edu|gov|net|org)\.\w\w|[^.]+)$")


class LabelledPage(msgspec.Struct):
    id: str
    url: str
    type: str
    html: str
    main_content: str

    @property
    def domain(self) -> str:
        found = _DOMAIN.search(urlsplit(self.url).hostname or "")
        return found[0] if found else self.id

    def fold(self, folds: int) -> int:
        """Which of so many folds the page is in. All pages of a domain are in the same."""
        return zlib.crc32(self.domain.encode()) % folds

    def source(self) -> PageSource:
        """The page as it stands in a crawl, just before its main content is chosen."""
        html = parse_html("text/html; charset=utf-8", self.html.encode(errors="replace"))
        document = read_document("https://example.com/", html, keeps_tree=True, keeps_code=False)
        source = PageSource(html, document)
        rewrite_idioms(source)
        return source


class Score(NamedTuple):
    precision: float
    recall: float
    f1: float


def read_pages(path: Path) -> list[LabelledPage]:
    with lzma.open(path) if path.suffix == ".xz" else path.open("rb") as lines:
        return [msgspec.json.decode(line, type=LabelledPage) for line in lines]


def words_of(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def score(text: str, page: LabelledPage) -> Score:
    """Compares bags of words, as WCXB does."""
    got, wanted = Counter(words_of(text)), Counter(words_of(page.main_content))
    both = (got & wanted).total()
    if not both:
        return Score(*[float(got == wanted)] * 3)
    return Score(
        both / got.total(), both / wanted.total(), 2 * both / (got.total() + wanted.total())
    )
