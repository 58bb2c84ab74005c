"""Gives a tag to text that only its style strikes out, raises or lowers."""

import re

from selectolax.lexbor import LexborNode

from dcrawl._content.idioms.nodes import element
from dcrawl._content.tree import outermost, remove

_STYLED = (
    "[style]:is([style*=line-through], span[style*='align: su'], span[style*='align:su']),"
    " span:is(.line-through, [class*=strike])"
)
_STRUCK = re.compile(r"(?<!\S)(?:line-through|(?:text-)?strike(?:-?through|-?out)?)(?!\S)")
_SHIFTED = re.compile(r"vertical-align: ?(su[bp])")


def rewrite_styles(root: LexborNode) -> None:
    for node in outermost([node for node in root.css(_STYLED) if _tag_for(node)]):
        content = list(node.iter(include_text=True))
        node.insert_child(element(node, _tag_for(node), content))
        remove(content)


def _tag_for(node: LexborNode) -> str:
    style = node.attrs.sget("style")
    if node.tag == "body":
        return ""
    if "line-through" in style or _STRUCK.search(node.attrs.sget("class")):
        return "del"
    return shifted[1] if (shifted := _SHIFTED.search(style)) else ""
