"""--content, --extract, --audit and the like: adds to a record what they take from the page.

Content waits in Redis until a reader drains it, so this also keeps the crawl to --content-limit.
"""

from dcrawl._frontier.messages import Reply
from dcrawl._model.content import ContentRequest
from dcrawl._model.outcomes import is_broken
from dcrawl._web import header_facts
from dcrawl._web.changes import hashes_of, method_of
from dcrawl._worker.context import Attempt, CrawlContext, SiteContext
from dcrawl._worker.extension import Extension


class ContentKeeping(Extension):
    def __init__(self, crawl: CrawlContext) -> None:
        super().__init__(crawl)
        self._method = method_of(crawl.options)

    def on_response(self, attempt: Attempt) -> None:
        options = self.crawl.options
        attempt.wanted_content = ContentRequest(
            formats=options.content,
            selectors=options.content_selector,
            drop=options.content_drop,
            extract=options.extract,
            audit=options.audit,
            assets=options.assets,
            metadata=options.metadata,
            ignore_param=options.ignore_param,
            user_agent=options.user_agent,
            x_robots_tag=attempt.response.headers.get("x-robots-tag", ""),
            refresh=attempt.response.headers.get("refresh", ""),
        )

    async def on_page(self, attempt: Attempt) -> None:
        page = attempt.page
        if attempt.parsed and (content := attempt.parsed.content) and not is_broken(page):
            content.add_to(page)
        # The rest is also for a document, and for a record that was reused after a 304.
        if page.metadata and not page.metadata.language:
            page.metadata.language = language = header_facts.language_in(attempt.response.headers)
            header_facts.note(page, "language", [language] if language else ())
        if page.audit and not page.audit.canonical:
            canonical = header_facts.canonical_in(attempt.response.headers, page.url)
            page.audit.canonical = canonical
            header_facts.note(page, "canonical", [canonical] if canonical else ())
        if page.hashes:
            method = page.hashes.get("method", self._method)  # reused content keeps its own
            page.hashes = hashes_of(page, page.hashes["content"], method, self.crawl.options)

    def after_exchange(self, site: SiteContext, reply: Reply) -> None:
        if reply.backlog and reply.backlog != site.reply.backlog:
            self.crawl.statistics.backlogs[site.frontier.hostname] = reply.backlog

    def holds_back(self) -> bool:
        limit = self.crawl.limits.content_limit
        return limit is not None and self.crawl.live.backlog >= limit
