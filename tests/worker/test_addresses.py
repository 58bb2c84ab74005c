"""The address guard, on loopback servers of which one is made to count as public."""

import pytest

import dcrawl
from dcrawl import Coordinator, Worker
from tests.support.addresses import PRIVATE, PUBLIC
from tests.support.website import Answer, html, moved, plain

pytestmark = pytest.mark.parametrize("transport", ["curl", "requests"])


def test_a_public_site_cannot_point_its_name_at_a_private_address(network, transport):
    def last_public_answer(hit):
        network.point("site.test", PRIVATE)
        return Answer('<a href="/a">', headers={"Content-Type": "text/html", "Connection": "close"})

    public, private = network.serve_both({"/": last_public_answer}, {"*": html()})
    network.point("site.test", PUBLIC)
    pages = dcrawl.crawl(f"http://site.test:{public.server_port}/", transport=transport)
    assert [page.error for page in pages] == [None, "private_address"]
    assert private.connections == 0


@pytest.mark.parametrize(
    "lure", [moved, lambda url: plain(f"Sitemap: {url}")], ids=["redirect", "sitemap"]
)
def test_nor_lead_there_through_robots_txt(network, transport, lure):
    private = network.serve({"*": html()}, PRIVATE)
    public = network.serve({"/robots.txt": lure(private.url("/x")), "/": html()})
    [page] = dcrawl.crawl(public.url(), transport=transport, sitemaps=True)
    assert (page.status, private.connections) == (200, 0)


def test_a_public_only_worker_refuses_a_private_seed(network, transport, redis_client):
    private = network.serve({"*": html()}, PRIVATE)
    crawl = Coordinator(redis_client).submit(private.url(), transport=transport)
    Worker(redis_client, public_only=True).run(burst=True)
    status = crawl.status()
    assert (status.state, status.errors, private.connections) == (
        "failed",
        {"private_address": 1},
        0,
    )


def test_a_public_only_crawl_cannot_name_a_private_proxy(serve, transport):
    proxy = serve({"*": html()})
    options = {"proxy": proxy.origin, "public_only": True, "transport": transport}
    assert [p.error for p in dcrawl.crawl("http://site.test/", **options)] == ["private_address"]
    assert proxy.log == []
