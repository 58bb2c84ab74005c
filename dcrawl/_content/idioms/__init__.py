"""Rewrites the web's idioms, such as tabs and typeset formulas, as plain HTML with their meaning.

They rely on scripts, icons and hidden elements, which finding the main content removes. So this
comes first. Each module looks at only a few nodes around what it finds, and so time stays linear.
"""

from collections import defaultdict

from selectolax.lexbor import LexborNode

from dcrawl._content.idioms.code_layouts import rewrite_code
from dcrawl._content.idioms.disclosures import open_disclosures
from dcrawl._content.idioms.formulas import FORMULAS, rewrite_formulas
from dcrawl._content.idioms.icons import name_icons, name_verdicts
from dcrawl._content.idioms.noscript import restore_images
from dcrawl._content.idioms.panels import Panels
from dcrawl._content.idioms.streaming import place_streamed_parts
from dcrawl._content.idioms.tabs import label_tabs
from dcrawl._content.source import PageSource

_SORTED_BY_TAG = {"main", "noscript", "pre", "svg", "table"}
_LONG_ARTICLE = 5000  # characters


def rewrite_idioms(source: PageSource) -> None:
    """Rewrite the page's tree, and note in `source.labels` what must stay together."""
    body = source.tree.body
    if body is None:
        return
    if b'id="S:' in source.markup:
        place_streamed_parts(body)
    found: dict[str | None, list[LexborNode]] = defaultdict(list)
    for node in body.css(
        f"main, noscript, pre, svg[aria-label], table, {FORMULAS}"
    ):  # one search, to save time
        found[node.tag if node.tag in _SORTED_BY_TAG else "math"].append(node)
    rewrite_formulas(found["math"])
    restore_images(found["noscript"])
    article = _article(body, found["main"])
    source.labels += rewrite_code(article, found["table"], found["pre"])
    name_icons(found["table"])
    name_verdicts(found["svg"])
    panels = Panels(article)
    label_tabs(article, panels)
    open_disclosures(article, panels)
    source.labels += panels.labelled


def _article(body: LexborNode, mains: list[LexborNode]) -> LexborNode:
    """Return where to search by attribute, which is slow. Menus are full of buttons."""
    if len(mains) != 1 or not mains[0].css_first("p"):
        return body
    is_credible = mains[0].css_first("h1") or len(mains[0].text_lexbor()) > _LONG_ARTICLE
    return mains[0] if is_credible else body
