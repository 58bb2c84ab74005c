"""Rewrites the web's idioms, such as tabs and typeset formulas, as plain HTML with their meaning.

They rely on scripts, icons and hidden elements, which finding the main content removes. So this
comes first. Each module looks at only a few nodes around what it finds, and so time stays linear.
"""

from dcrawl._content.idioms.code_layouts import rewrite_code_tables, rewrite_editors, tidy_code
from dcrawl._content.idioms.disclosures import open_disclosures
from dcrawl._content.idioms.formulas import rewrite_formulas
from dcrawl._content.idioms.icons import name_icons
from dcrawl._content.idioms.noscript import restore_images
from dcrawl._content.idioms.panels import Panels
from dcrawl._content.idioms.styles import rewrite_styles
from dcrawl._content.idioms.tabs import label_tabs
from dcrawl._content.source import PageSource


def rewrite_idioms(source: PageSource) -> None:
    """Rewrite the page's tree, and note in `source.labels` what must stay together."""
    body = source.tree.body
    if body is None:
        return
    # Searching by attribute is slow, and menus are full of buttons and hidden elements.
    main = body.css_first("main")
    article = main if main and main.css_first("h1") and main.css_first("p") else body
    rewrite_styles(article)
    rewrite_formulas(body)
    restore_images(article)
    rewrite_editors(article)
    if body.css_first("table, pre"):
        rewrite_code_tables(tables := body.css("table"))
        name_icons(tables)
        source.labels += tidy_code(body)
    panels = Panels(article)
    label_tabs(article, panels)
    open_disclosures(article, panels)
    source.labels += panels.labelled
