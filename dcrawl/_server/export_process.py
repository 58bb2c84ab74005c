"""A process that reads a whole crawl and writes one file. `exports.py` starts it."""

import os
import sys
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from dcrawl._coordinator.client import Client
from dcrawl._coordinator.pagination import PageFilter
from dcrawl._model.errors import DcrawlError
from dcrawl._results.metadata import ItemChoice
from dcrawl._results.target import Target
from dcrawl._sources import CrawlSource

ExportKind = Literal[
    "why", "report", "export", "count", "items", "seeds", "sites", "content", "part"
]


class ExportRequest(Struct):
    """Sent on standard input, so that no password shows in `ps`."""

    redis_url: str
    crawl: str
    kind: ExportKind
    path: str
    url: str
    choice: str  # the status of the records, the type of the items, or the part of the page


def main() -> None:
    os.nice(5)  # workers and the dashboard come first
    try:
        _export(msgspec.json.decode(sys.stdin.buffer.read(), type=ExportRequest))
    except DcrawlError as error:
        sys.stdout.buffer.write(msgspec.json.encode([type(error).__name__, error.args]))


def _export(request: ExportRequest) -> None:
    client = Client(request.redis_url, waits_for_redis=False)
    source, path = CrawlSource(client.get(request.crawl)), Path(request.path)
    match request.kind:
        case "why":
            from dcrawl._analysis.why import explain

            path.write_bytes(msgspec.json.encode(explain(source, request.url)))
        case "report":
            from dcrawl._analysis.report import files, report

            files.write_report(report.audit(source), path)
        case "count":
            from dcrawl._analysis.report import links
            from dcrawl._analysis.report.survey import Survey

            with Survey(source) as survey:
                sites = {url: survey.records[url].site for url, *_ in links.broken.find(survey)}
            path.write_bytes(msgspec.json.encode(sites))
        case "content":
            from dcrawl._server.contents import read_content

            path.write_bytes(msgspec.json.encode(read_content(source.crawl, request.url)))
        case "part":
            from dcrawl._server.contents import read_part

            path.write_bytes(read_part(source.crawl, request.url, request.choice).encode())
        case "sites":
            from dcrawl._results.sites import write_sites

            write_sites(source.crawl.sites(), Target.of(path))
        case "seeds":
            from dcrawl._results.seeds import SeedTable

            SeedTable(source.metadata()).write(Target.of(path))
        case "items":
            from dcrawl._export import export_file

            export_file(source, request.path, True, ItemChoice(request.choice or None))
        case "export":
            from dcrawl._results.export import export_to

            export_to(source, path, PageFilter(status=request.choice))


if __name__ == "__main__":
    main()
