from dcrawl._content import enrich
from dcrawl._model.options import Options
from dcrawl._model.page import Page
from dcrawl._web.document import read_document

URL = "https://example.com/docs/page"
PROSE = "Tides follow the moon, and so come about fifty minutes later each day. " * 6
EVERYTHING = {
    "content": ["markdown", "text", "html"],
    "extract": ["div=div", "href=a@href"],
    "audit": True,
    "assets": True,
}


def enriched(markup, headers=None, **options):
    body = markup.encode() if isinstance(markup, str) else markup
    document = read_document(URL, "text/html", body)
    page = Page(URL, links=document.links, cut=document.cut)
    enrich(page, document, headers or {}, Options.parse(options))
    return page


def markdown(markup):
    return enriched(markup, content="markdown").markdown


def text(markup):
    return enriched(markup, content="text").text


def links(label, count=5):
    return "".join(f'<a href="/{label}/{n}">{label} number {n}</a> ' for n in range(count))
