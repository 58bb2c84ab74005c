"""Finds a page's main content, and removes the rest from its tree.

Rules remove what the page itself hides or marks as a menu, a footer or a dialog. What is left is
outlined as passages, and a learned model says how likely each is to be content. The choice among
them keeps what a reader would miss, whatever the model says.
"""

from selectolax.lexbor import LexborNode

from dcrawl._content.main_content.boilerplate import remove_boilerplate
from dcrawl._content.main_content.choice import choose, trim
from dcrawl._content.main_content.consent import is_in_dialog
from dcrawl._content.main_content.features import describe
from dcrawl._content.main_content.model import Model, shipped_model
from dcrawl._content.main_content.outline import Outline
from dcrawl._content.main_content.visible import remove_unseen, visible_root
from dcrawl._content.source import PageSource
from dcrawl._content.tree import one_line, outermost, size_of


def main_content(source: PageSource, model: Model | None = None) -> list[LexborNode]:
    """Return the elements that hold the main content."""
    outline = outline_of(source)
    if outline is None:
        return []
    root = outline.root
    if page := outline.page:
        model = model or shipped_model()
        chances = map(model.chance, describe(page, model.vocabulary))
        root = trim(page, choose(page, chances, outline.groups(source.labels)))
    headline = None if _is_titled(root, source.title) else _headline(source.titles, source.title)
    return [headline, root] if headline else [root]


def outline_of(source: PageSource) -> Outline | None:
    """Remove all that rules can tell from content, and outline the rest. None for a frameset."""
    if source.tree.body is None:
        return None
    outline = Outline(visible_root(source, source.tree.body))
    remove_boilerplate(outline)
    if outline.page:
        outline.page.merge_small_parts()
    return outline


def _headline(titles: list[LexborNode], title: str) -> LexborNode | None:
    """Return the page's `h1`, which often lies outside the main content. Skip a linked logo."""
    for heading in reversed(titles):
        remove_unseen(heading)
        text = one_line(heading.text())
        linked = sum(size_of(link.text()) for link in outermost(heading.css("a[href]")))
        if text and (size_of(text) > linked or text == title) and not is_in_dialog(heading):
            return heading
    return None


def _is_titled(root: LexborNode, title: str) -> bool:
    if root.css_first("h1"):
        return True
    first = root.css_first("h2, h3, h4, h5, h6")
    words = one_line(first.text()).strip("#¶ ") if first else ""
    return words != "" and title.startswith(words)
