"""Code blocks, as the many highlighters write them."""

import re

from selectolax.lexbor import LexborNode

from dcrawl._content.tree import remove

LINE_NUMBERS = ".linenos, .lineno, .line-number, .lnt, .ln, .gutter, .rouge-gutter"

_LANGUAGE = re.compile(
    r"(?<!\S)(?:lang(?:uage)?-|highlight-(?:source-)?|sourceCode |brush: ?)"
    r"([\w+#-]{1,30})(?![^\s;])",
    re.ASCII,
)
_NO_LANGUAGE = {"default", "none", "text", "plain", "plaintext", "undefined"}
_WRAPPERS = 3  # around a `pre`, that may name its language


def code_of(pre: LexborNode) -> str:
    remove(pre.css("button"))
    remove(node for node in pre.css(LINE_NUMBERS) if _is_numeral(node.first_child))
    if pre.css_first("br, div") is None:
        code = pre.text()
    else:
        code = "".join(map(_part_of_code, pre.traverse(include_text=True)))
    return code.lstrip("\n").rstrip()


def _is_numeral(node: LexborNode | None) -> bool:
    return node is not None and (node.text_content or "").strip().isdecimal()


def _part_of_code(node: LexborNode) -> str:
    if node.tag == "br":
        return "\n"
    # Some highlighters make a `div` of each line, with or without a line end of its own.
    if node.tag == "div" and (last := node.prev) and last.tag == "div":
        while last.last_child:
            last = last.last_child
        return "" if last.tag == "br" or (last.text_content or "").endswith("\n") else "\n"
    return node.text_content or ""


def language_of(pre: LexborNode) -> str | None:
    nodes = [pre.css_first("code") or pre, pre]
    while len(nodes) < 2 + _WRAPPERS and (parent := nodes[-1].parent):
        nodes.append(parent)
    for node in nodes:
        attribute = node.attrs.sget if node.is_element_node else lambda name: ""
        declared = attribute("data-language") or attribute("data-lang")
        if found := _LANGUAGE.search(f"lang-{declared[:40]} {attribute('class')[:500]}"):
            return None if found[1].lower() in _NO_LANGUAGE else found[1].lower()
    return None
