"""Rewrites each formula as one `math` element that holds its TeX, in place of all its copies."""

import re
from collections.abc import Iterator
from functools import partial

from selectolax.lexbor import LexborNode

from dcrawl._content.idioms.mathml import mathml_as_tex
from dcrawl._content.idioms.nodes import ancestors, element, previous_element, replace
from dcrawl._content.idioms.typeset import katex_as_tex, mathjax_as_tex
from dcrawl._content.tex import undelimited
from dcrawl._content.tree import outermost, shared_attribute
from dcrawl._web.html import TEX_TYPE, tree_of

_NAMED = "span:is(.katex, .katex-eq, .math)"
FORMULAS = rf"math, mml\:math, mjx-container, {_NAMED}, script[type^='{TEX_TYPE}']"
_ANNOTATION = "annotation[encoding*=tex i]:not([encoding^=text i])"
_WRAPPER = re.compile(
    r"(?<!\S)(?:katex-display|mwe-math-element|MathJax(?:_\w+)?|MJXc-display)(?!\S)"
)
_WORDS = re.compile(r"\s*+[a-zA-Z]{3}[\w\s&,.]*+")
_CDATA = re.compile(r"%?\s?<!\[CDATA\[|%?\s?\]\]>")
_MAX_WRAPPERS = 4
_MAX_COPIES = 3


def rewrite_formulas(nodes: list[LexborNode]) -> None:
    for node in outermost(list(filter(_is_formula, nodes))):
        if not (tex := _tex_of(node)):
            continue
        wrappers = [node, *filter(_is_wrapper, ancestors(node, _MAX_WRAPPERS))]
        formula = element(node, "math", [tex])
        formula.attrs["alttext"] = tex
        if any(map(_is_display, [*wrappers, node.css_first("math") or node])):
            formula.attrs["display"] = "block"
        if node.tag == "script":
            for copy in list(_copies_before(node)):
                copy.decompose(recursive=False)
        placed = replace(wrappers[-1], formula)
        if _is_wrapper(wrappers[-1]):
            placed.attrs["class"] = "MathJax"  # a script that follows holds the same formula


def _is_formula(node: LexborNode) -> bool:
    """Whether the node is a formula. A `span` that is named as one must hold only TeX."""
    if node.tag != "span" or "katex" in node.attrs.sget("class").split():
        return True
    is_in_code = any(above.tag in ("code", "pre") for above in ancestors(node, 2))
    return _is_only_text(node) and not is_in_code and not _WORDS.fullmatch(node.text())


def _is_only_text(node: LexborNode) -> bool:
    first = node.first_child
    return first is not None and first.is_text_node and first.next is None


def _tex_of(node: LexborNode) -> str:
    if node.tag == "script" and "mml" in node.attrs.sget("type"):
        node = tree_of(node.text().encode()).css_first("math") or node
    if node.tag in ("script", "span") and _is_only_text(node):
        return undelimited(_CDATA.sub("", node.text()))
    if math := node.css_first(r"math, mml\:math"):
        annotation = math.css_first(_ANNOTATION)
        written = annotation.text().strip() if annotation else math.attrs.sget("alttext")
        return written or mathml_as_tex(math)
    return mathjax_as_tex(node) if node.tag == "mjx-container" else katex_as_tex(node)


def _is_wrapper(node: LexborNode) -> bool:
    return _WRAPPER.search(shared_attribute(node, "class")) is not None


def _is_display(node: LexborNode) -> bool:
    attribute = partial(shared_attribute, node)
    if attribute("display") in ("block", "true") or "mode=display" in attribute("type"):
        return True
    if node.tag == "span" and _is_only_text(node) and node.text().lstrip()[:2] in ("$$", "\\["):
        return True
    return "display" in attribute("class").lower()


def _copies_before(script: LexborNode) -> Iterator[LexborNode]:
    """Yield the preview and the drawing that MathJax 2 puts before a formula's script."""
    node = script
    for _ in range(_MAX_COPIES):
        before = previous_element(node)
        if before is None or not (_is_wrapper(before) or before.tag == "noscript"):
            return
        yield (node := before)
