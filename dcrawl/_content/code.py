"""Extracts the code and language of a code block from the markup of syntax highlighters."""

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
_LINES = {"div", "li", "p", "tr"}
_MAX_WRAPPERS = 7  # how many ancestors of a `pre` may name its language


def code_of(pre: LexborNode) -> str:
    remove(pre.css("button"))
    remove(node for node in pre.css(LINE_NUMBERS) if _is_numeral(node.first_child))
    if pre.css_first("br, div, li, p, tr, code + code") is None:
        code = pre.text()
    else:
        code = "".join(map(_part_of_code, pre.traverse(include_text=True)))
    return code.lstrip("\n").rstrip()


def _is_numeral(node: LexborNode | None) -> bool:
    return node is not None and (node.text_content or "").strip().isdecimal()


def _may_be_line(node: LexborNode) -> bool:
    """Whether the element may be one line of code. A `code` is, only if it names a language."""
    return node.tag in _LINES or (node.tag == "code" and _language_named_by(node) is not None)


def _part_of_code(node: LexborNode) -> str:
    if node.tag == "br":
        return "\n"
    # Some highlighters make an element of each line, with or without a line end of its own.
    if _may_be_line(node) and (last := node.prev) and last.tag == node.tag:
        while last.last_child:
            last = last.last_child
        return "" if last.tag == "br" or (last.text_content or "").endswith("\n") else "\n"
    return node.text_content or ""


class Languages:
    """Finds the language of each code block. A wrapper that many share is read only once."""

    def __init__(self) -> None:
        self._named_by: dict[int, str | None] = {}

    def of(self, pre: LexborNode) -> str | None:
        nodes = [pre.css_first("code") or pre, pre]
        while len(nodes) < 2 + _MAX_WRAPPERS and (parent := nodes[-1].parent) and _may_wrap(parent):
            nodes.append(parent)
        for node in nodes:
            if node.mem_id not in self._named_by:
                self._named_by[node.mem_id] = _language_named_by(node)
            if language := self._named_by[node.mem_id]:
                return None if language in _NO_LANGUAGE else language
        return None


def _may_wrap(node: LexborNode) -> bool:
    return node.tag in ("div", "figure", "code", "td", "tr", "tbody", "table")


def _language_named_by(node: LexborNode) -> str | None:
    attribute = node.attrs.sget
    declared = attribute("data-language") or attribute("data-lang")
    found = _LANGUAGE.search(f"lang-{declared} {attribute('class')}")
    return found[1].lower() if found else None
