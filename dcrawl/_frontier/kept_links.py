"""What a crawl with a limit keeps of its forgotten records, so that the limit can still be raised.

A rescan (see rescan.lua) must know which URLs have a record, and where the others were found.
So the records that are forgotten together leave one compressed summary, which says only that.
"""

from collections.abc import Iterator

import msgspec

from dcrawl._frontier.cursor import RecordCursor
from dcrawl._frontier.site import SiteFrontier
from dcrawl._model.errors import RecordsForgotten, UnknownCrawl
from dcrawl._model.page import Page
from dcrawl._zstd import zstd

_FIELDS = "url", "request_hash", "depth", "redirect_to", "followed", "follows", "is_sitemap"


class _Summary(msgspec.Struct):
    start: int  # the positions of its records
    end: int
    pages: list[Page]


def read_all_records(site: SiteFrontier) -> Iterator[list[Page]]:
    """Yield the site's records in order, and their summaries in the place of forgotten ones."""
    cursor, summaries_read = RecordCursor(site, follows=False), 0
    while not cursor.has_caught_up:
        if packed := site.kept_links(summaries_read):
            summary = msgspec.json.decode(zstd.decompress(packed), type=_Summary)
            summaries_read += 1
            if summary.start <= cursor.position < summary.end:
                cursor.position = summary.end
                yield summary.pages
            continue
        try:
            yield cursor.read()
        except (UnknownCrawl, RecordsForgotten):
            if not site.kept_links(summaries_read):  # or else they were forgotten just now
                raise
