"""Records written by hand, and what the report makes of them."""

import json

import msgspec

from dcrawl._analysis.report.as_json import json_pieces
from dcrawl._analysis.report.report import audit
from dcrawl._model.options import Options
from dcrawl._model.page import Audit, Page
from dcrawl._model.status import SiteInfo, Status
from dcrawl._results.jsonl import to_lines
from dcrawl._results.metadata import Metadata
from dcrawl._zstd import zstd

SITE = "https://site.example"


def url(path):
    return SITE + path if path.startswith("/") else path


def urls(*paths):
    return list(map(url, paths))


def page(path, *links, status=200, **fields):
    """`/` is the seed. The title and the hashes differ from page to page."""
    defaults = {
        "parent": None if path == "/" else url("/"),
        "depth": int(path != "/"),
        "content_type": "text/html",
        "title": path,
        "content_hash": path,
        "text_hash": path,
    }
    return Page(url(path), status, links=urls(*links), **defaults | fields)


def moved(path, target, **fields):
    return page(path, status=301, redirect_to=url(target), **fields)


def failed(path, error, **fields):
    return page(path, status=None, error=error, **fields)


def audited(path, *anchors, ids=(), fields=None, **facts):
    """An anchor is an href, or an href and its text."""
    pairs = [(anchor, "") if isinstance(anchor, str) else anchor for anchor in anchors]
    links = dict.fromkeys(href.partition("#")[0] for href, _ in pairs)
    facts = {"description": path, "h1": [path]} | facts
    details = Audit(anchors=[(url(href), text) for href, text in pairs], ids=list(ids), **facts)
    return page(path, *links, audit=details, **fields or {})


def metadata(state="done", skipped=None, sitemap=None, robots=None, **options):
    status = Status(name="site", id="1", state=state, sites=1, skipped=skipped or {})
    facts = SiteInfo(robots={SITE: robots} if robots else {})
    if sitemap:
        facts.sitemaps = {url("/sitemap.xml"): zstd.compress("\n".join(urls(*sitemap)).encode())}
    made = Metadata.of([url("/")], Options.parse(options), status)
    made.site_info = {"site.example": facts}
    return made


class Records:
    name = "pages.jsonl"

    def __init__(self, pages, metadata=None):
        self._pages, self._metadata = pages, metadata

    def metadata(self):
        return self._metadata

    def batches(self, content=True):
        yield msgspec.json.decode(msgspec.json.encode(self._pages), type=list[Page])


def report_on(*pages, metadata=None):
    """As `--json` prints it."""
    return json.loads("".join(json_pieces(audit(Records(pages, metadata)))))


def column(rows, key="url"):
    return [row[key] for row in rows]


def save(path, *pages, metadata=None):
    path.write_bytes(to_lines(pages))
    if metadata:
        metadata.write(path)
