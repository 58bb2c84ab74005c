import dcrawl


def crawl(site, spider, **options):
    """Crawl a Website. Return its records by path, and the last status."""
    running = dcrawl.crawl(site.url(), spider=spider, **options)
    pages = {page.url.removeprefix(site.origin): page for page in running}
    return pages, running.status()
