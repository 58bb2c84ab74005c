"""Reads and trims a page's tree in ways that stay fast on deep nesting."""

from collections.abc import Iterable, Iterator
from itertools import islice

from selectolax.lexbor import LexborHTMLParser, LexborNode


def names(spaced: str) -> frozenset[str]:
    return frozenset(spaced.split())


_BREAKS = names("br dd div dt h1 h2 h3 h4 h5 h6 li option p pre section td th")
_CODE = {"script", "style"}
_MAX_SHARED = 1000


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
        if (address := node.mem_id) in level_within:  # it matched two selectors of a list
            continue
        path = []
        above, level = node.parent, 0
        while above is not None:
            if (ancestor := above.mem_id) in level_within:
                level = level_within[ancestor]
                break
            path.append(ancestor)
            above = above.parent
        for ancestor in path:
            level_within[ancestor] = level
        level_within[address] = level + 1
        yield node, level


def outermost(nodes: list[LexborNode]) -> list[LexborNode]:
    return nodes if len(nodes) < 2 else [node for node, level in levels(nodes) if level == 0]


def holders(nodes: list[LexborNode]) -> set[int]:
    """Return the `mem_id` of each of the nodes, and of each element that contains one."""
    found: set[int] = set()
    node: LexborNode | None
    for node in nodes:
        while node is not None and node.mem_id not in found:
            found.add(node.mem_id)
            node = node.parent
    return found


def remove(nodes: Iterable[LexborNode]) -> None:
    for node in nodes:
        node.decompose(recursive=False)


def shared_attribute(node: LexborNode, name: str) -> str:
    """Return an attribute that may be read for each of many other nodes, such as a parent's.

    A huge one is cut short in the tree, so that only the first reading is slow.
    """
    value = node.attrs.sget(name)
    if len(value) > _MAX_SHARED:
        node.attrs[name] = value = value[:_MAX_SHARED]
    return value


def size_of(text: str) -> int:
    """Return the bytes of UTF-8 without white space, which say about as much in any script."""
    return len(text.encode("utf-8", "replace").translate(None, b" \n\t\r"))


def one_line(text: str) -> str:
    return " ".join(text.split())


def read(node: LexborNode) -> str:
    """Return the node's text without scripts, and with a space wherever a new line would begin."""
    first = node.first_child
    if first is not None and first.next is None and first.is_text_node:  # as in most links
        return "" if node.tag in _CODE else first.text_content or ""
    parts = []
    for inner in node.traverse(include_text=True):
        text, before = inner.text_content, inner.prev
        if (text is None and inner.tag in _BREAKS) or (before and before.tag in _BREAKS):
            parts.append(" ")
        if text and (parent := inner.parent) and parent.tag not in _CODE:
            parts.append(text)
    return "".join(parts)
