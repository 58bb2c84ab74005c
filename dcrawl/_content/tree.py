"""Reads and trims a page's tree in ways that stay fast on deep nesting."""

from collections.abc import Iterable, Iterator
from itertools import islice

from selectolax.lexbor import LexborHTMLParser, LexborNode


def names(spaced: str) -> frozenset[str]:
    return frozenset(spaced.split())


_BREAKS = names("br dd div dt h1 h2 h3 h4 h5 h6 li option p pre section td th")
_CODE = {"script", "style"}


def prune(tree: LexborHTMLParser, most_elements: int) -> bool:
    """Remove what follows the first so many elements. Return whether there were more."""
    excess = next(islice(tree.root.traverse(), most_elements, None), None) if tree.root else None
    if excess is None:
        return False
    node: LexborNode | None = excess
    while node:
        while node.next:
            node.next.decompose(recursive=False)
        node = node.parent
    excess.decompose(recursive=False)
    return True


def levels(nodes: list[LexborNode]) -> Iterator[tuple[LexborNode, int]]:
    """Yield each node once, with how many of the others contain it. Takes document order.

    Nodes of one level never overlap, so reading all their text reads the page at most once.
    """
    level_within: dict[int, int] = {}
    for node in nodes:
        if node.mem_id in level_within:  # it matched two selectors of a list
            continue
        path = []
        above = node.parent
        while above and above.mem_id not in level_within:
            path.append(above.mem_id)
            above = above.parent
        level = level_within[above.mem_id] if above else 0
        level_within.update(dict.fromkeys(path, level))
        level_within[node.mem_id] = level + 1
        yield node, level


def outermost(nodes: list[LexborNode]) -> list[LexborNode]:
    return [node for node, level in levels(nodes) if level == 0]


def remove(nodes: Iterable[LexborNode]) -> None:
    for node in nodes:
        node.decompose(recursive=False)


def one_line(text: str) -> str:
    return " ".join(text.split())


def read(node: LexborNode) -> str:
    """Return the node's text without scripts, and with a space wherever a new line would begin."""
    parts = []
    for inner in node.traverse(include_text=True):
        if inner.tag in _BREAKS or ((before := inner.prev) and before.tag in _BREAKS):
            parts.append(" ")
        if inner.is_text_node and (parent := inner.parent) and parent.tag not in _CODE:
            parts.append(inner.text())
    return "".join(parts)
