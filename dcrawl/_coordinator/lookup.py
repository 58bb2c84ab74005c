"""Finding one record of a crawl, with its content."""

from dcrawl._coordinator.crawl import CrawlClient
from dcrawl._frontier.cursor import RecordCursor
from dcrawl._frontier.site import SiteFrontier
from dcrawl._model.page import Page, key_of
from dcrawl._web.urls import hostname_of


def find_record(crawl: CrawlClient, key: str) -> Page | None:
    """Return the record with that key. Content is read only for the few records around it."""
    entry, host = crawl.read_entry(), f".{hostname_of(key)}"
    sites = crawl.read_frontiers(entry)
    for site in sorted(sites, key=lambda site: not host.endswith(f".{site.hostname}")):
        page, position = _scan(site, key, start=0, content=False)
        if page and entry.options().keeps_content:
            page, _ = _scan(site, key, start=position, content=True)
        if page:
            return page
    return None


def _scan(site: SiteFrontier, key: str, start: int, content: bool) -> tuple[Page | None, int]:
    """Return the record if the site has it, and the position of the read that found it."""
    records = RecordCursor(site, follows=False, content=content)
    records.position = start
    while not records.has_caught_up:
        start = records.position
        for page in records.read():
            if key_of(page) == key:
                return page, start
    return None, start
