"""Links that are broken now, and were not before."""

from collections.abc import Iterable

from msgspec import Struct

from dcrawl._explain.answers import answer_of, kind_of
from dcrawl._explain.graph import Graph, Node, id_of
from dcrawl._page import Page


class Broken(Struct):
    url: str
    status: int | None  # this and `error` are of where its redirects end
    error: str | None
    sentence: str
    sources: list[str]


def newly_broken(old: Graph, new: Graph) -> list[Broken]:
    """A link is new to the list if its target worked before, or if the link itself is new."""
    broken: dict[int, Broken] = {}
    worked: set[int] = set()
    for node in new:
        if end := _bad_end(new, node.page):
            url = node.page.url
            broken[id_of(url)] = Broken(url, end.status, end.error, _sentence(node.page, end), [])
            if (before := old.get(url)) and not _bad_end(old, before.page):
                worked.add(id_of(url))

    for node in new if broken else ():
        if targets := broken.keys() & _targets(node):
            before = old.get(node.page.url)
            for target in targets - (set(_targets(before)) - worked if before else set()):
                broken[target].sources.append(node.page.url)
    for link in broken.values():
        link.sources.sort()
    return sorted((link for link in broken.values() if link.sources), key=lambda link: link.url)


def _targets(node: Node) -> Iterable[int]:
    return (*node.links, *node.assets)


def _bad_end(graph: Graph, page: Page) -> Page | None:
    """The record that a link to this page fails on."""
    if kind_of(page) == "page":
        return None
    end = graph.end_of_redirects(page)
    is_loop = graph.get(end.redirect_to) is not None and not end.checked_as
    return end if end.error or (end.status or 0) >= 400 or is_loop else None


def _sentence(page: Page, end: Page) -> str:
    if end.redirect_to:
        return "It redirects in a loop."
    if end.url != page.url:
        return f"It redirects to {end.url}, which {answer_of(end)}."
    return f"It {answer_of(page)}."
