"""Cuts markup into pieces that are each safe to parse. Nearly every real page is one piece.

Building a tree is quadratic in its depth, and each paragraph gets a copy of every `<b>` left open,
so 9 KB can take 200 MB. The estimates here err on the high side: a needless split loses no link.
"""

import re

MAX_TAGS = 1_000_000  # here and below, each attribute counts as one more
MAX_ATTRIBUTES = 500  # of one tag
MAX_PIECES = 256

_PIECE_DEPTH = 1000
_PIECE_TAGS = 50_000
_PIECE_COPIES = 16 * 1024 * 1024  # bytes for copies of formatting elements
_NODE_BYTES = 200
_RUN_BYTES = 32 * 1024

_FORMATTING = {*b"a b big code em font i nobr s small strike strong tt u".split()}
_VOID = {*b"area base br col embed frame hr img input link meta param source track wbr".split()}
_OPTIONAL_END = {*b"colgroup dd dt li option p tbody td tfoot th thead tr".split()}
_BLOCKS = _OPTIONAL_END | {*b"article blockquote div dl ol section select table ul".split()}
_SVG_LEAF = re.compile(rb"circle|ellipse|fe\w+|image|line|path|poly\w+|rect|stop|svg|title|use")
_TEXT_END = {
    name: re.compile(rb"</%b[\t\n\f\r />]|\Z" % name)
    for name in b"iframe noembed noframes script style textarea title xmp".split()
}

_SPACE = r"\t\n\f\r\ "
_VALUE = rf"""[{_SPACE}]*+ = [{_SPACE}]*+ (?: "[^"]*+"? | '[^']*+'? | [^{_SPACE}>]*+ )"""
_ATTRIBUTE = rf"(?> [{_SPACE}/]*+ [^{_SPACE}/>][^{_SPACE}/>=]*+ (?: {_VALUE} | ) )"
_ATTRIBUTES = re.compile(_ATTRIBUTE.encode(), re.VERBOSE)
_TOKEN = re.compile(
    rf"""<(?: (/?) ([a-z][^{_SPACE}/>]*+) ({_ATTRIBUTE}{{0,{MAX_ATTRIBUTES}}}+)
              ([{_SPACE}/]*+ (?:>|\Z))?
            | !-- (?: -?> | .*?--!?> | .* ) | [!?/][^>]*+ )""".encode(),
    re.VERBOSE | re.DOTALL,
)
_PLAIN = rf"""(?> [{_SPACE}]++ [-\w]++ (?: ="[^"]{{0,2000}}+" | ) ){{0,12}}+ [{_SPACE}]*+ /?>"""


def _balanced(depth: int) -> str:
    """A pattern for an element of plain tags that are all closed in order, up to so deep."""
    name = f"(?P<name{depth}>a|b|code|d[dlt]|div|em|h[1-6]|i|li|p|pre|span|strong|t[dhr]|ul)"
    inside = f"(?: {_balanced(depth - 1)} [^<]*+ ){{0,50}}+" if depth > 1 else ""
    return f"(?> <{name} {_PLAIN} (?<!/>) [^<]*+ {inside} </(?P=name{depth})> )"


# A run of them leaves the stack as it was, and so need not be followed tag by tag.
_BALANCED_RUN = re.compile(f"(?: [^<]*+ {_balanced(6)} ){{1,50}}+".encode(), re.VERBOSE)

# Of each open element: its name, the bytes to copy for it and those around it, and if it is in SVG.
_Stack = list[tuple[bytes, int, bool]]
_ROOT = (b"", 0, False)
_LEAF = b"/"  # the likes of `<path/>`, which outside SVG stays open until its parent ends


def split(markup: bytes) -> tuple[list[bytes], str | None]:
    """The pieces, and the reason if they stop short of the end."""
    if _is_safe(markup):
        return [markup], None
    lowered = markup.lower()
    pieces: list[bytes] = []
    stack = [_ROOT]
    start = position = tags = tags_before = copies = 0
    while token := _TOKEN.search(lowered, position):
        slash, name, attributes, closing = token.groups()
        here, position = token.span()
        count = 1 + len(_ATTRIBUTES.findall(attributes)) if attributes else 1
        tags += count
        if tags > MAX_TAGS or (name and closing is None):
            reason = "too_many_tags" if tags > MAX_TAGS else "too_many_attributes"
            return [*pieces, markup[start:here]], reason

        copies += stack[-1][1]
        if len(stack) > _PIECE_DEPTH or tags - tags_before > _PIECE_TAGS or copies > _PIECE_COPIES:
            pieces.append(markup[start:here])
            if len(pieces) == MAX_PIECES:
                return pieces, "deep_nesting"
            stack, start, tags_before, copies = [_ROOT], here, tags, 0

        if slash:
            tags += _close(stack, name)
        elif name:
            _open(stack, name, closing, position - here + count * _NODE_BYTES)
            if name in _TEXT_END and not stack[-1][2]:
                position = next(_TEXT_END[name].finditer(lowered, position)).start()

        is_unformatted = not stack[-1][1]
        if is_unformatted and (
            run := _BALANCED_RUN.match(lowered, position, position + _RUN_BYTES)
        ):
            tags += run[0].count(b"<") + run[0].count(b"=")
            position = run.end()
    return [*pieces, markup[start:]], None


def _is_safe(markup: bytes) -> bool:
    """Too small to do harm, however its tags nest."""
    return len(markup) <= 32 * 1024 and len(markup) * markup.count(b"<") <= 4 * 1024 * 1024


def _open(stack: _Stack, name: bytes, closing: bytes, size: int) -> None:
    parent, weight, in_svg = stack[-1]
    if name in _FORMATTING:
        weight += size
    elif not in_svg and (name in _VOID or (name == parent and name in _OPTIONAL_END)):
        return
    elif closing.endswith(b"/>") and _SVG_LEAF.fullmatch(name):
        name = _LEAF
    stack.append((name, weight, in_svg or name in (b"svg", b"math")))


def _close(stack: _Stack, name: bytes) -> int:
    """An end tag out of place closes nothing. Returns how many elements it passed in vain."""
    top = len(stack) - 1
    while (inner := stack[top][0]) != name:
        if inner != _LEAF and not (inner in _OPTIONAL_END and name in _BLOCKS):
            return len(stack) - 1 - top
        top -= 1
    del stack[top:]
    return 0
