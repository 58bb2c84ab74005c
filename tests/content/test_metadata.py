import csv
import json

import pytest

from dcrawl._content.dates import iso_8601
from dcrawl._frontier.codec import add_content, pack_content
from dcrawl._model.page import Page, PageMetadata
from tests.content.support import URL, enriched
from tests.support.website import Answer


def metadata(markup):
    return enriched(markup, metadata=True).metadata


def json_ld(value):
    text = value if isinstance(value, str) else json.dumps(value)
    return f'<script type="application/ld+json">{text}</script>'


def test_meta_elements_and_open_graph():
    assert metadata("""<meta property="og:description" content=" About\n tides ">
        <meta property="og:locale" content="en_GB"><meta property="og:url" content="/tides">
        <meta property="article:author" content="https://social.example/ann">
        <meta name="DC.Creator" content="Ann"><meta name="DC.Creator" content="Bo">
        <meta property="article:published_time" content="2025-03-04T05:06:07.000Z">
        <meta http-equiv="last-modified" content="Wed, 05 Mar 2025 10:00:00 GMT">""") == (
        PageMetadata(
            *("About tides", "en-GB", "https://example.com/tides", "Ann, Bo"),
            *("2025-03-04T05:06:07+00:00", "2025-03-05T10:00:00+00:00"),
        )
    )


def test_json_ld_of_the_article_wins_and_its_references_are_followed():
    graph = [
        {"@type": "Review", "author": "Cy", "datePublished": "2020-01-01"},
        {"@type": "WebPage", "datePublished": "2021-01-01"},
        {"@type": ["BlogPosting"], "author": [{"@id": "#a"}, "Bo"], "datePublished": "May 2, 2025"},
        {"@type": "Person", "@id": "#a", "name": "Ann O&#39;Hara"},
    ]
    found = metadata('<meta name="author" content="Acme">' + json_ld({"@graph": graph}))
    assert (found.author, found.published) == ("Ann O'Hara, Bo", "2025-05-02")
    assert found.json_ld == [{"@graph": graph}]


def test_microdata_and_time_but_not_those_of_comments():
    found = metadata("""<div class="comment"><b itemprop="author">Cy</b></div>
        <article><h1>Tides</h1><p itemprop="author"><i itemprop="name">Ann</i>, our editor</p>
        <time datetime="2025-03-04">Tuesday</time>
        <meta itemprop="dateModified" content="2025/4/5"></article>""")
    assert (found.author, found.published, found.modified) == ("Ann", "2025-03-04", "2025-04-05")
    assert metadata('<head><meta itemprop="author" content="Bo">').author == "Bo"


def test_a_listing_has_no_date_of_its_own():
    item = '<article><h2>A post</h2><time datetime="2025-03-04"></time></article>'
    assert metadata(f"<h1>Blog</h1><div>{item * 3}</div>") == PageMetadata()


@pytest.mark.parametrize(
    "block",
    ["{", "", "7", "[" * 100_000, '{"a":' * 40 + "1" + "}" * 40, '{"a": 1' + "0" * 5000 + "}"],
    ids=lambda block: block[:8],
)
def test_broken_json_ld_costs_only_itself(block):
    assert metadata(json_ld(block) + json_ld({"a": 1})).json_ld == [{"a": 1}]


def test_odd_json_ld_can_be_stored():
    block = '//<![CDATA[\n{"a": "x\ny\\ud800", "b": 99999999999999999999999, "c": NaN};\n//]]>'
    page, copy = enriched(json_ld(block), metadata=True), Page(URL)
    add_content(copy, pack_content(page))
    assert copy.metadata.json_ld == [{"a": "x\ny?", "b": "99999999999999999999999", "c": None}]


def test_huge_json_ld_is_left_out_and_the_record_says_so():
    page = enriched(json_ld({"a": "x" * 2_000_000}) + json_ld({"b": 1}), metadata=True)
    assert (page.metadata.json_ld, page.cut) == ([{"b": 1}], "too_much_content")


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("2025-03-04 05:06:07 +0100", "2025-03-04T05:06:07+01:00"),
        ("20250304", "2025-03-04"),
        ("Tuesday, 4th of March 2025", "2025-03-04"),
        ("4.3.2025", "2025-03-04"),
        ("2025-03", "2025-03"),
        *((junk, None) for junk in ("03/04/2025", "2025-02-30", "0001-01-01T00:00:00", "today")),
    ],
)
def test_dates(written, expected):
    assert iso_8601(written) == expected


def test_in_tables_and_front_matter(dcrawl_cli, serve):
    site = serve({"/": Answer('<meta name="author" content="Ann"><p>Tides' + json_ld({"a": 1}))})
    options = "--metadata", "--content", "text", "--extract", "metadata=p"
    dcrawl_cli("crawl", site.url(), *options, "-o", "p.jsonl")
    dcrawl_cli("export", "p.jsonl", "-o", "p.csv")
    dcrawl_cli("export", "p.jsonl", "-o", "pages/")
    [row] = csv.DictReader((dcrawl_cli.folder / "p.csv").read_text().splitlines())
    assert (row["metadata_author"], row["metadata_json_ld"]) == ("Ann", '[{"a":1}]')
    assert row["metadata"] == "Tides"
    assert '\nauthor: "Ann"\n' in next(dcrawl_cli.folder.glob("pages/*/index.txt")).read_text()
