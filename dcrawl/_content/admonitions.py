"""Recognises notes and warnings, and sorts them into the five kinds of GitHub's alerts."""

import re

from selectolax.lexbor import LexborNode

from dcrawl._content.blocks import HEADINGS, Block, Inline, plain
from dcrawl._content.tree import names

_KINDS = {
    **dict.fromkeys(names("note info information seealso notice primary secondary"), "Note"),
    **dict.fromkeys(names("tip hint success"), "Tip"),
    "important": "Important",
    **dict.fromkeys(names("warning warn attention"), "Warning"),
    **dict.fromkeys(names("caution danger error failure bug"), "Caution"),
}
_ENOUGH_ALONE = names("caution danger important note tip warning")
_ENOUGH_ALONE |= {*map(str.upper, _ENOUGH_ALONE), *map(str.title, _ENOUGH_ALONE)}
_BOXES = names(
    "admonition admonitionblock alert bd-callout bs-callout callout custom-block hint"
    " markdown-alert notecard notice notices notification starlight-aside theme-admonition"
    " MuiAlert-root ant-alert confluence-information-macro el-alert usa-alert"
)
_BOXES |= {
    name
    for box in names("admonition alert box callout Callout message")
    for kind in names("caution danger important info note tip warning")
    for name in (f"{box}-{kind}", f"{box}--{kind}", f"{kind}-{box}")
}
CLASSES = _BOXES | _ENOUGH_ALONE  # every admonition has one of these
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")
_IS_TITLE = re.compile(r"title|heading|header|label", re.IGNORECASE).search


def kind_of(box: LexborNode) -> str | None:
    """Return the kind of admonition that the element is, if it is one."""
    classes = box.attrs.sget("class").split()
    if _BOXES.isdisjoint(classes):
        return next((_KINDS[name.lower()] for name in classes if name in _ENOUGH_ALONE), None)
    if box.tag == "details" and "alert" in classes:  # Docusaurus colours every one as an alert
        return None
    declared = map(box.attrs.sget, ("data-callout", "data-callout-type", "data-type"))
    words = map(str.lower, _WORD.findall(" ".join([*declared, *classes])))
    kinds = [_KINDS[word] for word in words if word in _KINDS]
    # "Note" also comes from words such as "notice", which may only name the box.
    fallback = "Note" if kinds or "admonition" in classes or "callout" in classes else None
    return next((kind for kind in kinds if kind != "Note"), fallback)


def is_title(node: LexborNode) -> bool:
    """Whether an element at the start of an admonition is its title."""
    return _IS_TITLE(node.attrs.sget("class")) is not None


def is_frame(table: LexborNode) -> bool:
    """Whether a table in an admonition only sets its icon beside its text, as AsciiDoc's does."""
    return table.css_first("td.icon, td[rowspan]:first-child > img") is not None


def finished(box: Block) -> list[Block]:
    """Return what stands for an admonition: itself, without a title that only repeats its kind."""
    blocks = box.children
    if any(block.tag == "h1" for block in blocks):  # a whole page, which its site calls a note
        return blocks
    title = blocks[0].children[0] if blocks[0].tag in HEADINGS else blocks[0]
    if len(blocks) > 1 and _names_kind(title.content, box):
        del blocks[0]
    elif _begins_in_bold(title.content) and _names_kind(title.content[:1], box):
        del title.content[:2]
    return [box]


def _begins_in_bold(content: list[Inline]) -> bool:
    return content[1:2] == [" "] and not isinstance(content[0], str) and content[0].tag == "strong"


def _names_kind(content: list[Inline], box: Block) -> bool:
    return plain(content).strip(":! ").capitalize() == box.alert
