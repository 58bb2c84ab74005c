"""Looks around a node, always for a bounded number of steps, and makes new nodes."""

from collections.abc import Iterable, Iterator
from itertools import islice

from selectolax.lexbor import LexborNode

from dcrawl._content.tree import shared_attribute

_MAX_STEPS = 12  # among siblings, which include white space and comments
_MAX_IN_SMALL = 60  # nodes
_UNSEEN = {"desc", "script", "style", "title"}


def name_of(node: LexborNode) -> str:
    """Return the element's classes and id, in lower case."""
    return f"{shared_attribute(node, 'class')} {shared_attribute(node, 'id')}".lower()


def ancestors(node: LexborNode, most: int) -> Iterator[LexborNode]:
    """Yield the nearest ancestors inside the body, from the parent up."""
    parent = node.parent
    for _ in range(most):
        if parent is None or parent.tag == "body":
            return
        yield parent
        parent = parent.parent


def elements_from(node: LexborNode | None, steps: int = _MAX_STEPS) -> Iterator[LexborNode]:
    """Yield the elements among the node and its next siblings."""
    for _ in range(steps):
        if node is None:
            return
        if node.is_element_node:
            yield node
        node = node.next


def children(node: LexborNode) -> list[LexborNode]:
    return [child for child in node.iter() if child.is_element_node]


def next_element(node: LexborNode) -> LexborNode | None:
    """Return the next sibling element, unless text comes between."""
    return _neighbour(node, "next")


def previous_element(node: LexborNode) -> LexborNode | None:
    """Return the previous sibling element, unless text comes between."""
    return _neighbour(node, "prev")


def _neighbour(node: LexborNode, direction: str) -> LexborNode | None:
    for _ in range(_MAX_STEPS):
        sibling: LexborNode | None = getattr(node, direction)
        if sibling is None or sibling.is_element_node:
            return sibling
        if sibling.is_text_node and not sibling.is_empty_text_node:
            break
        node = sibling
    return None


def first_nodes(node: LexborNode) -> Iterator[LexborNode]:
    """Yield the node and the first elements and texts inside it."""
    return islice(node.traverse(include_text=True), _MAX_IN_SMALL + 1)


def small_text(node: LexborNode) -> str | None:
    """Return the text of an element as small as a label, or None if the element is larger."""
    inside = list(first_nodes(node))
    if len(inside) > _MAX_IN_SMALL:
        return None
    return " ".join("".join(map(_shown, inside)).split())


def _shown(node: LexborNode) -> str:
    if (text := node.text_content) is None:
        return " " if node.tag in ("br", "div", "p") else ""
    return "" if (parent := node.parent) and parent.tag in _UNSEEN else text


def element(near: LexborNode, tag: str, content: Iterable[str | LexborNode]) -> LexborNode:
    """Return a new element for the page of `near`, which holds copies of the content."""
    made = near.parser.create_node(tag)
    for part in content:
        made.insert_child(part)
    return made


def replace(old: LexborNode, new: LexborNode) -> LexborNode:
    """Put a copy of `new` in the place of `old`, and return it. A move would cost the depth."""
    old.insert_before(new)
    copy = old.prev
    old.decompose(recursive=False)
    return copy or new
