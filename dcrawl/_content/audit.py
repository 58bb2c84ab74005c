"""What `--audit` takes from the page as a whole."""

import re
from collections.abc import Iterable, Iterator

from selectolax.lexbor import LexborNode

from dcrawl._content.source import PageSource
from dcrawl._content.tree import levels, one_line, outermost, read
from dcrawl._model.page import Audit
from dcrawl._web.directives import header_directives, meta_is_for

MAX_LABEL = 1000  # characters of a description, heading, link text or directive

_DIRECTIVE = re.compile(r"(?:unavailable_after\s*+:[^,;]*+|[^\s,;:]++(?:\s*+:\s*+[^\s,;]++)?)")


def audit_of(source: PageSource, x_robots_tag: str, user_agent: str) -> Audit:
    tree = source.tree
    description = _attribute(source, "meta[name=description i]", "content")
    directives = _directives(source, x_robots_tag, user_agent)
    return Audit(
        description=label(description or "") or None,
        h1=list(source.limited(map(_name_of, outermost(tree.tags("h1"))))),
        canonical=canonical_of(source),
        robots=list(dict.fromkeys(source.limited(directives))),
        language=language_of(source),
        anchors=list(dict.fromkeys(source.limited(_anchors(source)))),
        ids=list(dict.fromkeys(source.limited(_ids(source)))),
    )


def canonical_of(source: PageSource) -> str | None:
    href = _attribute(source, "link[rel~=canonical i][href]", "href")
    return None if href is None else source.url(href)


def language_of(source: PageSource) -> str | None:
    return label(_attribute(source, "html", "lang") or "") or None


def _attribute(source: PageSource, selector: str, name: str) -> str | None:
    node = source.tree.css_first(selector)
    return node.attrs.sget(name) if node else None


def _directives(source: PageSource, x_robots_tag: str, user_agent: str) -> Iterator[str]:
    in_page = [
        meta.attrs.sget("content")
        for meta in source.tree.tags("meta")
        if meta_is_for(meta.attrs.sget("name"), user_agent)
    ]
    return split_directives((*in_page, *header_directives(x_robots_tag, user_agent)))


def split_directives(lists: Iterable[str]) -> Iterator[str]:
    for directives in lists:
        yield from _DIRECTIVE.findall(label(directives).lower())


def _anchors(source: PageSource) -> Iterator[tuple[str, str]]:
    for node, level in levels(source.tree.css("a[href], area[href]")):
        if url := source.link(node.attrs.sget("href")):
            yield url, _name_of(node) if level < 2 else ""


def _ids(source: PageSource) -> Iterator[str]:
    for node in source.tree.css("[id]:not(script, style), a[name]"):
        if node.id:
            yield node.id
        if node.tag == "a" and (name := node.attributes.get("name")):
            yield name


def _name_of(node: LexborNode) -> str:
    """Return the element's text, or else what a screen reader would say."""
    if text := label(read(node)).removesuffix("¶").rstrip():
        return text
    described = node.css_first("[aria-label], [alt]") or node
    attribute = described.attributes.get
    return label(attribute("aria-label") or attribute("alt") or attribute("title") or "")


def label(text: str) -> str:
    return one_line(text)[:MAX_LABEL]
