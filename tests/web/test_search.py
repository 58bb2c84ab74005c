import pytest

from dcrawl._web.search import Search


@pytest.mark.parametrize(
    ("typed", "text"),
    [
        ("caf\u00e9", "Cafe\u0301 Central"),
        ("cafe\u0301", "CAF\u00c9"),
        ("cafe", "Caf\u00e9"),
        ("café", "https://a.test/caf%C3%A9"),
        ("caf%c3%a9", "Café"),
        ("10 km", "10\u00a0km"),
        ("\u00a0red\u202f shoes\u200b ", "https://a.test/red%20shoes"),
        ("it\u2019s", "It's"),
        ("STRASSE", "Straße"),
        ("100%", "100% wool"),
        ("münchen.test/a", "https://xn--mnchen-3ya.test/a"),
        ("http://a.test/x", "https://a.test/x"),
        ("HTTPS://a.test:443/x#top", "https://a.test/x"),
        ("http://", "http://a.test/"),
        ("한", "\u1112\u1161\u11ab"),
    ],
)
def test_text_is_found_as_it_is_typed(typed, text):
    assert Search(typed).finds(None, text)


@pytest.mark.parametrize(
    ("typed", "text"),
    [
        ("café", "cafeteria"),
        ("http://", "https://a.test/"),
        ("https://a.test/", "https://data.test/"),
        ("caf%E9", "cafe"),
        ("xn--0", "a.test"),
    ],
)
def test_other_text_is_not(typed, text):
    assert not Search(typed).finds(text)


def test_a_site_is_found_by_any_of_its_urls():
    sites = "shop.test", "www.news.test", "workshop.test", "xn--mnchen-3ya.test"
    for typed, found in {
        "https://shop.test/a?b": ["shop.test"],
        "http://www.shop.test:8080": ["shop.test"],
        "news.test/": ["www.news.test"],
        "https://sho": ["shop.test"],
        "SHOP": ["shop.test", "workshop.test"],
        "München": ["xn--mnchen-3ya.test"],
        "mailto:a": [],
    }.items():
        assert list(filter(Search(typed).finds_site, sites)) == found
