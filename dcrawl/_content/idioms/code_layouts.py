"""Rewrites code that is laid out as a table or shown in an editor as `pre`, and finds titles."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborNode

from dcrawl._content.code import code_of, language_named_by
from dcrawl._content.idioms.nodes import (
    ancestors,
    children,
    element,
    elements_from,
    name_of,
    next_element,
    previous_element,
    replace,
    small_text,
)
from dcrawl._content.tables import holds_table
from dcrawl._content.tree import outermost, remove

EDITORS = (
    "div:is(.cm-content, .CodeMirror, .view-lines, [style*=white-space], .line:first-child),"
    " code:is([style], :has(> .line, > .code-line))"
)
_EDITOR_LINES = ".cm-line, .CodeMirror-line, .CodeMirror-code > pre, .view-line"
_NAMES_EDITOR = re.compile(r"cm-content|codemirror|view-lines")
_KEEPS_SPACES = re.compile(r"white-space: ?pre(?!-line)")
_MONOSPACE = re.compile(r"mono|consolas|courier|menlo|(?<![a-z])code|highlight")
_WRAPS_CODE = re.compile(r"code|highlight|language-|^fragment ")
_NAMES_CODE = re.compile(r"(?<!\S)(?:code(?:-block|-table)?|highlight|source)\s")
_GUTTER = re.compile(
    r"(?<!no-)gutter\s|line-?n[ou]|lines?-num|blob-num|-ln-n|lntd|-nums|(?<!\S)(?:ln|gl)\s"
)
_CODE_CELL = re.compile(r"blob-code|(?:lines?|ln)[-_](?:code|content)|code-line")
_TITLE = re.compile(r"title|caption|filename|file-name|header")
_TOOL = re.compile(r"copy|clipboard|toolbar|line-?numbers|(?<!\S)(?:lang|sr-only)\s")
_MAX_WRAPPERS = 3


def rewrite_code(
    editors: list[LexborNode], tables: list[LexborNode], pres: list[LexborNode]
) -> Iterator[tuple[LexborNode, LexborNode]]:
    """Make a `pre` of each code block, remove its tools, and yield each title with its block."""
    editors = outermost(list(filter(None, map(_editor_at, editors))))
    made = [*map(_rewrite_editor, editors), *map(_rewrite_table, tables)]
    for pre in filter(None, (*pres, *made)):
        if title := _tidy_around(pre) or _declared_title(pre):
            yield title, pre


def _rewrite_editor(editor: LexborNode) -> LexborNode | None:
    if lines := outermost(editor.css(_EDITOR_LINES)):
        return _replace_with_code(editor, "\n".join(map(_line, lines)))
    if not editor.css_first("pre") and "\n" in (code := code_of(editor)):
        return _replace_with_code(editor, code)
    return None


def _editor_at(node: LexborNode) -> LexborNode | None:
    """Return the element that shows code without a `pre`, given itself or its first line."""
    style, name = node.attrs.sget("style").lower(), name_of(node)
    around = list(ancestors(node, _MAX_WRAPPERS))
    if any(above.tag == "pre" for above in around):
        return None
    if "line" in name.split():
        return around[0] if any(_WRAPS_CODE.search(name_of(up)) for up in around[:2]) else None
    if node.tag == "code":
        return node if not style or "block" in style or _KEEPS_SPACES.search(style) else None
    is_styled = _KEEPS_SPACES.search(style) and _MONOSPACE.search(f"{name} {style}")
    return node if is_styled or _NAMES_EDITOR.search(name) else None


def _rewrite_table(table: LexborNode) -> LexborNode | None:
    if holds_table(table) or not _begins_code(table):
        return None
    rows = [cells for row in table.css("tr") if (cells := children(row))]
    title = rows.pop(0)[0] if rows and [cell.tag for cell in rows[0]] == ["th"] else None
    if not rows or not all(map(_is_line_of_code, rows)):
        return None
    if title:
        table.insert_before(element(table, "figcaption", [title.text()]))
    return _replace_with_code(table, "\n".join(_marker(row[-1]) + _line(row[-1]) for row in rows))


def _is_line_of_code(cells: list[LexborNode]) -> bool:
    return all(cell.tag == "td" for cell in cells) and all(map(_is_numbers, cells[:-1]))


def _begins_code(table: LexborNode) -> bool:
    """Whether a table's first cell holds a line of code, or the numbers of the code beside it."""
    cell = table.css_first("td")
    if cell is None:
        return False
    name = name_of(cell)
    if _GUTTER.search(name) or _CODE_CELL.search(name) or "data-line-number" in cell.attrs:
        return True
    code = next_element(cell)
    if code is None or not _is_numbers(cell):
        return False
    style = code.attrs.sget("style")
    is_code = _CODE_CELL.search(name_of(code)) or _KEEPS_SPACES.search(style)
    is_named = _NAMES_CODE.search(name_of(table)) and code.css_first("code")
    return bool(is_code or is_named or code.css_first("pre"))


def _is_numbers(cell: LexborNode) -> bool:
    return "".join(["0", *cell.text().split()]).isdecimal()


def _marker(cell: LexborNode) -> str:
    """Return the sign that a style sheet draws before a line of a diff."""
    marked = cell.css_first("[data-code-marker]")
    return marked.attrs.sget("data-code-marker")[:1] if marked else ""


def _line(node: LexborNode) -> str:
    inner = node.css_first("pre, .blob-code-inner") or node
    return code_of(inner).replace("\u200b", "")


def _replace_with_code(node: LexborNode, code: str) -> LexborNode:
    pre = element(node, "pre", [code])
    naming = (node.css_first("td:last-child code"), node.css_first("td:last-child pre"), node)
    if language := next(filter(None, map(language_named_by, filter(None, naming))), None):
        pre.attrs["data-language"] = language
    return replace(node, pre)


def _tidy_around(pre: LexborNode) -> LexborNode | None:
    """Remove the tools beside a code block and its wrappers, and return its title."""
    inner = next(elements_from(pre.first_child), pre)
    for node in (pre, *ancestors(pre, _MAX_WRAPPERS)):
        if node.tag not in ("div", "figure", "pre"):
            break
        if node.parent and _WRAPS_CODE.search(name_of(node.parent)):
            beside = (previous_element(node), next_element(node))
            remove(filter(_is_tool, filter(None, beside)))
        if before := previous_element(node):
            if not _is_title(before):
                break
            remove(before.css(".sr-only, button"))
            if (small_text(before) or "").lower() != language_named_by(inner):
                return before
            remove([before])
            break
    return None


def _declared_title(pre: LexborNode) -> LexborNode | None:
    """Write out the file name that only a style sheet shows, and return it."""
    name = pre.attrs.sget("data-filename") or pre.attrs.sget("data-title")
    if not name or pre.parent is None:
        return None
    pre.insert_before(element(pre, "figcaption", [name]))
    return pre.prev


def _is_tool(node: LexborNode) -> bool:
    if node.tag == "p" or not _TOOL.search(name_of(node)):
        return False
    text = small_text(node)
    return text is not None and len(text) < 30 and not node.css_first("pre, code")


def _is_title(node: LexborNode) -> bool:
    is_named = node.tag == "figcaption" or _TITLE.search(name_of(node))
    return bool(is_named and small_text(node))
