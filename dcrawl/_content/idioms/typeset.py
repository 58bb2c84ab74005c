"""Reads TeX back from what MathJax and KaTeX draw, for pages that hold no other copy."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborNode

from dcrawl._content.idioms.mathml import MAX_DEPTH, TOKENS, layout_as_tex, token_as_tex
from dcrawl._content.idioms.nodes import children
from dcrawl._content.tree import names

_ELEMENTS = TOKENS | names(
    "math mfrac mover mroot mrow msqrt mstyle msub msubsup msup mtable mtd mtr munder munderover"
    " texatom"
)
_STACKED = ("accent", "mfrac", "msupsub", "op-limits", "sqrt")  # KaTeX's classes
_GLYPH = re.compile(r"(?:mjx-c)?(1?[\dA-F]{2,4})(?!\S)")
# Where MathJax draws an element's parts in another order than MathML's.
_ORDER_IN_SVG = {"msubsup": (0, 2, 1)}
_ORDER_IN_HTML = {"msubsup": (0, 2, 1), "mover": (1, 0), "mroot": (1, 0), "munderover": (1, 2, 0)}


def mathjax_as_tex(container: LexborNode) -> str:
    if root := container.css_first("mjx-math[data-latex], [data-mml-node=math][data-latex]"):
        return root.attrs.sget("data-latex")
    return "".join(_mathjax_parts(container, 0))


def _mathjax_parts(node: LexborNode, depth: int) -> Iterator[str]:
    """Yield the TeX of the nearest elements inside `node` that stand for elements of MathML."""
    if depth == MAX_DEPTH:
        yield token_as_tex("mi", _glyphs(node))
        return
    for child in children(node):
        tag = child.tag or ""
        name = (child.attrs.sget("data-mml-node") or tag.removeprefix("mjx-")).lower()
        if name in TOKENS:
            if (text := _glyphs(child)) != "√":
                yield token_as_tex(name, text)
        elif name not in _ELEMENTS or (name == "munder" and node.tag == "mjx-box" and _both(node)):
            yield from _mathjax_parts(child, depth + 1)
        else:
            parts = list(_mathjax_parts(child, depth + 1))
            order = (_ORDER_IN_SVG if tag == "g" else _ORDER_IN_HTML).get(name, ())
            if len(order) == len(parts):
                parts = [parts[index] for index in order]
            yield layout_as_tex(name, parts)


def _both(box: LexborNode) -> bool:
    """Whether the box belongs to an operator with limits both below and above it."""
    return box.parent is not None and box.parent.tag == "mjx-munderover"


def _glyphs(node: LexborNode) -> str:
    return "".join(map(_glyph, node.traverse(include_text=True)))


def _glyph(node: LexborNode) -> str:
    if not node.is_element_node:
        return node.text_content or ""
    is_drawn = node.tag == "mjx-c" and node.first_child is None
    found = _GLYPH.match(node.attrs.sget("class" if is_drawn else "data-c"))
    return chr(int(found[1], 16)).encode(errors="ignore").decode() if found else ""


def katex_as_tex(node: LexborNode, depth: int = 0) -> str:
    if depth == MAX_DEPTH or not (inside := children(node)):
        return token_as_tex("mi", node.text())
    classes = node.attrs.sget("class").split()
    kind = next((name for name in _STACKED if name in classes), "")
    stack = node.css_first(".vlist-t > .vlist-r > .vlist") if kind else None
    if stack is None:
        parts = (
            child.text_content or "" if child.is_text_node else katex_as_tex(child, depth + 1)
            for child in node.iter(include_text=True)
            if not child.is_comment_node
        )
        return "".join(parts).replace("\u200b", "")
    # A stack lists its rows from the lowest up, and is marked if it reaches below the line.
    rows = [row for child in children(stack) if (row := katex_as_tex(child, depth + 1).strip())]
    is_lowered = "vlist-t2" in inside[0].attrs.sget("class")
    if kind == "mfrac":
        return layout_as_tex("mfrac", rows[::-1])
    if kind == "accent":
        return layout_as_tex("mover", rows)
    if kind == "sqrt":
        if "root" not in inside[0].attrs.sget("class"):
            return layout_as_tex("msqrt", rows)
        base = inside[-1].css_first(".vlist") if len(inside) > 1 else None
        return layout_as_tex("mroot", [katex_as_tex(base, depth + 1) if base else "", *rows])
    base_row = rows.pop(1 if is_lowered else 0) if kind == "op-limits" and len(rows) > 1 else ""
    signs = "_^" if is_lowered else "^"
    return base_row + "".join(f"{sign}{{{row}}}" for sign, row in zip(signs, rows, strict=False))
