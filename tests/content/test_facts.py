import random

import pytest

from dcrawl._content.words import simhash
from tests.content.support import PROSE, URL, enriched, links

ROOT = "https://example.com/"


def test_extract():
    markup = """<h2>One <i>t</i>wo<br>three<script>no()</script></h2><h2 class="x"></h2>
        <a href="../a#b" rel="next">a</a><a>b</a><a href="mailto:c">c</a><pre>1\n 2</pre>
        <script type="application/ld+json">{"a": 1}</script><nav><b>menu</b></nav>"""
    rules = {"h": "h2, .x", "to": "a@href", "rel": "a @rel", "none": "h5", "pre": "pre"}
    rules |= {"data": "script[type*=json]", "menu": "nav b"}
    assert enriched(markup, extract=rules, content="text").extracted == {
        "h": ["One two three", ""],
        "to": [f"{ROOT}a#b", "mailto:c"],
        "rel": ["next"],
        "none": [],
        "pre": ["1\n 2"],
        "data": ['{"a": 1}'],
        "menu": ["menu"],
    }


def test_assets():
    markup = """<link rel="Shortcut Icon" href="/i.ico"><link rel=stylesheet href="/s.css#x">
        <link rel=canonical href="/no"><link rel=preload as=font href="/f.woff2">
        <script src="//cdn.example/a.js"></script><script>inline()</script>
        <picture><source srcset="/1.webp, /w_2,h_2.webp 2x,/3.webp 3x"><img src="/1.png"></picture>
        <img src="/1.png"><img src=""><img src="data:," data-src="/late.png">
        <video poster="/p.jpg"><source src="/v.mp4"></video>
        <object data="/o.svg"><embed src="/e.svg"></object><object></object>"""
    paths = [
        "1.webp",
        "w_2,h_2.webp",
        "3.webp",
        "1.png",
        "late.png",
        "p.jpg",
        "v.mp4",
        "o.svg",
        "e.svg",
    ]
    assert enriched(markup, assets=True).assets == [
        f"{ROOT}i.ico",
        f"{ROOT}s.css",
        f"{ROOT}f.woff2",
        "https://cdn.example/a.js",
        *(ROOT + path for path in paths),
    ]


def test_audit():
    markup = f"""<html lang="en-GB"><meta name="Description" content=" On\n tides ">
        <link rel="canonical" href="/tides#top"><nav id="menu">{links("menu")}</nav>
        <h1 id="a">High <i>water</i><a href="#a">¶</a></h1><a name="old"></a>
        <h1><img src="l.png" alt="Low"></h1><p id="a">It's high — 潮汐"""
    audit = enriched(markup, audit=True).audit
    assert (audit.description, audit.language) == ("On tides", "en-GB")
    assert (audit.h1, audit.canonical) == (["High water", "Low"], f"{ROOT}tides")
    assert (audit.ids, audit.words, audit.robots) == (["menu", "a", "old"], 6, [])


def test_robots_directives_are_those_meant_for_this_crawler():
    markup = """<meta name=robots content="NoIndex, max-snippet:20">
        <meta name=dcrawl content=noarchive><meta name=otherbot content=none>"""
    header = "noindex, nosnippet\notherbot: none, notranslate\ndcrawl: nofollow"
    robots = enriched(markup, {"x-robots-tag": header}, audit=True).audit.robots
    assert robots == ["noindex", "max-snippet:20", "noarchive", "nosnippet", "nofollow"]


def test_anchors():
    markup = """<a href="#x">here</a><a href="#x">here</a><a href="#x">again</a><a href="#">top</a>
        <nav hidden><a href="/a#b%20c "><img src=i alt="A"></a></nav><a href="mailto:a">no</a>
        <map><area href="/m" alt="map"></map>"""
    assert enriched(markup, audit=True).audit.anchors == [
        (f"{URL}#x", "here"),
        (f"{URL}#x", "again"),
        (URL, "top"),
        (f"{ROOT}a#b%20c", "A"),
        (f"{ROOT}m", "map"),
    ]


def test_anchors_lead_where_the_links_do():
    hrefs = ["", "?q=é#é", "a #b", "HTTP://u:p@Other.example:80/./x", "#f", "\\b", " c\n"]
    markup = '<meta charset=latin1><base href="/v2/">'
    markup += "".join(f'<a href="{href}">x</a>' for href in hrefs)
    page = enriched(markup.encode("latin-1"), audit=True)
    assert {url.partition("#")[0] for url, _ in page.audit.anchors} == set(page.links)


def distance(one, other):
    return (int(one, 16) ^ int(other, 16)).bit_count()


def essay(seed, length=600):
    choose = random.Random(seed).randrange
    return [f"word{choose(1 + choose(2000))}" for _ in range(length)]


@pytest.mark.parametrize("seed", range(5))
def test_simhash_tells_edits_from_other_pages(seed):
    def of(words):
        markup = f"<nav>{links('menu', 200)}</nav><p>{PROSE}<p>{' '.join(words)}"
        return enriched(markup, audit=True).audit.simhash

    original, edited = essay(seed), essay(seed)
    edited[50] = edited[200] = edited[400] = "changed"
    assert distance(of(original), of(edited)) <= 3
    assert distance(of(original), of(essay(seed + 100))) > 16


def test_simhash_ignores_dates_but_not_other_numbers():
    assert simhash("Built 2031-01-02T10:00:01") == simhash("Built 2032-11-12T09:30:00")
    assert simhash("Built on 3 March 2031") == simhash("Built on Jan. 12, 2032")
    assert distance(simhash("Item 1 costs 20"), simhash("Item 2 costs 35")) > 3
    assert simhash(" — ") is None
