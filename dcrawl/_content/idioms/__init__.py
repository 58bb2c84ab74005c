"""Rewrites the web's idioms, such as tabs and typeset formulas, as plain HTML with their meaning.

They rely on scripts, icons and hidden elements, which finding the main content removes. So this
comes first. Each module looks at only a few nodes around what it finds, and so time stays linear.
"""

from collections import defaultdict

from selectolax.lexbor import LexborNode

from dcrawl._content.idioms.code_layouts import EDITORS, rewrite_code
from dcrawl._content.idioms.disclosures import open_disclosures
from dcrawl._content.idioms.formulas import FORMULAS, rewrite_formulas
from dcrawl._content.idioms.icons import name_icons, name_verdicts
from dcrawl._content.idioms.noscript import restore_images
from dcrawl._content.idioms.panels import Panels
from dcrawl._content.idioms.streaming import place_streamed_parts
from dcrawl._content.idioms.tabs import label_tabs
from dcrawl._content.source import PageSource
from dcrawl._content.tree import outermost

_SOUGHT = f"noscript, pre, svg[aria-label], table, {EDITORS}, {FORMULAS}"  # in one search
_KINDS = {"code": "editor", "div": "editor"} | {t: t for t in ("noscript", "pre", "svg", "table")}


def rewrite_idioms(source: PageSource, is_all_content: bool = False) -> None:
    """Rewrite the page's tree, and note in `source.labels` what must stay together.

    Searches are slow, so they keep to a long `main`, unless the whole body `is_all_content`.
    """
    body = source.tree.body
    if body is None:
        return
    place_streamed_parts(source.tree)
    root = body if is_all_content else source.long_main or body
    found: dict[str, list[LexborNode]] = defaultdict(list)
    # The headline is kept even if it lies outside `main`.
    for part in outermost([root, *source.titles]):
        for node in part.css(_SOUGHT):
            found[_KINDS.get(node.tag or "", "math")].append(node)
    rewrite_formulas(found["math"])
    restore_images(found["noscript"])
    source.labels += rewrite_code(found["editor"], found["table"], found["pre"])
    name_icons(found["table"])
    name_verdicts(found["svg"])
    panels = Panels(root)
    label_tabs(root, panels)
    open_disclosures(root, panels)
    source.labels += panels.labelled
