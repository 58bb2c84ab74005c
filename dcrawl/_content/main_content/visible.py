"""Removes what a page hides, or marks as navigation or a dialog, and finds its `main` element."""

from selectolax.lexbor import LexborNode

from dcrawl._content.main_content.consent import remove_consent_dialogs
from dcrawl._content.source import LONG_MAIN, MAIN, PageSource
from dcrawl._content.tree import holders, levels, outermost, remove, size_of

_NEVER_TEXT = (
    "script, style, template, svg, iframe, canvas, audio, video, select, textarea, datalist, title"
)
_HIDDEN = (
    "noscript, [hidden]:not([hidden=until-found], [role=tabpanel]),"
    "[aria-hidden=true]:not([role=tabpanel], img),"
    "[style]:is([style*='display:none'], [style*='display: none']):not([role=tabpanel], img)"
)
_LANDMARKS = (
    "nav, search, dialog, a[href^='#'][class*=skip], [role]:is([role=navigation], [role=banner],"
    "[role=contentinfo], [role=search], [role=dialog], [role=alertdialog])"
)
_MAX_LEVEL = 6  # within others of their kind; each level costs one more reading of the page


def visible_root(source: PageSource, body: LexborNode) -> LexborNode:
    """Return the element marked as main, or the body if nearly all the text lies outside that."""
    with_main = holders(source.mains)
    if source.long_main and _clear(source.long_main, with_main) >= LONG_MAIN:
        return source.long_main
    _clear(body, with_main)
    marked = outermost(body.css(MAIN)) if with_main else []
    is_credible = len(marked) == 1 and 5 * size_of(marked[0].text_lexbor()) > _prose(body)
    return marked[0] if is_credible else body


def remove_unseen(root: LexborNode) -> None:
    """Remove scripts and hidden elements from within `root`."""
    remove(root.css(_NEVER_TEXT))
    with_code = holders(root.css("pre")) | {root.mem_id}
    remove(node for node in root.css(_HIDDEN) if node.mem_id not in with_code)


def _clear(root: LexborNode, with_main: set[int]) -> int:
    """Remove what is hidden or navigation, and return about the size of the text that is left.

    An element that holds most of the text stays: it may just lack its end tag, or be the page
    itself, hidden behind a dialog.
    """
    remove(root.css(_NEVER_TEXT))
    left = whole = size_of(remove_consent_dialogs(root))
    with_code = holders(root.css("pre"))
    found = root.css(f"{_HIDDEN}, {_LANDMARKS}")
    dropped = [node for node in found if node.first_child is None]  # mostly icons
    for node, level in levels([node for node in found if node.first_child is not None]):
        if level > _MAX_LEVEL or node.mem_id == root.mem_id:
            continue
        if node.mem_id in with_code and not _is_landmark(node):  # a click will reveal it
            continue
        size = len(node.text_lexbor())
        is_most = 2 * size > whole and 2 * _prose(node) > whole
        if not is_most and not (node.mem_id in with_main and node.css_first("h1, p")):
            dropped.append(node)
            left -= 0 if level else size
    remove(node for node in dropped if node.mem_id != root.mem_id)
    return left


def _is_landmark(node: LexborNode) -> bool:
    first = node.css_first(_LANDMARKS)  # a search begins with the node itself
    return first is not None and first.mem_id == node.mem_id


def _prose(node: LexborNode) -> int:
    """Return the size of the text outside links."""
    linked = "".join([link.text_lexbor() for link in outermost(node.css("a[href]"))])
    return size_of(node.text_lexbor()) - size_of(linked)
