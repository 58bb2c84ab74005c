"""What a record can hold of a page besides its links: content, fields, audit facts and assets.

The page is parsed once. Whatever describes the whole page is read first, because finding the main
content takes the tree apart. That content is then written out afresh as plain HTML, and Markdown,
text, the word count and the simhash are all made from this, never from the site's own markup.
"""

from collections.abc import Mapping

from selectolax.lexbor import SelectolaxError

from dcrawl._content.assets import assets_of
from dcrawl._content.audit import audit_of
from dcrawl._content.extraction import extract
from dcrawl._content.formats import to_markdown, to_text
from dcrawl._content.main_content import main_content
from dcrawl._content.simplify import simplify
from dcrawl._content.source import PageSource
from dcrawl._content.tree import remove
from dcrawl._content.words import count_words, simhash
from dcrawl._model.options import Options
from dcrawl._model.page import Page
from dcrawl._web.document import Document


def enrich(page: Page, document: Document, headers: Mapping[str, str], options: Options) -> None:
    """Fill in the fields that the options ask for. Malformed markup raises no error."""
    try:
        source = PageSource(document)
        if options.assets:
            page.assets = assets_of(source)
        if options.extract:
            page.extracted = extract(source, options.extract)
        remove(source.tree.css("script, style"))  # so that their source is not read as text
        if options.audit:
            page.audit = audit_of(source, headers.get("x-robots-tag", ""), options.user_agent)
        if options.content or options.audit:
            _add_content(page, simplify(main_content(source), source), options.content)
        page.cut = page.cut or source.cut
    except (SelectolaxError, MemoryError):  # Lexbor fails only when it runs out of memory
        page.cut = page.cut or "too_much_content"


def _add_content(page: Page, html: str, formats: tuple[str, ...]) -> None:
    text = to_text(html) if page.audit or "text" in formats else ""
    if page.audit:
        page.audit.words, page.audit.simhash = count_words(text), simhash(text)
    if "text" in formats:
        page.text = text
    if "html" in formats:
        page.html = html
    if "markdown" in formats:
        page.markdown = to_markdown(html)
        if page.markdown is None:
            page.cut = page.cut or "no_markdown"
