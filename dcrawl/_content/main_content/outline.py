"""Outlines a page as a tree of parts, whose leaves are passages of text.

A passage is a run of paragraphs, headings, lists, tables and code blocks that share a parent. It is
kept or dropped whole, so no list loses an item and no run of paragraphs its middle.
"""

from collections import defaultdict

from msgspec import Struct
from selectolax.lexbor import LexborNode

from dcrawl._content.blocks import HEADINGS
from dcrawl._content.main_content.names import name_of, suggests_boilerplate
from dcrawl._content.tree import names, size_of

_MAX_DEPTH = 64  # what lies deeper is read as one passage
_LONGEST_PHRASE = 600  # a longer `span` or `font` may well be wrapped around blocks
_OPENING = 80  # characters
_KIND = 20  # characters
_SMALL = 250  # an element up to this size is not divided

_STRUCTURES = names("dl ol table ul")
_BLOCKS = HEADINGS | _STRUCTURES | names("blockquote details figure p pre summary")
_WRAPPERS = names("b big em font i label nobr span strong")
_PHRASES = names(
    "a abbr acronym bdi br button cite code del dfn hr img input ins kbd mark math picture q ruby s"
    " samp small strike sub sup time tt u var wbr"
)
_ALWAYS_FLOW = _BLOCKS - {"table"} | _PHRASES
_MAY_FLOW = _WRAPPERS | {"table"}
_MAY_STAND_APART = _STRUCTURES | {"p"}
_COUNTED = (
    "a[href], img, button, input:not([type=checkbox], [type=radio], [type=hidden]), pre, table, h1"
)


class Part(Struct, eq=False, gc=False):
    """A passage, or an element that holds several parts. See `size_of` for the unit of sizes."""

    nodes: list[LexborNode]  # to remove these is to remove the part
    names: list[str]  # of the elements that hold this part and no other, the outermost last
    parts: "list[Part]"
    opening: str = ""  # the start of a passage's text
    ends_in_stop: bool = False
    ends_in_heading: bool = False
    has_listing: bool = False  # a code block or a table
    is_main: bool = False  # it is the whole of what the page marks as its main content
    blocks: int = 0
    # Of an element, the rest are the sums for its parts.
    size: int = 0
    linked: int = 0  # the size of the text in links
    paragraphs: int = 0  # in `p`
    images: int = 0  # this and the rest count elements
    links: int = 0
    controls: int = 0
    titles: int = 0  # `h1`

    @property
    def prose(self) -> int:
        return self.size - self.linked

    @property
    def kind(self) -> str:
        """The tag and the start of the class, which the items of a series share."""
        tag, _, classes = self.names[-1].split(" ", 2) if self.names else ("", "", "")
        return tag + classes[:_KIND]

    def passages(self) -> "list[Part]":
        found, stack = [], [self]
        while stack:
            part = stack.pop()
            if part.parts:
                stack += part.parts[::-1]
            else:
                found.append(part)
        return found

    def merge_small_parts(self) -> None:
        """Make one passage of each small element, such as a card or a note, but for the title's."""
        for part in self.parts:
            if part.size > _SMALL or part.titles:
                part.merge_small_parts()
            elif part.parts:
                passages, part.parts = part.passages(), []
                part.opening = "".join([passage.opening for passage in passages])[:_OPENING]
                part.ends_in_stop = passages[-1].ends_in_stop
                part.ends_in_heading = passages[-1].ends_in_heading
                part.has_listing = any(passage.has_listing for passage in passages)
                part.blocks = sum(passage.blocks for passage in passages)

    def add_up(self) -> None:
        """Give the part, and each within it, the sums for its parts."""
        if not self.parts:
            return
        self.size = self.linked = self.paragraphs = 0
        self.links = self.images = self.controls = self.titles = 0
        for part in self.parts:
            if part.parts:
                part.add_up()
            self.size += part.size
            self.linked += part.linked
            self.paragraphs += part.paragraphs
            self.links += part.links
            self.images += part.images
            self.controls += part.controls
            self.titles += part.titles


class Outline:
    def __init__(self, root: LexborNode) -> None:
        self.root = root
        self.textless: list[LexborNode] = []  # elements that may still hold images
        self.page = self._read(root, root.tag or "", 0)  # None if there is no text
        self._owners: dict[int, Part | None] = {}
        if self.page:
            self.page.is_main = root.tag != "body"
            self._note_owner(self.page)
            self._count_elements()
            # Counting has noted each element that holds a link or an image.
            self.textless = [node for node in self.textless if node.mem_id in self._owners]
            self.page.add_up()

    def groups(self, labels: list[tuple[LexborNode, LexborNode]]) -> list[list[Part]]:
        """Return the passages of each set of sibling panels and their labels."""
        groups: dict[int, dict[Part, None]] = defaultdict(dict)
        if labels and self.page:
            self._owners.clear()  # parts may have been removed or merged
            self._note_owner(self.page)
        for label, panel in labels:
            for node in (label, panel):
                part = self._owner(node)
                if part and panel.parent and (not part.parts or node.text_lexbor().strip()):
                    groups[panel.parent.mem_id][part] = None
        return [[p for part in group for p in part.passages()] for group in groups.values()]

    def _read(self, element: LexborNode, own_tag: str, depth: int) -> Part | None:
        parts: list[Part] = []
        run: Part | None = None  # the last of the parts, while it can go on
        nodes: list[LexborNode] = []  # of that run, or those without text before the next one
        for node in element.iter(True, True):  # with text, but for white space
            tag = node.tag or ""
            if tag == "-text":
                text = node.text_content or ""
            elif tag == "-comment":
                continue
            elif node.first_child is None:
                text = ""
            elif (
                tag in _ALWAYS_FLOW or depth == _MAX_DEPTH or (tag in _MAY_FLOW and _is_flow(node))
            ):
                text = node.text_lexbor()
            elif inner := self._read(node, tag, depth + 1):
                parts.append(inner)
                if nodes:
                    run, nodes = None, []
                continue
            else:
                text = ""
                self.textless.append(node)
            if not (text := text.strip()):
                nodes.append(node)
            elif tag in _MAY_STAND_APART and (name := _own_name(node, tag)):
                parts.append(Part([node], [name], []))
                _extend(parts[-1], tag, text)
                run, nodes = None, []
            else:
                if run is None:
                    parts.append(run := Part(nodes, [], []))
                nodes.append(node)
                _extend(run, tag, text)
        if not parts:
            return None
        part = parts[0] if len(parts) == 1 else Part([], [], parts)
        part.nodes = [element]
        part.names.append(name_of(element, own_tag))
        return part

    def _note_owner(self, part: Part) -> None:
        for node in part.nodes:
            self._owners[node.mem_id] = part
        for inner in part.parts:
            self._note_owner(inner)

    def _owner(self, element: LexborNode) -> Part | None:
        """Return the smallest part that holds the element, or None if a counted link does."""
        owners = self._owners
        path: list[int] = []
        node: LexborNode | None = element
        while node is not None:
            if (address := node.mem_id) in owners:
                owner = owners[address]
                for address in path:
                    owners[address] = owner
                return owner
            path.append(address)
            node = node.parent
        return None

    def _count_elements(self) -> None:
        passage = None
        in_links: dict[Part, list[str]] = defaultdict(list)
        for node in self.root.css(_COUNTED):
            owner = self._owner(node)
            passage = owner or passage  # what lies in a link follows that link
            if passage is None or passage.parts:
                continue
            match node.tag:
                case "a":
                    if owner:
                        self._owners[node.mem_id] = None  # so no link within is read again
                        in_links[passage].append(node.text_lexbor())
                case "img":
                    passage.images += 1
                case "pre" | "table":
                    passage.has_listing = True
                case "h1":
                    passage.titles += 1
                case _:
                    passage.controls += 1
        for passage, texts in in_links.items():
            passage.links, passage.linked = len(texts), min(size_of("".join(texts)), passage.size)


def _is_flow(node: LexborNode) -> bool:
    """Whether it is a table or a phrase that belongs in a passage, and is not used for layout."""
    if node.tag == "table":
        layout = "table, h1, h2, h3, ul"
        return bool(node.css_first("th")) or not any(rows.css_first(layout) for rows in node.iter())
    return len(node.text_lexbor()) <= _LONGEST_PHRASE or node.css_first("div, p") is None


def _own_name(block: LexborNode, tag: str) -> str | None:
    """Return the name of a block that is a passage of its own, as its class sets it apart."""
    attributes = block.attributes
    if tag in _STRUCTURES:
        return name_of(block, tag) if attributes.get("id") or "class" in attributes else None
    if "class" in attributes and suggests_boilerplate(name := name_of(block, tag)):
        return name
    return None


def _extend(passage: Part, tag: str, text: str) -> None:
    size = size_of(text)
    if len(passage.opening) < _OPENING:
        passage.opening += f"{text[: _OPENING - len(passage.opening)]} "
    passage.size += size
    passage.ends_in_stop = text[-1] in ".!?:。！？।؟"  # noqa: RUF001
    passage.ends_in_heading = tag in HEADINGS
    if tag in _BLOCKS:
        passage.blocks += 1
        if tag == "p":
            passage.paragraphs += size
