"""One crawl's records and metadata, read and ready for questions."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Self

from msgspec.structs import replace

from dcrawl._analysis.graph import LinkGraph, origin_if_url
from dcrawl._analysis.routes import Link, Routes
from dcrawl._analysis.setup import Setup
from dcrawl._analysis.skips import NOFOLLOW, Cause, SkipRules
from dcrawl._model.errors import InvalidInput
from dcrawl._model.follow import split_key
from dcrawl._model.page import Page, followed_keys, key_of
from dcrawl._results.source import Source

_NO_RULE = Cause(
    "unknown",
    "No rule that the crawl ended with skips it. robots.txt or --exclude may have changed"
    " while it ran, or records are missing.",
)
_SPIDER = Cause(
    "unknown",
    "No option of the crawl skips it. The spider may have, by its `allow` or with"
    " follow_links=False.",
)
_NO_METADATA = Cause(
    "unknown",
    "It is linked, but has no record. The rule cannot be named without the .dcrawl.json file that"
    " -o writes beside a result.",
)


class CrawlResult:
    """Use it in a `with` block. Without a metadata file, `setup` and `status` are None."""

    def __init__(self, source: Source) -> None:
        self.name = source.name
        # Read first, so that a crawl that ends meanwhile is not taken for done with records unread.
        metadata = source.metadata()
        self.status = metadata.status if metadata else None
        self.setup = Setup(metadata) if metadata else None
        self._rules = SkipRules(self.setup) if self.setup else None
        # By URL, the keys of the requests to it that are no GET, with or without a record.
        self.other_requests: defaultdict[str, set[str]] = defaultdict(set)
        self.graph = LinkGraph(map(self._keyed, self._read(source)))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.graph.close()

    def _needs_content(self) -> bool:
        return False

    def _read(self, source: Source) -> Iterator[Page]:
        for batch in source.batches(content=self._needs_content()):
            for page in batch:
                if not origin_if_url(page.url):
                    raise InvalidInput(f"{source.name} has a record of {page.url!r}: no URL")
                yield page

    def _keyed(self, page: Page) -> Page:
        """Put the record's key in the place of its URL, as the graph expects."""
        page.url = key_of(page)
        for key in page.url, *followed_keys(page):
            url, request_hash = split_key(key)
            if request_hash:
                self.other_requests[url].add(key)
        return page

    @cached_property
    def routes(self) -> Routes:
        return Routes(self.graph, self.setup)

    def best_links(self, urls: Collection[str]) -> dict[str, Link]:
        """Return, for each of the URLs that is linked, the link that came nearest to a crawl."""
        best: dict[str, Link] = {}
        for link in self.routes.links_to(urls) if urls else ():
            best[link.url] = min(best.get(link.url, link), link, key=Link.rank)
        return best

    def why_skipped(self, link: Link) -> Cause:
        """Return the reason why the link led to no record."""
        if self._rules:
            cause = self._rules.why_skipped(replace(link, url=split_key(link.url)[0]))
            return cause or (_SPIDER if self.setup and self.setup.options.spider else _NO_RULE)
        return NOFOLLOW if link.obstacle == "nofollow" else _NO_METADATA

    def rule_against(self, url: str) -> Cause | None:
        """Return the rule that would skip the URL wherever a link to it stood, if one is known."""
        return self._rules.rule_against(split_key(url)[0]) if self._rules else None
