"""Results to ask about: made up, or from a real crawl."""

from dcrawl import Coordinator, Page, Status, Worker
from dcrawl._frontier.servers import in_process_redis
from dcrawl._model.options import Options
from dcrawl._results.jsonl import to_lines
from dcrawl._results.metadata import Metadata
from dcrawl._results.source import FileSource
from dcrawl._sources import CrawlSource

ORIGIN = "https://site.test"


def url(path):
    return ORIGIN + path if path.startswith("/") else path


def page(path, *links, status=200, parent="/", to=None, **fields):
    """The page at `/` is the seed, and unless told otherwise it found all the others."""
    parent = url(parent) if parent and path != "/" else None
    usual = {"depth": int(parent is not None), "content_type": "text/html", "text_hash": "0"}
    for name in fields.keys() & {"nofollow", "assets"}:
        fields[name] = [url(link) for link in fields[name]]
    return Page(
        url(path),
        status=301 if to else None if "error" in fields else status,
        parent=parent,
        links=[url(link) for link in links],
        redirect_to=to and url(to),
        **usual | fields,
    )


def result(path, pages, *, seeds=("/",), facts=None, status=None, **options):
    """A file and its metadata. `status` has the fields that differ from a complete crawl's."""
    path.write_bytes(to_lines(pages))
    metadata = Metadata.of([url(seed) for seed in seeds], Options.parse(options))
    metadata.status = Status(**{"name": "n", "id": "1", "state": "done"} | (status or {}))
    metadata.site_info = facts or {}
    metadata.write(path)
    return FileSource(path)


def crawled(seeds, **options):
    client = in_process_redis()
    crawl = Coordinator(client).submit(seeds, **{"retries": 0} | options)
    Worker(client).run(burst=True)
    return CrawlSource(crawl._crawl)
