import pytest

import dcrawl
from tests.support.addresses import network as network


@pytest.fixture(params=["curl", "requests"])
def crawl(request):
    """Crawls a Website, and gives its records by path."""

    def run(site, start="/", **options):
        pages = list(dcrawl.crawl(site.url(start), transport=request.param, **options))
        by_path = {page.url.removeprefix(site.origin): page for page in pages}
        assert len(by_path) == len(pages)
        return by_path

    return run
