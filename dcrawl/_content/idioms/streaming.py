"""Puts in place the hidden parts that React streams at the end of a page, as its script would."""

from selectolax.lexbor import LexborHTMLParser, LexborNode

from dcrawl._content.tree import holders, remove

_MAX_SEGMENTS = 200  # each move costs the depth of the tree
_MAX_IN_FALLBACK = 50  # nodes


def place_streamed_parts(tree: LexborHTMLParser) -> None:
    places = {node.id: node for node in tree.tags("template") if node.id}
    for segment in tree.css("div[hidden][id^='S:']")[:_MAX_SEGMENTS] if places else ():
        number = (segment.id or "").removeprefix("S:")
        place = places.get(f"B:{number}") or places.get(f"P:{number}")
        if place is None or segment.mem_id in holders([place]):
            continue
        if f"B:{number}" in places:
            remove(_fallback_after(place))
        del segment.attrs["hidden"]
        place.insert_before(segment, move=True)
        segment.unwrap()


def _fallback_after(place: LexborNode) -> list[LexborNode]:
    """Return what is shown while the part loads, which ends at a comment."""
    nodes: list[LexborNode] = []
    node = place.next
    while node is not None and len(nodes) < _MAX_IN_FALLBACK:
        if node.is_comment_node and node.html == "<!--/$-->":
            return nodes
        nodes.append(node)
        node = node.next
    return []
