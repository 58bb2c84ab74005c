import random

from hypothesis import given
from hypothesis import strategies as st
from xxhash import xxh3_64_hexdigest

from dcrawl._analysis.report import skipped
from dcrawl._analysis.report.similar import NEAR_BITS, near_groups
from tests.report.support import audited, column, metadata, moved, page, report_on, url, urls


def test_duplicates_are_told_by_their_text_unless_they_have_none():
    no_text = xxh3_64_hexdigest(b"")
    report = report_on(
        *[page(path, content_hash="same", text_hash="1") for path in ("/", "/index.html")],
        *[page(path, text_hash="2") for path in ("/a", "/a?print")],
        *[page(path, text_hash=no_text) for path in ("/frames", "/pictures")],
        *[page(path, text_hash="3", script_shell=True) for path in ("/app", "/other-app")],
        *[page(path, text_hash="4", status=404) for path in ("/gone", "/lost")],
    )
    assert [(row["match"], row["urls"]) for row in report["duplicates"]] == [
        ("same bytes", urls("/", "/index.html")),
        ("same text", urls("/a", "/a?print")),
    ]


def test_near_duplicates_leave_out_copies_and_very_short_pages():
    def similar(path, bits, words=100, **fields):
        return audited(path, words=words, simhash=f"{bits:016x}", fields=fields)

    report = report_on(
        similar("/", 0),
        similar("/copy", 0, text_hash="/"),
        similar("/near", 0b101),
        similar("/short", 0b1, words=5),
        similar("/far", 0xFFFF),
    )
    assert column(report["near_duplicates"], "urls") == [urls("/", "/near")]


def test_the_index_finds_what_comparing_all_pairs_finds():
    rng = random.Random(1)
    hashes = [rng.getrandbits(64) for _ in range(1000)]
    hashes += [h ^ sum(1 << b for b in rng.sample(range(64), rng.randrange(10))) for h in hashes]
    pairs = [
        [n, n + 1000]
        for n in range(1000)
        if (hashes[n] ^ hashes[n + 1000]).bit_count() <= NEAR_BITS
    ]
    assert near_groups((simhash, n) for n, simhash in enumerate(hashes)) == pairs


def test_titles_are_those_of_distinct_working_pages():
    report = report_on(
        audited("/", "/untitled", fields={"title": "Shop"}),
        page("/a", title="Shop"),
        page("/copy", title="Shop", text_hash="/"),
        audited("/defers", canonical=url("/"), fields={"title": "Shop"}),
        page("/gone", title="Shop", status=404),
        page("/untitled", title=None),
        page("/manual.pdf", title=None, content_type="application/pdf"),
    )
    assert report["repeated_titles"] == [{"title": "Shop", "urls": urls("/", "/a")}]
    assert report["missing_titles"] == [{"url": url("/untitled"), "inlinks": 1}]


def test_descriptions_headings_and_indexing():
    report = report_on(
        audited("/", description=None, h1=[""]),
        audited("/a", description="Same", h1=["One", "Two"], robots=["noindex"]),
        audited("/b", description="Same", canonical=url("/gone")),
        audited("/c", canonical=url("/old")),
        audited("/d", canonical="https://unfetched.example/"),
        page("/gone", status=404),
        moved("/old", "/c"),
    )
    assert column(report["missing_descriptions"]) == urls("/")
    assert column(report["repeated_descriptions"], "urls") == [urls("/a", "/b")]
    assert column(report["headings"], "problem") == ["no h1", "several h1"]
    problems = ["noindex", "canonical is broken", "canonical redirects"]
    assert column(report["indexing"], "problem") == problems


@given(
    st.lists(st.integers(0, 9) | st.lists(st.integers(0, 9), max_size=3), min_size=10, max_size=10)
)
def test_clicks_are_the_fewest_and_a_redirect_adds_none(graph):
    """A number redirects, and a list links."""
    paths = ["/", *(f"/{n}" for n in range(1, 10))]
    pages = [
        moved(path, paths[to]) if isinstance(to, int) else page(path, *(paths[n] for n in to))
        for path, to in zip(paths, graph, strict=True)
    ]
    best = {0: 0}
    for _ in graph:
        for here, clicks in list(best.items()):
            to = graph[here]
            for there, cost in [(to, 0)] if isinstance(to, int) else [(n, 1) for n in to]:
                best[there] = min(best.get(there, 99), clicks + cost)
    assert column(report_on(*pages)["urls"], "clicks") == [best.get(n) for n in range(10)]


def test_deep_slow_and_large_pages():
    report = report_on(
        page("/", "/1", elapsed=0.9, size=499_999),
        *[page(f"/{n}", f"/{n + 1}") for n in range(1, 6)],
        page("/slow", elapsed=1.5),
        page("/photo.jpg", size=900_000, elapsed=2, checked_as="asset", content_type="image/jpeg"),
        page("https://elsewhere.example/", size=900_000, elapsed=9, checked_as="external"),
    )
    assert column(report["deep"]) == urls("/5", "/4")
    assert column(report["slow"]) == urls("/photo.jpg", "/slow")
    assert column(report["large"]) == urls("/photo.jpg")


def test_orphans_are_listed_pages_that_no_path_reaches():
    from_sitemap = {"depth": 0, "parent": url("/sitemap.xml")}
    pages = [
        page("/", "/linked", "/unlisted"),
        page("/unlisted"),
        page("/linked", **from_sitemap),
        page("/island", "/shore", **from_sitemap),
        page("/shore", "/island", parent=url("/island")),
        moved("/old", "/new", **from_sitemap),
        page("/new", depth=0, parent=url("/old")),
    ]
    listed = metadata(sitemaps=True, sitemap=["/", "/linked", "/island", "/shore", "/old"])
    report = report_on(*pages, metadata=listed)
    assert column(report["orphans"]) == urls("/island", "/shore", "/new")
    assert column(report["unlisted"]) == urls("/unlisted")

    alone = report_on(*pages)
    assert (column(alone["orphans"]), alone["unlisted"]) == (urls("/island", "/new"), None)


def test_a_plain_crawl_says_which_sections_need_which_option():
    report = report_on(moved("/", "/a"), page("/a", depth=0), metadata=metadata())
    assert report["broken_fragments"] is report["orphans"] is None
    assert report["needs"]["broken_fragments"] == ["--audit"]
    assert report["needs"]["orphans"] == ["--sitemaps"]
    assert report["needs"]["broken"] == ["--check-external", "--assets"]
    assert report["caveats"] == []


def test_skipped_urls_come_with_their_reasons():
    ending = metadata(
        robots=b"User-agent: *\nDisallow: /private", exclude=["cart"], nofollow=True, max_depth=1
    )
    report = report_on(
        page("/", "/a", "/private", "/cart", "/ad", "https://x.example/", nofollow=urls("/ad")),
        page("/a", "/b", "/c"),
        metadata=ending,
    )
    rows = {row["reason"]: row for row in report["skipped"]}
    assert {reason: row["urls"] for reason, row in rows.items()} == {
        "max_depth": urls("/b", "/c"),
        "robots": urls("/private"),
        "exclude": urls("/cart"),
        "nofollow": urls("/ad"),
        "off_site": ["https://x.example/"],
    }
    assert "Disallow: /private" in rows["robots"]["details"][0]
    assert report["caveats"][0].startswith("2 URLs of the site went unvisited")


def test_past_the_limit_skipped_urls_are_counted_and_the_most_linked_listed(monkeypatch):
    monkeypatch.setattr(skipped, "MOST_LISTED", 1)
    [row] = report_on(page("/", "/a", "/x", "/y"), page("/a", "/y"))["skipped"]
    assert (row["count"], row["urls"]) == (2, urls("/y"))


def test_an_asset_on_a_private_address_leaves_no_page_unvisited():
    ending = metadata(skipped={"check_private": 1}, assets=True)
    report = report_on(page("/", assets=["http://router.internal/a.png"]), metadata=ending)
    assert "private address" in report["skipped"][0]["explanation"]
    assert report["caveats"] == []
