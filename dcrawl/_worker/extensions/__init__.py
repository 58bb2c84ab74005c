"""The features that plug into the worker, and the one list of which crawls get which."""

from dcrawl._frontier.room import Room
from dcrawl._worker.context import CrawlContext, WorkerContext
from dcrawl._worker.extension import Extension
from dcrawl._worker.extensions.jobs import HandlerJobs
from dcrawl._worker.extensions.render import RenderPool
from dcrawl._worker.extensions.reserve import MemoryReserve


class ExtensionFactory:
    """Builds each crawl's extensions, and owns what those of all crawls share."""

    def __init__(self, worker: WorkerContext) -> None:
        self.render_pool = RenderPool(worker)

    def build(self, crawl: CrawlContext) -> list[Extension]:
        """Return the extensions that the crawl's options ask for, in the order of their hooks."""
        options = crawl.options
        extensions: list[Extension] = []
        if options.since:
            from dcrawl._worker.extensions.recrawl import Recrawl

            extensions.append(Recrawl(crawl))
        if options.warc:
            from dcrawl._worker.extensions.archive import Archiving

            extensions.append(Archiving(crawl))
        if options.documents:
            from dcrawl._worker.extensions.documents import Documents

            extensions.append(Documents(crawl))
        if options.sitemaps:
            from dcrawl._worker.extensions.sitemaps import SitemapSniffing

            extensions.append(SitemapSniffing(crawl))
        if crawl.spider and crawl.spider.request_hook:
            from dcrawl._worker.extensions.spider import RequestHook

            extensions.append(RequestHook(crawl))
        if crawl.spider and crawl.spider.login_hook:
            from dcrawl._worker.extensions.spider.login import Login

            extensions.append(Login(crawl, tuple(extensions)))
        if options.render != "never":
            from dcrawl._worker.extensions.render.rendering import Rendering

            # The requests of a page in the browser pass through the extensions above.
            extensions.append(Rendering(crawl, self.render_pool, tuple(extensions)))
        if options.keeps_content or options.assets:
            from dcrawl._worker.extensions.content import ContentKeeping

            extensions.append(ContentKeeping(crawl))
        if crawl.spider:
            from dcrawl._worker.extensions.spider import ResponseHandlers

            extensions.append(ResponseHandlers(crawl))
        if options.follow_seed_redirects:
            from dcrawl._worker.extensions.seed_redirects import SeedRedirects

            extensions.append(SeedRedirects(crawl))
        if options.assets:
            from dcrawl._worker.extensions.assets import NestedAssets

            extensions.append(NestedAssets(crawl))
        if options.check_external or options.assets:
            from dcrawl._worker.extensions.link_checks import LinkChecks

            extensions.append(LinkChecks(crawl))
        room = Room(crawl.worker.config.store, only_for_rq_workers=not options.on_page)
        if options.on_page:
            extensions.append(HandlerJobs(crawl, room))
        return [*extensions, MemoryReserve(crawl, room)]

    def close(self) -> None:
        self.render_pool.close()
