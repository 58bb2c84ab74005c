import re
import warnings

import pytest

from dcrawl._web import patterns
from dcrawl._web.patterns import UrlPatterns
from dcrawl._web.urls import normalize

SLUG = "/" + "how-to-keep-ferns-alive-through-a-dry-winter" * 40


def matches(pattern, path):
    return normalize(path, "http://site.test/") in UrlPatterns([pattern])


@pytest.mark.parametrize(
    ("pattern", "found_in", "not_in"),
    [
        ("/menü/", "/menü/a", "/menu/a"),
        ("/menü/", "/men%c3%bc/", "/menü%2F"),
        ("/menü/", "/menu\u0308/", "/"),
        ("(?i)/MENÜ/", "/menü/", "/"),
        (r"/menü/\w+$", "/menü/größe", "/menü/a.b"),
        ("/[一-龥]+$", "/新聞", "/news"),
        ("/my files/", "/my%20files/a", "/myfiles/"),
        ("//bücher\\.test/", "//bücher.test/", "/"),
        ("/menü/|/caf%C3%A9/", "/café/", "/"),
        ("^(?!.*/menü/)", "/a", "/menü/"),
        ("/men%c3%bc/", "/menü/", "/menu/"),
        ("/men%C3%BC/", "/men%c3%bc/", "/MEN%c3%bc/"),
        ("=a%2fb", "/?to=a%2Fb", "/?to=a/b"),
        (r"filter\[color\]", "/?filter%5Bcolor%5d=red", "/?filter%255Bcolor%255D=red"),
        (r"filter%5Bcolor\%5d", "/?filter[color]=red", "/?filterc=red"),
        (r"filter\[größe\]", "/?filter%5Bgr%C3%B6%C3%9Fe%5D=1", "/"),
        (r"^(?!.*filter\[)", "/a", "/?filter%5Bcolor%5D=red"),
        ("/{id}", "/{id}", "/id"),
        ('q="it\'s"', '/?q="it\'s"', "/?q=its"),
        ("%5[BD]", "/?a%5B", "/?a["),
        (r"=[\w%ab]+$", "/?q=a%5B", "/?q=a["),
    ],
)
def test_urls_match_as_people_type_them(pattern, found_in, not_in):
    assert matches(pattern, found_in)
    assert not matches(pattern, not_in)


@pytest.mark.parametrize(
    "pattern",
    [
        *(
            "",
            "%C3%BC",
            "^(?!.*%C3%BC)",
            "/[^ ]+b$",
            r"(?x) /a \Z",
            r"/(\w)\1",
            "/a{,2}$",
            "a{2}",
            "a{02}",
        ),
        *(
            "[[:alpha:]]",
            "/{id}",
            "/b{e}(?=)",
            r"(?<!/)a",
            r"(?P<n>a)++$",
            r"\N{DIGIT ONE}",
            "[:/]a",
        ),
    ],
)
def test_a_pattern_means_what_it_does_to_re(pattern):
    with warnings.catch_warnings(action="ignore"):
        compiled = re.compile(pattern)
    for path in "/a", "/aa", "/aaa", "/a%20b", "/men%C3%BC/", "/a]", "/?/{id}", "/1":
        assert matches(pattern, path) == bool(compiled.search(f"http://site.test{path}")), path


@pytest.mark.parametrize(
    "pattern", [r"/(\w+-?)+\.pdf$", r"(.*)*(.*)*\.pdf", r"/(\w|[a-z]|-)+\.pdf"]
)
def test_nested_repeats_get_the_right_answer_on_a_long_url(pattern, caplog):
    assert not matches(pattern, SLUG)
    assert matches(pattern, f"{SLUG}!/a.pdf")
    assert not caplog.records


def test_a_search_that_must_backtrack_is_given_up_with_a_warning(monkeypatch, caplog):
    monkeypatch.setattr(patterns, "_LONGEST_SEARCH", 0.001)
    assert not matches(r"/(\w|\w\w|-)+\1$", SLUG + "!")
    assert "takes too long" in caplog.text
