"""Reading order: the order in which a site's own navigation lists its pages.

Each page goes under the one that lists it, which gives a table of contents. Pages that name their
next page, as those of most manuals do, then stay together in that order. Only the pages' links
count, never the order or the depth in which the crawl came upon them.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from statistics import mean, median

from dcrawl._results.book.shelf import Entry, Shelf

_PAGES_SAMPLED = 100  # to learn the menu from


def reading_order(shelf: Shelf, seeds: list[str]) -> Iterator[list[Entry]]:
    """Yield each site's pages. The sites come in the order of their seeds."""
    roots, pages = defaultdict(list), defaultdict(list)
    for seed in dict.fromkeys(shelf.seeds(seeds)):
        roots[seed.site].append(seed)
    for entry in shelf.entries():
        pages[entry.site].append(entry)
    for site in dict.fromkeys([*roots, *pages]):
        outline = _Outline(shelf, pages[site], roots[site])
        yield _with_chains(shelf, list(outline.walk()))


class _Outline:
    def __init__(self, shelf: Shelf, pages: list[Entry], seeds: list[Entry]) -> None:
        self._shelf = shelf
        self._menu = _menu_of(shelf, pages)
        self._parents: dict[Entry, Entry | None] = dict.fromkeys(seeds)
        self._roots = [*seeds]
        self._descend(seeds)
        for page in pages:
            if page not in self._parents:  # only a sitemap lists it
                self._parents[page] = None
                self._roots.append(page)
                self._descend([page])
        self._move_to_sections(pages)

    def walk(self) -> Iterator[Entry]:
        stack = self._roots[::-1]
        while stack:
            yield (page := stack.pop())
            children = [link for link in self._shelf.links_of(page) if self._parents[link] is page]
            # A page's text may name pages of the menu before the menu does.
            in_menu = iter(sorted(filter(self._menu.get, children), key=self._menu.__getitem__))
            stack += [next(in_menu) if child in self._menu else child for child in children][::-1]

    def _descend(self, level: list[Entry]) -> None:
        """Go breadth first. Of the pages that link to a new one, the likeliest is its parent."""
        while level:
            linked = {}  # what each new page links to on this level
            best: dict[Entry, tuple[tuple[bool, bool, int], Entry]] = {}
            members = set(level)
            for page in level:
                new = [link for link in self._shelf.links_of(page) if link not in self._parents]
                for child in new:
                    if child not in linked:
                        above = members.intersection(self._shelf.links_of(child))
                        linked[child] = above.difference(self._menu)
                    score = _is_within(child, page), page in linked[child], len(new)
                    if child not in best or score > best[child][0]:
                        best[child] = score, page
            self._parents |= {child: parent for child, (_, parent) in best.items()}
            level = list(best)

    def _move_to_sections(self, pages: list[Entry]) -> None:
        """Put /guide/a under /guide/ if that lists it, even if the home page mentions it too."""
        for page in pages:
            for child in self._shelf.links_of(page):
                parent = self._parents[child]
                if parent is None or child in self._menu or not _is_within(child, page):
                    continue
                is_nearer = not _is_within(child, parent) or _is_within(page, parent)
                if is_nearer and not self._is_under(page, child):
                    self._parents[child] = page

    def _is_under(self, page: Entry | None, ancestor: Entry) -> bool:
        while page and page is not ancestor:
            page = self._parents[page]
        return page is ancestor


def _is_within(page: Entry, section: Entry) -> bool:
    return page.folder != section.folder and page.folder.startswith(section.folder)


def _menu_of(shelf: Shelf, pages: list[Entry]) -> dict[Entry, tuple[float, float]]:
    """Return the pages to which most others link, each with its usual place among those."""
    sample = pages[:: len(pages) // _PAGES_SAMPLED + 1]
    counts = Counter(link for page in sample for link in shelf.links_of(page))
    places = defaultdict(list)
    for page in sample:
        in_menu = (link for link in shelf.links_of(page) if counts[link] > max(len(sample) / 2, 2))
        for place, link in enumerate(in_menu):
            places[link].append(place)
    return {link: (median(found), mean(found)) for link, found in places.items()}


def _with_chains(shelf: Shelf, pages: list[Entry]) -> list[Entry]:
    """Bring together each run of pages that name the next one, at the place of its first."""
    following: dict[Entry, Entry] = {}
    followers = {pages[0]}  # nothing goes before the seed
    for page in pages:
        after = shelf.find(page.next_page)
        if after and after.site == page.site and after not in followers:
            following[page] = after
            followers.add(after)

    runs: dict[Entry, list[Entry]] = {}  # by their first pages
    placed = set()
    firsts = (page for page in pages if page not in followers)
    for first in pages[0], *firsts, *pages:  # what is left after the firsts lies in rings
        current: Entry | None = first
        while current and current not in placed:
            placed.add(current)
            runs.setdefault(first, []).append(current)
            current = following.get(current)
    home, *others = (runs[page] for page in pages if page in runs)
    if len(following) > len(pages) / 2:  # the pages outside the runs are then indexes and notices
        others.sort(key=lambda run: len(run) == 1)
    return [page for run in (home, *others) for page in run]
