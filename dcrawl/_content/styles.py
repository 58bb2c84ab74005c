"""Gives a tag to what only a style draws: struck-out or raised text, checkboxes and tables."""

import re

from selectolax.lexbor import LexborNode

from dcrawl._content.idioms.nodes import element
from dcrawl._content.tables import rewrite_as_table
from dcrawl._content.tree import outermost, remove

_TABLES = "div:is([role=table], [role=grid])"
_STYLED = (
    "[style]:is([style*=line-through], span[style*='align: su'], span[style*='align:su']),"
    " span:is(.line-through, [class*=strike], [aria-checked], .sup, .superscript, .subscript),"
    f" div.checkbox:empty, {_TABLES}"
)
_STRUCK = re.compile(r"(?<!\S)(?:line-through|(?:text-)?strike(?:-?through|-?out)?)(?!\S)")
_SHIFTED = re.compile(r"vertical-align: ?(su[bp])|(?<!\S)(sup(?=(?:erscript)? )|sub(?=script ))")
_DRAWN_BOXES = {"checkbox-on", "checkbox-off"}


def rewrite_styles(root: LexborNode) -> None:
    styled = root.css(_STYLED)
    for node in outermost([node for node in styled if _tag_for(node)]):
        if _tag_for(node) == "input":
            node.replace_with(_checkbox(node))
            continue
        content = list(node.iter(include_text=True))
        node.insert_child(element(node, _tag_for(node), content))
        remove(content)
    if any(node.attrs.sget("role") for node in styled):  # they may have been copied since
        for drawn in outermost(root.css(_TABLES)):
            rewrite_as_table(drawn)


def _checkbox(drawn: LexborNode) -> LexborNode:
    box = element(drawn, "input", [])
    box.attrs["type"] = "checkbox"
    if drawn.attrs.sget("aria-checked") == "true" or "checkbox-on" in drawn.attrs.sget("class"):
        box.attrs["checked"] = ""
    return box


def _tag_for(node: LexborNode) -> str:
    style, classes = node.attrs.sget("style"), node.attrs.sget("class")
    if node.tag == "body":
        return ""
    is_box = "aria-checked" in node.attrs or not _DRAWN_BOXES.isdisjoint(classes.split())
    if is_box and node.first_child is None:
        return "input"
    if "line-through" in style or _STRUCK.search(classes):
        return "del"
    shifted = _SHIFTED.search(f"{style} {classes} ")
    return shifted[1] or shifted[2] if shifted else ""
