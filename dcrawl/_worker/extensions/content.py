"""--content, --extract, --audit and --assets: adds to a record what they take from the page.

Content waits in Redis until a reader drains it, so this also keeps the crawl to --content-limit.
"""

from dcrawl._frontier.messages import Reply
from dcrawl._model.outcomes import is_broken
from dcrawl._worker.context import Attempt, SiteContext
from dcrawl._worker.extension import Extension


class Content(Extension):
    async def on_page(self, attempt: Attempt) -> None:
        from dcrawl._content import enrich  # its libraries are slow to import

        if attempt.document and not is_broken(attempt.page):
            enrich(attempt.page, attempt.document, attempt.response.headers, self.crawl.options)

    def after_exchange(self, site: SiteContext, reply: Reply) -> None:
        if reply.backlog and reply.backlog != site.reply.backlog:
            self.crawl.statistics.backlogs[site.frontier.hostname] = reply.backlog

    def holds_back(self) -> bool:
        limit = self.crawl.limits.content_limit
        return limit is not None and self.crawl.live.backlog >= limit
