import pytest

from dcrawl._model.page import Audit, Page, PageMetadata
from dcrawl._results.formats.sitemap_urls import listed_urls
from tests.results.sources import HOME


def page(path, canonical=None, **facts):
    if canonical and "//" not in canonical:
        canonical = HOME + canonical
    return Page(HOME + path, 200, audit=Audit(canonical=canonical, **facts))


def moved(path, target):
    return Page(HOME + path, 301, redirect_to=HOME + target)


def listed(pages):
    return sorted(entry.url.removeprefix(HOME) for entry in listed_urls(pages))


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        (HOME + "a|b^[c]?d[]={e}`\\", "a%7Cb%5E%5Bc%5D?d%5B%5D=%7Be%7D%60%5C"),
        (HOME + "100%?a=%zz%C3%A9é", "100%25?a=%25zz%C3%A9%C3%A9"),
        (HOME + "a;b=c,d:@!$&'()*+~?e/?", "a;b=c,d:@!$&'()*+~?e/?"),
        (HOME + "#/a#b", "#/a%23b"),
        ("http://[::1]:81/[a]", "http://[::1]:81/%5Ba%5D"),
    ],
)
def test_urls_are_spelt_as_rfc_3986_allows(url, expected):
    assert listed([Page(url, 200)]) == [expected]


@pytest.mark.parametrize(
    ("pages", "expected"),
    [
        ([page("a", "c"), page("b", "c"), page("c", "c")], ["c"]),
        ([page("a", "unfetched"), page("b", "unfetched")], ["unfetched"]),
        ([Page(HOME + "a", 200, metadata=PageMetadata(canonical=HOME + "b"))], ["b"]),
        ([page("a", "b"), page("b", "c")], ["c"]),
        ([page("a", "b"), page("b", "gone"), Page(HOME + "gone", 404)], ["b"]),
        ([page("a", "old"), moved("old", "b"), page("b")], ["b"]),
        ([page("a/", "a"), moved("a", "a/")], ["a/"]),
        ([page("a", "b"), page("b", robots=["noindex"])], []),
        ([page("a", "https://live.test/a")], ["a"]),
        ([page("a", "http://b.test/"), Page("http://b.test/", 200)], ["http://b.test/"]),
        ([page("a|b"), page("a%7Cb")], ["a%7Cb"]),
        ([page("x" * 3000, "a"), page("b", "y" * 3000)], ["a", "b"]),
    ],
)
def test_a_page_is_listed_once_under_its_canonical_url(pages, expected):
    assert listed(pages) == listed(reversed(pages)) == expected


def test_of_pages_that_name_each_other_one_is_listed():
    assert len(listed([page("a", "b"), page("b", "a"), page("c", "a")])) == 1
