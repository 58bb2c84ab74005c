import pytest
from hypothesis import given
from hypothesis import strategies as st

from dcrawl._web.agents import product_token
from dcrawl._web.directives import header_forbids_following, meta_is_for
from dcrawl._web.robots import (
    MAX_CRAWL_DELAY,
    MAX_ROBOTS_BYTES,
    MAX_WILDCARDS,
    Robots,
)
from tests.web.strategies import jumbles

EVERYONE = b"User-agent: *\n"


def refused(body, paths="/a /b /c", user_agent="DCrawl/1.0 (like otherbot)"):
    robots = Robots(body, user_agent)
    return " ".join(p for p in paths.split() if not robots.allows(f"http://site.test{p}"))


@pytest.mark.parametrize("body", [b"", b"<html>", b"Disallow: /", EVERYONE + b"Disallow:"])
def test_without_rules_all_is_allowed(body):
    assert refused(body) == ""
    assert Robots(body, "dcrawl").crawl_delay == 0.0


@pytest.mark.parametrize("name", [b"dcrawl", b"DCRAWL/2.0", b"dcrawl # us", b"dcrawl*"])
def test_our_own_group_replaces_the_one_for_everyone(name):
    assert refused(EVERYONE + b"Disallow: /a\nUser-agent: %s\nDisallow: /b" % name) == "/b"


@pytest.mark.parametrize("name", [b"dc", b"crawl", b"dcrawl-news", b"otherbot", b"*bot", b""])
def test_other_agents_groups_are_not_ours(name):
    assert refused(EVERYONE + b"Disallow: /a\nUser-agent: %s\nDisallow: /b" % name) == "/a"


def test_an_empty_group_of_our_own_allows_all():
    assert refused(EVERYONE + b"Disallow: /\nUser-agent: dcrawl") == ""


def test_a_user_agent_without_a_token_gets_the_group_for_everyone():
    assert refused(EVERYONE + b"Disallow: /a\nUser-agent:\nDisallow: /b", user_agent="()") == "/a"


def test_groups_merge_and_only_a_rule_ends_a_list_of_agents():
    body = b"""
        User-agent: dcrawl
        Sitemap: http://site.test/map.xml
        Unknown: field
        Crawl-delay: 2

        User-agent: otherbot
        Disallow: /a
        User-agent: thirdbot
        Disallow: /b
        User-agent: dcrawl
        Disallow: /c
    """
    assert refused(body) == "/a /c"
    assert [Robots(body, name).crawl_delay for name in ("dcrawl", "otherbot")] == [2.0, 0.0]


@pytest.mark.parametrize(
    ("rules", "paths", "expected"),
    [
        (b"Disallow: /", "/ /robots.txt", "/"),
        (b"Disallow: /a\nAllow: /a/b", "/a/a /a/b /A", "/a/a"),
        (b"Disallow: /a\nAllow: /a", "/a", ""),
        (b"Disallow: /*.pdf$", "/d/a.pdf /a.pdf?x", "/d/a.pdf"),
        (b"Disallow: /*?", "/a /a? /a?b", "/a? /a?b"),
        (b"Disallow: /%7Ea", "/~a /%7ea", "/~a /%7ea"),
        (b"Disallow: /a b # note", "/a /a%20b", "/a%20b"),
        ("Disallow: /é".encode(), "/%c3%a9 /%C3%A8", "/%c3%a9"),
        (b"Disallow: /\xf8", "/%F8 /%F9", "/%F8"),
        ("Disallow: /a\u2028b".encode(), "/a /a%E2%80%A8b", "/a%E2%80%A8b"),
        (b"# \x0c\xc2\x85Disallow: /", "/a", ""),
    ],
)
def test_matching(rules, paths, expected):
    assert refused(EVERYONE + rules, paths) == expected


@pytest.mark.parametrize(
    "body",
    [
        b"\xef\xbb\xbfUser-agent: *\nDisallow: /a",
        b"user-agent:*\r# \xff\r\n\tDISALLOW : /a ",
        b"User agent *\nDissalow /a",
    ],
)
def test_untidy_files_are_understood(body):
    assert refused(body) == "/a"


@pytest.mark.parametrize(
    ("value", "seconds"),
    [(b"0.5", 0.5), (b"86400", MAX_CRAWL_DELAY), (b"-1", 0.0), (b"nan", 0.0), (b"soon", 0.0)],
)
def test_crawl_delay(value, seconds):
    assert Robots(EVERYONE + b"Crawl-delay: " + value, "dcrawl").crawl_delay == seconds


@pytest.mark.parametrize("beyond", [b"", b"b\nDisallow: /c\n"])
def test_a_rule_cut_by_the_size_limit_is_dropped(beyond):
    body = (EVERYONE + b"Disallow: /a\nDisallow: /").rjust(MAX_ROBOTS_BYTES)
    assert refused(body + beyond) == "/a"


def test_sitemaps_belong_to_no_group():
    body = b"Sitemap: /1.xml\nUser-agent: other\nSITE-MAP:http://a.test/\xc3\xa9 # 2\nSitemap:"
    assert Robots(body, "dcrawl").sitemaps == ["/1.xml", "http://a.test/%C3%A9"]


def test_past_the_limit_on_wildcards_the_longest_patterns_are_ignored():
    filler = b"".join(b"Disallow: /*filler%05d\n" % n for n in range(MAX_WILDCARDS))
    body = EVERYONE + filler + b"Disallow: /*/longer-than-those\nDisallow: /*.pdf\nDisallow: /b\n"
    assert refused(body, "/a.pdf /b /filler00000 /a/longer-than-those") == "/a.pdf /b /filler00000"


lines = jumbles(
    *(
        "\nUser-agent:",
        "\nDisallow:",
        "\nAllow:",
        "\nCrawl-delay:",
        "dcrawl",
        "*",
        "/",
        "$",
        "%",
        "9",
    )
).map(lambda text: text.encode(errors="surrogatepass"))


@given(st.lists(lines | st.binary()).map(b"".join))
def test_no_bytes_spoil_the_group_that_follows_them(noise):
    body = noise + b"\nUser-agent: ourbot\nDisallow: /a"
    assert refused(body, user_agent="ourbot") == "/a"
    assert 0 <= Robots(body, "dcrawl").crawl_delay <= MAX_CRAWL_DELAY


def test_the_line_against_a_url_is_the_longest_of_our_own_group():
    body = b"\xef\xbb\xbfUser-agent: other\r\nDisallow: /a/b\r\n\r\n" + EVERYONE
    body += b"Disallow: /a\n dissalow /a/b # why\nAllow: /a/b/c\nDisallow: /*.pdf$\nDisallow: /\xf8"
    robots = Robots(body, "dcrawl")
    paths = ["/a", "/a/b", "/a/b/c", "/a/x.pdf", "/%F8", "/z"]
    lines = [robots.line_against(f"http://site.test{path}") for path in paths]
    assert [line and line.number for line in lines] == [5, 6, None, 8, 9, None]
    assert lines[1].written == b"dissalow /a/b"


@pytest.mark.parametrize(
    ("rules", "path", "is_allowed"),
    [
        ("Disallow: /private/\nAllow: /*?page=", "/private/a?page=2", False),
        ("Allow: /public/\nDisallow: /*?a&b", "/public/?a&b", True),
        ("Allow: /éé\nDisallow: /*.html", "/%C3%A9%C3%A9.html", False),
        ("Allow: /é\nDisallow: /%C3%A9", "/%C3%A9", True),
        ("Disallow: /\nAllow: /$", "/", True),
        ("Disallow: /\nAllow: /a/index.html", "/a/", True),
        ("Disallow: /a%2fb", "/a/b", True),
        ("Disallow: /a%2A", "/ab", True),
        ("Disallow: /ab*b$", "/ab", True),
        ("Disallow: /a*b$", "/abab", False),
    ],
)
def test_the_rule_with_the_most_octets_wins(rules, path, is_allowed):
    assert refused(EVERYONE + rules.encode(), path) == ("" if is_allowed else path)


@pytest.mark.parametrize(
    ("user_agent", "expected"),
    [
        ("Mozilla/5.0 (compatible; FernBot/0.1; +http://site.test/bot)", "/b"),
        ("Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko; compatible; FernBot) Chrome/9", "/b"),
        ("Mozilla/5.0 (X11; Linux) Chrome/120.0 Safari/537.36 FernBot/2", "/b"),
        ("Mozilla/5.0 (compatible; MSIE 9.0; Windows NT 6.1)", "/a"),
        ("Moss/1.0 (compatible; FernBot/0.1)", "/a"),
    ],
)
def test_a_name_is_found_inside_an_agent_like_a_browsers(user_agent, expected):
    body = EVERYONE + b"Disallow: /a\nUser-agent: FernBot\nUser-agent: MSIE\nDisallow: /b"
    assert refused(body, user_agent=user_agent) == expected
    assert header_forbids_following("fernbot: nofollow", user_agent) == (expected == "/b")
    assert meta_is_for("FernBot", user_agent) == (expected == "/b")


@pytest.mark.parametrize(
    ("comment", "token"),
    [
        ("compatible; Linux x86_64; Mail.RU_Bot/2.0; +http://site.test/bot", "mail.ru_bot"),
        ("compatible; +http://site.test; Fern/1.0", "fern"),
        ("compatible; me@site.test; X11; U; Windows NT 10.0; Fern", "fern"),
        ("compatible; Fern; like MossBot/2.1", "fern"),
        ("compatible; Linux-Fern/1.0", "linux-fern"),
        ("compatible; MSIE 9.0; Windows NT 6.1; Trident/5.0; Fern.Bot/1", "fern.bot"),
        ("compatible; MSIE 9.0; Windows NT 6.1; Trident/5.0", "mozilla"),
        ("compatible; Linux; http://site.test/bot/", "mozilla"),
    ],
)
def test_a_platform_or_an_address_is_not_the_name(comment, token):
    assert product_token(f"Mozilla/5.0 ({comment})") == token
