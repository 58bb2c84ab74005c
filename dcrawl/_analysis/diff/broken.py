"""Links that are broken now, and were not before."""

from collections.abc import Container

from msgspec import Struct

from dcrawl._analysis.answers import answer_phrase
from dcrawl._analysis.graph import LinkGraph, id_of
from dcrawl._analysis.health import LinkHealth, health_of
from dcrawl._model.page import Page, predates_declared
from dcrawl._results.absence import presence_of


class Broken(Struct):
    url: str
    status: int | None  # this and `error` are of where its redirects end
    error: str | None
    sentence: str
    sources: list[str]


def newly_broken(old: LinkGraph, new: LinkGraph, unseen: Container[str]) -> list[Broken]:
    """Return the broken links whose target worked before, or that are new themselves.

    On a page that is `unseen` by the old crawl, no link is known to be new.
    """
    broken: dict[int, Broken] = {}
    worked: set[int] = set()
    for node in new:
        url = node.page.url
        if presence_of(node.page) == "page":
            continue
        if (health := health_of(new, url)).state == "broken" and (end := health.last):
            broken[id_of(url)] = Broken(url, end.status, end.error, _sentence(health, end), [])
            if _worked(url, old, new):
                worked.add(id_of(url))

    for node in new if broken else ():
        if targets := broken.keys() & node.targets:
            if node.page.url in unseen:
                targets &= worked
            elif before := old.get(node.page.url):
                targets -= set(before.targets) - worked
                if predates_declared(before.page):
                    targets -= set(node.declared) - worked
            for target in targets:
                broken[target].sources.append(node.page.url)
    for link in broken.values():
        link.sources.sort()
    return sorted((link for link in broken.values() if link.sources), key=lambda link: link.url)


def _worked(url: str, old: LinkGraph, new: LinkGraph) -> bool:
    before = old.get(url)
    if before is None or health_of(old, url).state == "broken":
        return False
    # If the old crawl stopped at a redirect that still stands, it never saw the end.
    end = old.end_of_redirects(before.page)
    now = new.get(end.url)
    return not (end.redirect_to and now and now.page.redirect_to == end.redirect_to)


def _sentence(health: LinkHealth, end: Page) -> str:
    if health.redirect_error == "redirect_loop":
        return "It redirects in a loop."
    if health.redirect_error:
        return "It redirects too many times."
    if health.route[1:]:
        return f"It redirects to {end.url}, which {answer_phrase(end)}."
    return f"It {answer_phrase(end)}."
