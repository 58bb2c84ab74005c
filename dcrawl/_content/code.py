"""Extracts the code and language of a code block from the markup of syntax highlighters."""

import re
from collections.abc import Iterator
from itertools import islice

from selectolax.lexbor import LexborNode

from dcrawl._content.tree import remove

_TOOLS = "button, clipboard-copy, .copy-button, .copy-btn, .line-numbers-rows, .shcb-language"
_LINE_NUMBERS = (
    ".linenos, .lineno, .line-number, .linenumber, .line-num, .line-no, .lnt, .ln,"
    " .gutter, .rouge-gutter, [style*=user-select], .select-none"
)
_LANGUAGE = re.compile(
    r"(?<!\S)(?:lang(?:uage)?-|highlight-(?:source-)?|sourceCode |brush: ?|src src-"
    r"|(?:blob-code-content|blob-wrapper data) type-)([\w+#-]{1,30})(?![^\s;])",
    re.ASCII,
)
# These highlighters give the language as the only other class.
_BESIDE_HIGHLIGHTER = re.compile(
    r"(?:hljs|syntaxhighlighter) +([a-z+#]{1,12}) *|([a-z+#]{1,12}) hljs"
)
_DECLARING = ("data-language", "data-lang", "data-code-language", "data-tagsearch-lang")
_NO_LANGUAGE = {"default", "none", "text", "plain", "plaintext", "undefined"}
_LINES = {"div", "li", "p", "tr"}
_LINE_CLASS = re.compile(
    r"(?<![^\s_-])line(?!\S)|codeline(?![a-z])|(?<!\S)block(?!\S)", re.IGNORECASE
)
_MAY_PART_LINES = (
    "br, div, li, p, tr, sup, code + code, [class*=line i], [data-line], .block, [style*=display]"
)
_IS_BLOCK = re.compile(r"display: ?(?:block|flex|table-row)").search
_MAX_WRAPPERS = 7  # how many ancestors of a `pre` may name its language


def code_of(pre: LexborNode) -> str:
    remove(pre.css(_TOOLS))
    remove(list(filter(_is_numeral, pre.css(_LINE_NUMBERS))))
    remove([number for line in pre.css("span + div") if _is_numeral(number := line.prev or line)])
    code = "".join(_parts_of_code(pre)) if pre.css_first(_MAY_PART_LINES) else pre.text()
    return code.replace("\xa0", " ").lstrip("\n").rstrip()


def _is_numeral(node: LexborNode) -> bool:
    """Whether the element holds one line's number, directly or in a wrapper, and nothing else."""
    for _ in range(3):
        inner = node.first_child
        if inner is None or inner.next is not None:
            break
        if (text := inner.text_content) is not None:
            return text.strip().isdecimal()
        node = inner
    return False


def _parts_of_code(pre: LexborNode) -> Iterator[str]:
    """Yield the text. Some highlighters make an element of each line, and give it no line end."""
    is_ended = False  # whether the latest line has a line end of its own
    for node in islice(pre.traverse(include_text=True), 1, None):
        text = "\n" if node.tag == "br" else node.text_content
        if _begins_line(node) and not (text or "").startswith("\n"):
            if not is_ended:
                yield "\n"
            is_ended = False
        if text:
            is_ended = text.endswith("\n")
            yield text
        elif node.tag == "sup":
            yield "^"


def _begins_line(node: LexborNode) -> bool:
    last = node.prev
    if last is None or not last.is_element_node:
        return False
    # Gatsby makes an element of only the lines that it highlights.
    if last.tag != node.tag:
        return "-code-line" in last.attrs.sget("class") and _is_line(last)
    return _is_line(last) and (_is_line(node) or "-code-line" in last.attrs.sget("class"))


def _is_line(node: LexborNode) -> bool:
    if node.tag in _LINES:
        return "gutter" not in node.attrs.sget("class")
    attributes = node.attributes
    if _LINE_CLASS.search(attributes.get("class") or "") or "data-line" in attributes:
        return True
    if _IS_BLOCK(attributes.get("style") or ""):
        return True
    return node.tag == "code" and language_named_by(node) is not None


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
                self._named_by[node.mem_id] = language_named_by(node)
            if language := self._named_by[node.mem_id]:
                return None if language in _NO_LANGUAGE else language
        return None


def _may_wrap(node: LexborNode) -> bool:
    return node.tag in ("div", "figure", "pre", "code", "td", "tr", "tbody", "table")


def language_named_by(node: LexborNode) -> str | None:
    attribute = node.attributes.get
    declared = next(filter(None, map(attribute, _DECLARING)), "")
    if node.tag == "pre" and len(written := attribute("lang") or "") > 2 and "-" not in written:
        declared = declared or written  # a human language has two letters
    classes = attribute("class") or ""
    if found := _LANGUAGE.search(f"lang-{declared} {classes}"):
        return found[1].lower()
    if node.tag == "figure" and classes.startswith("highlight "):  # Hexo
        classes = classes.replace("highlight", "hljs")
    found = _BESIDE_HIGHLIGHTER.fullmatch(classes)
    return found and (found[1] or found[2])
