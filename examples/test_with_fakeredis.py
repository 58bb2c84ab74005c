"""A test of code that uses dcrawl, with no Redis server and no network. Run it with pytest."""

import fakeredis
import pytest

import dcrawl

HOME = "https://shop.example/"
LINKS = {
    HOME: [HOME + "tea", HOME + "cups", "https://elsewhere.example/"],
    HOME + "tea": [HOME + "#top", HOME + "tea/green"],
    HOME + "tea/green": [HOME + "cups"],
    HOME + "cups": [HOME + "tea"],
}


class FakeShop:
    """Takes the place of HTTP."""

    def __init__(self):
        self.visits = []

    def get_urls(self, url):
        self.visits.append(url)
        return LINKS[url]


@pytest.fixture
def redis():
    return fakeredis.FakeRedis(server=fakeredis.FakeServer())


def test_every_page_of_the_shop_is_visited_once(redis):
    shop = FakeShop()
    crawl = dcrawl.Coordinator(redis).submit(HOME)

    dcrawl.Worker(redis, html_parser=shop).run(burst=True)  # returns when the crawl has ended

    assert crawl.status().state == "done"
    assert sorted(shop.visits) == sorted(LINKS)


def test_green_tea_is_more_than_one_click_away(redis):
    crawl = dcrawl.Coordinator(redis).submit(HOME, max_depth=1)

    dcrawl.Worker(redis, html_parser=FakeShop()).run(burst=True)

    assert {page.url for page in crawl.pages()} == {HOME, HOME + "tea", HOME + "cups"}
    assert crawl.status().skipped["max_depth"] == 1
