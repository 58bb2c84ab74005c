"""A parsed page, with its base URL and the limits on how much is taken from it."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TypeVar

from selectolax.lexbor import LexborNode

from dcrawl._content.tree import outermost, prune, size_of
from dcrawl._web.document import Document
from dcrawl._web.hash_routes import has_route
from dcrawl._web.html import Html
from dcrawl._web.links import resolve_link

MAX_ELEMENTS = 300_000
MAX_ITEMS = 100_000  # in one list
MAX_CHARACTERS = 5_000_000  # in one list, and in the main content
MAIN = "main, [role=main]"
LONG_MAIN = 2500  # a `main` with this much text is believed without a look at the rest
_MAX_RESOLVED = 64_000_000  # characters; each short href can stand for a very long base URL
_AROUND_URLS = "".join(map(chr, range(0x21)))

_Item = TypeVar("_Item", bound=str | tuple[str, str])


class PageSource:
    def __init__(self, html: Html, document: Document) -> None:
        self.title = document.title or ""
        self.tree, self.markup = html.tree, html.markup
        self.cut: str | None = None
        # Each label with what it names, such as a tab and its panel, or a title and its code.
        # The main content must keep the label wherever it keeps any of the other.
        self.labels: list[tuple[LexborNode, LexborNode]] = []
        self._base, self._encoding = document.base, document.encoding
        self._routes, self._routed_url = document.routes, document.routed_url
        self._resolved: dict[str, str | None] = {}
        self._room = _MAX_RESOLVED
        if len(html.markup) > len("<p>") * MAX_ELEMENTS and prune(html.tree, MAX_ELEMENTS):
            self.note_cut()

    @cached_property
    def _titles_and_mains(self) -> list[LexborNode]:
        return self.tree.body.css(f"h1, {MAIN}") if self.tree.body else []

    @cached_property
    def titles(self) -> list[LexborNode]:
        """The `h1` elements, as first asked for: they may be removed with a header later."""
        return outermost([node for node in self._titles_and_mains if node.tag == "h1"])

    @cached_property
    def mains(self) -> list[LexborNode]:
        """The elements that the page marks as its main content, even within each other."""
        return [node for node in self._titles_and_mains if node.tag != "h1"]

    @cached_property
    def long_main(self) -> LexborNode | None:
        """The page's only `main`, if that has much text."""
        marked = outermost(self.mains)
        is_long = len(marked) == 1 and size_of(marked[0].text_lexbor()) >= LONG_MAIN
        return marked[0] if is_long else None

    def note_cut(self) -> None:
        self.cut = "too_much_content"

    def url(self, href: str) -> str | None:
        """As in `Page.links`: normalised, with no fragment but a route. None unless http(s)."""
        return self._routes.get(href) or self._address(href)

    def _address(self, href: str) -> str | None:
        if "#" in href:
            href = href[: href.index("#") + 1]
        self._room -= len(href) + len(self._base or "")
        if self._room < 0:
            self.note_cut()
            return None
        if href not in self._resolved:
            self._resolved[href] = resolve_link(href, self._base, self._encoding)
        return self._resolved[href]

    def link(self, href: str) -> str | None:
        """The URL with its fragment, which stays as it is written."""
        if "#" not in href:
            return self.url(href)
        url = self._address(href) if has_route(href) else self.url(href)
        fragment = href.partition("#")[2].rstrip(_AROUND_URLS)
        return f"{url}#{fragment}" if url and fragment else url

    def is_here(self, href: str) -> bool:
        """Whether `href` points to a fragment of this page."""
        if href in self._routes:
            return self._routes[href] == self._routed_url
        return href[:1] == "#" or ("#" in href and self.url(href) == self._base)

    def limited(self, items: Iterable[_Item]) -> Iterator[_Item]:
        """Yield items until a list's limits are reached, and then mark the page as cut."""
        room = MAX_CHARACTERS
        for count, item in enumerate(items):
            room -= len(item) if isinstance(item, str) else len(item[0]) + len(item[1])
            if room < 0 or count == MAX_ITEMS:
                self.note_cut()
                return
            yield item
