"""The work on one style sheet, module or manifest, which only the child process does."""

from collections.abc import Iterable
from itertools import islice

from dcrawl._model.content import Content
from dcrawl._parsing.messages import ParsedPage, ParseJob
from dcrawl._web import mime
from dcrawl._web.assets import Reference, icons_in_manifest, resolve_assets
from dcrawl._web.css import urls_in_css
from dcrawl._web.document import MAX_LINK_BYTES, MAX_LINKS, Document
from dcrawl._web.encodings import css_encoding, to_utf8
from dcrawl._web.links import resolve_links
from dcrawl._web.modules import static_imports


def parse_asset(job: ParseJob, body: bytes) -> ParsedPage:
    """Find the assets that the body names. `job.served_in` is the encoding of what named it."""
    label = mime.charset(job.content_type)
    encoding = css_encoding(body, label, job.served_in) if job.asset == "css" else "utf-8"
    references = _references_in(to_utf8(body, encoding).decode(errors="replace"), job)
    most = min(MAX_LINKS, MAX_LINK_BYTES // len(job.url))
    found = list(islice(references, most + 1))
    urls, roles = resolve_assets(
        found[:most], lambda href: next(iter(resolve_links([href], job.url, encoding)), None)
    )
    cut = "too_much_content" if len(found) > most else None
    return ParsedPage(Document(encoding), content=Content(urls, roles or None, cut=cut))


def _references_in(text: str, job: ParseJob) -> Iterable[Reference]:
    if job.asset == "module":
        return (Reference(href, "module") for href in static_imports(text))
    return map(Reference, urls_in_css(text) if job.asset == "css" else icons_in_manifest(text))
