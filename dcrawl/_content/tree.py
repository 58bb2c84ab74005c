"""Builds one tree from a page's pieces, and reads it in ways that stay fast on deep nesting."""

from collections.abc import Iterable, Iterator

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode


def names(spaced: str) -> frozenset[str]:
    return frozenset(spaced.split())


MAX_TAGS = 400_000  # start and end tags, past the first piece
_MAX_GRAFTED = 64_000_000  # characters

# Elements that may continue from one piece into the next. Formatting elements may not, since
# copying them into each paragraph is the cost that splitting the page avoids.
_REOPENED = names(
    "article aside blockquote dd div dl dt footer form header li main nav ol p pre"
    " section span table tbody td tfoot th thead tr ul"
)
_MAX_REOPENED = 64
_END_MARK = b"<!---->"  # a comment goes into whichever element is open, even in a table

_BREAKS = names("br dd div dt h1 h2 h3 h4 h5 h6 li option p pre section td th")
_CODE = {"script", "style"}


def parse(pieces: list[bytes]) -> tuple[LexborHTMLParser, bool]:
    """Parse each piece, and attach its nodes where the previous piece ended.

    Return the tree, and whether all pieces fitted within the limits.
    """
    tree = _parse(b"".join(pieces[:1]) + _END_MARK)
    tags = characters = 0
    for piece in pieces[1:]:
        if tree.body is None or tags > MAX_TAGS or characters > _MAX_GRAFTED:
            return tree, False
        # The parser repeats tags that were left open, so a piece's own size says little.
        grafted = _graft(piece, tree.body)
        tags, characters = tags + grafted.count("<"), characters + len(grafted)
    return tree, True


def _parse(markup: bytes) -> LexborHTMLParser:
    return LexborHTMLParser(markup, options=LexborDocumentOptions.WO_EVENTS)


def _graft(piece: bytes, body: LexborNode) -> str:
    """Parse `piece` into the elements still open in `body`, and return the markup added."""
    left_open = [body, *_open_elements(body)]
    start_tags = "".join(f"<{node.tag} data-reopened>" for node in left_open)
    tree = _parse(start_tags.encode() + piece + _END_MARK)
    markup, reopened = tree.html or "", tree.css("[data-reopened]")
    for original, stand_in in reversed(list(zip(left_open, reopened, strict=False))):
        for child in stand_in.iter(include_text=True):
            original.insert_child(child)
        stand_in.decompose(recursive=False)
    return markup


def _open_elements(body: LexborNode) -> list[LexborNode]:
    found = []
    node = body.last_child
    while node and node.is_element_node:
        if node.tag in _REOPENED:
            found.append(node)
        node = node.last_child
    return found[:_MAX_REOPENED]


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
