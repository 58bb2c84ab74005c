"""The work on one PDF, Markdown file or plain text, which only the child process does."""

from dcrawl._content import content_of
from dcrawl._documents import PDF_EXTRA, Converted, UnreadableDocument, can_read_pdf
from dcrawl._documents.text import convert_text
from dcrawl._parsing.messages import ParsedPage, ParseJob
from dcrawl._web.document import Document, read_document
from dcrawl._web.html import parse_html


def parse_document(job: ParseJob, body: bytes) -> ParsedPage:
    """Do all of the job. A document that cannot be read gives a `failure`."""
    assert job.content
    try:
        converted = _convert(job, body)
    except UnreadableDocument as error:
        return ParsedPage(Document("utf-8"), failure=error.args)
    html = parse_html("text/html; charset=utf-8", converted.html.encode(errors="replace"))
    document = read_document(job.url, html, job.nofollow_agent, keeps_tree=True)
    document.is_script_shell = False
    content = content_of(html, document, job.content, is_all_content=True)
    content.cut = converted.cut or content.cut
    return ParsedPage(document, content=content)


def _convert(job: ParseJob, body: bytes) -> Converted:
    if job.document == "text":
        return convert_text(job.content_type, body)
    if job.document == "markdown":
        from dcrawl._documents.markdown import convert_markdown

        return convert_markdown(job.content_type, body)
    if not can_read_pdf():
        raise UnreadableDocument("unreadable", PDF_EXTRA)
    from dcrawl._documents.pdf import convert_pdf

    return convert_pdf(body)
