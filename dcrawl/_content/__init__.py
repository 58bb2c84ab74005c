"""What a record can hold of a page besides its links: content, fields, audit facts and assets.

The page is parsed once. Whatever describes the whole page is read first, because finding the main
content takes the tree apart. That content is then rewritten as a few kinds of blocks. HTML,
Markdown, text, the word count and the simhash are all made from these, never from the site's own
markup.
"""

from selectolax.lexbor import LexborNode

from dcrawl._content.blocks import Block
from dcrawl._content.formats import to_html, to_text
from dcrawl._content.idioms import rewrite_idioms
from dcrawl._content.main_content import main_content
from dcrawl._content.main_content.visible import remove_unseen
from dcrawl._content.markdown import to_markdown
from dcrawl._content.navigation import MAX_FORWARDING_TEXT, next_page_of, refresh_of
from dcrawl._content.selection import drop, select
from dcrawl._content.simplify import simplify
from dcrawl._content.source import PageSource
from dcrawl._content.tree import remove
from dcrawl._model.content import Content, ContentRequest
from dcrawl._web.content_hash import content_hash_of
from dcrawl._web.document import Document, is_code
from dcrawl._web.html import Html


def content_of(
    html: Html, document: Document, request: ContentRequest, is_all_content: bool = False
) -> Content:
    """Return what the request asks for. Malformed markup raises no error.

    `is_all_content` is for a converted document, which has no menus to leave out.
    """
    source, content = PageSource(html, document), Content()
    if request.assets:
        from dcrawl._content.assets import assets_of

        content.assets, content.asset_roles = assets_of(source)
    if request.extract:
        from dcrawl._content.extraction import extract

        content.extracted = extract(source, request.extract)
    if request.metadata:
        from dcrawl._content.metadata import metadata_of

        content.metadata = metadata_of(source)
    if request.formats:
        content.next_page = next_page_of(source)
        if document.text_size <= MAX_FORWARDING_TEXT:
            content.refresh_to = refresh_of(source, request.refresh)
    if request.audit:
        from dcrawl._content.audit import audit_of

        content.audit = audit_of(source, request.x_robots_tag, request.user_agent)
    if request.formats or request.audit:
        if is_all_content:
            rewrite_idioms(source, is_all_content=True)
            roots = source.tree.css("body")
            remove_unseen(roots[0])
        else:
            roots = _roots_of(source, request, content)
        _add_formats(content, simplify(roots, source), request)
    content.cut = source.cut
    return content


def _roots_of(source: PageSource, request: ContentRequest, content: Content) -> list[LexborNode]:
    """Return the elements that the user's selectors choose, or else the main content."""
    body = source.tree.body
    if body and request.drop:
        drop(body, request.drop)
    is_selected = bool(body and request.selectors and select(body, request.selectors))
    content.selector_missed = bool(request.selectors) and not is_selected
    if request.needs_code:  # the content must not depend on what else is asked for
        remove(node for node in source.tree.css("script, style") if is_code(node, node.tag))
    rewrite_idioms(source, is_all_content=is_selected)
    if body and is_selected:
        remove_unseen(body)
        return [body]
    return main_content(source)


def _add_formats(content: Content, blocks: list[Block], request: ContentRequest) -> None:
    formats = request.formats
    text = to_text(blocks) if content.audit or "text" in formats else ""
    if content.audit:
        from dcrawl._content.words import count_words, simhash

        content.audit.words, content.audit.simhash = count_words(text), simhash(text)
    if "text" in formats:
        content.text = text
    if "html" in formats:
        content.html = to_html(blocks)
    if formats:
        markdown = to_markdown(blocks)
        content.hashes = {"content": content_hash_of(markdown, request.ignore_param)}
        content.markdown = markdown if "markdown" in formats else None
