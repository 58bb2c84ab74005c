from dcrawl._model.content import ContentRequest
from dcrawl._model.options import Options
from dcrawl._model.page import Page
from dcrawl._parsing.messages import ParseJob
from dcrawl._parsing.page import parse_page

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
    asked, header = Options.parse(options), (headers or {}).get("x-robots-tag", "")
    request = ContentRequest(
        asked.content,
        asked.extract,
        asked.audit,
        asked.assets,
        asked.user_agent,
        header,
        metadata=asked.metadata,
        selectors=asked.content_selector,
        drop=asked.content_drop,
    )
    parsed = parse_page(ParseJob(URL, "text/html", content=request), body)
    page = Page(URL, links=parsed.document.links, cut=parsed.document.cut)
    parsed.content.add_to(page)
    return page


def markdown(markup):
    return enriched(markup, content="markdown").markdown


def text(markup):
    return enriched(markup, content="text").text


def links(label, count=5):
    return "".join(f'<a href="/{label}/{n}">{label} number {n}</a> ' for n in range(count))


def converted(markup, kind="markdown"):
    """Return the content for markup that stands in the middle of an article."""
    page = f"<main><h1>Tides</h1><p>{PROSE}Begin.</p>{markup}<p>End. {PROSE}</p></main>"
    found = getattr(enriched(page, content=kind), kind).partition("Begin.")[2].rpartition("End.")[0]
    return found.removeprefix("</p>").removesuffix("<p>").strip("\n")
