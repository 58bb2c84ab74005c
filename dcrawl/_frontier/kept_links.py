"""What a crawl with a limit keeps of its forgotten records, so that the limit can still be raised.

A rescan (see rescan.lua) must know which URLs have a record, and where the others were found.
So the records that are forgotten together leave one compressed summary, which says only that.
"""

from collections.abc import Iterator

import msgspec

from dcrawl._frontier.cursor import RecordCursor
from dcrawl._frontier.messages import RecordSummary
from dcrawl._frontier.sent import SentLinks
from dcrawl._frontier.site import SiteFrontier
from dcrawl._model.errors import DcrawlError, RecordsForgotten
from dcrawl._model.follow import FollowRequest
from dcrawl._model.options import Options
from dcrawl._model.page import Page, links_and_declared
from dcrawl._web.scope import site_of_host
from dcrawl._web.urls import hostname_of
from dcrawl._zstd import zstd

_PAGES_PER_BATCH = 500


class _KeptPage(msgspec.Struct, array_like=True, omit_defaults=True):
    """The fields of a Page that decide where the crawl goes from it."""

    url: str
    depth: int = 0
    links: list[str] = []
    parent: str | None = "-"  # only needed to tell where a chain of redirects began
    redirect_to: str | None = None
    error: str | None = None
    is_sitemap: bool = False
    request_hash: str | None = None
    followed: bool = False
    follows: list[FollowRequest] | None = None


class _Stored(msgspec.Struct, array_like=True):
    end: int  # the position after its last record
    pages: list[_KeptPage]


class LinkKeeper:
    """Makes the summaries of one crawl's sites. It leaves out the links that an earlier one has."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._kept = SentLinks()  # each after its site's hostname
        self._ends: dict[str, int] = {}  # by hostname, of the last summary that it has made

    def summarize(self, site: SiteFrontier, end: int) -> RecordSummary | None:
        """Return the summary of the records before this position that are in none yet, if any."""
        cursor = RecordCursor(site, follows=False)
        cursor.position = start = site.summarized()
        if self._ends.pop(site.hostname, start) != start:  # Redis does not have the last one
            self._kept.clear()
        pages: list[_KeptPage] = []
        try:
            while cursor.position < end and not cursor.has_caught_up:
                batch = cursor.read(min(end - cursor.position, _PAGES_PER_BATCH))
                pages += [self._keep(site.hostname, page) for page in batch if not page.checked_as]
        except DcrawlError:
            self._kept.clear()
            if site.summarized() == start:
                raise
            return self.summarize(site, end)  # another process has had them forgotten
        self._ends[site.hostname] = cursor.position
        if cursor.position == start:
            return None
        packed = zstd.compress(msgspec.json.encode(_Stored(cursor.position, pages)))
        return RecordSummary(start, cursor.position, packed)

    def _keep(self, hostname: str, page: Page) -> _KeptPage:
        kept = _KeptPage(page.url, page.depth, self._new_links(hostname, page))
        if page.redirect_to or not page.depth:
            kept.parent, kept.redirect_to, kept.error = page.parent, page.redirect_to, page.error
        kept.is_sitemap, kept.request_hash = page.is_sitemap, page.request_hash
        kept.followed, kept.follows = page.followed, page.follows
        return kept

    def _new_links(self, hostname: str, page: Page) -> list[str]:
        options, marked = self._options, set(page.nofollow)
        if options.skip_duplicates and page.duplicate_of:
            return []
        links = [f"{hostname} {url}" for url in links_and_declared(page) if url not in marked]
        links = self._kept.unsent(links)
        # Under a depth limit a later page may give a link a shorter path, unless this is a seed.
        if options.max_depth is None or not page.depth:
            self._kept.add(links)
        urls = (link.partition(" ")[2] for link in links)
        return [url for url in urls if site_of_host(hostname_of(url), (hostname,), options.scope)]


def read_all_records(site: SiteFrontier) -> Iterator[list[Page]]:
    """Yield the site's records in order, and their summaries in the place of forgotten ones.

    Some come twice if they are forgotten meanwhile.
    """
    cursor, summaries_read = RecordCursor(site, follows=False), 0
    while not cursor.has_caught_up:
        if packed := site.kept_links(summaries_read):
            stored = msgspec.json.decode(zstd.decompress(packed), type=_Stored)
            summaries_read, cursor.position = summaries_read + 1, max(cursor.position, stored.end)
            for start in range(0, len(stored.pages), _PAGES_PER_BATCH):
                batch = stored.pages[start : start + _PAGES_PER_BATCH]
                yield [Page(**msgspec.structs.asdict(page)) for page in batch]
            continue
        try:
            yield cursor.read()
        except RecordsForgotten:
            if not site.kept_links(summaries_read):  # or else they were forgotten just now
                raise
