"""Links that are broken now, and were not before."""

from collections.abc import Container, Iterable

from msgspec import Struct

from dcrawl._analysis.answers import answer_of, is_broken, kind_of
from dcrawl._analysis.graph import Graph, Node, id_of
from dcrawl._model.page import Page


class Broken(Struct):
    url: str
    status: int | None  # this and `error` are of where its redirects end
    error: str | None
    sentence: str
    sources: list[str]


def newly_broken(old: Graph, new: Graph, unseen: Container[str]) -> list[Broken]:
    """A link counts if its target worked before, or if the link itself is new.

    That cannot be said of links on the pages that were `unseen` by the old crawl.
    """
    broken: dict[int, Broken] = {}
    worked: set[int] = set()
    for node in new:
        if end := _bad_end(new, node.page):
            url = node.page.url
            broken[id_of(url)] = Broken(url, end.status, end.error, _sentence(node.page, end), [])
            if _worked(url, old, new):
                worked.add(id_of(url))

    for node in new if broken else ():
        if targets := broken.keys() & _targets(node):
            if node.page.url in unseen:
                targets &= worked
            elif before := old.get(node.page.url):
                targets -= set(_targets(before)) - worked
            for target in targets:
                broken[target].sources.append(node.page.url)
    for link in broken.values():
        link.sources.sort()
    return sorted((link for link in broken.values() if link.sources), key=lambda link: link.url)


def _worked(url: str, old: Graph, new: Graph) -> bool:
    before = old.get(url)
    if before is None or _bad_end(old, before.page):
        return False
    # If the old crawl stopped at a redirect that still stands, it never saw the end.
    end = old.end_of_redirects(before.page)
    now = new.get(end.url)
    return not (end.redirect_to and now and now.page.redirect_to == end.redirect_to)


def _targets(node: Node) -> Iterable[int]:
    return (*node.links, *node.assets)


def _bad_end(graph: Graph, page: Page) -> Page | None:
    """The record that a link to this page fails on."""
    if kind_of(page) == "page":
        return None
    end = graph.end_of_redirects(page)
    is_loop = graph.get(end.redirect_to) is not None and not end.checked_as
    return end if is_loop or is_broken(end) else None


def _sentence(page: Page, end: Page) -> str:
    if end.redirect_to:
        return "It redirects in a loop."
    if end.url != page.url:
        return f"It redirects to {end.url}, which {answer_of(end)}."
    return f"It {answer_of(page)}."
