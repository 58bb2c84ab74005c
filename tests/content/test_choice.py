"""What the model chooses on pages that are long enough for it to have a say."""

import itertools
import math
import random
from pathlib import Path

import msgspec
import pytest

from dcrawl._content.main_content import model
from tests.content.support import PROSE, links, markdown, text

PARAGRAPHS = "".join(f"<p>{n}. {PROSE}</p>" for n in range(6))
CARDS = "".join(
    f'<div class="card"><img src="/{n}.jpg"><h3><a href="/{n}">Teaser {n}</a></h3>'
    "<div>A teaser of what else there is to read on the sea.</div></div>"
    for n in range(4)
)
EXTRAS = (
    '<div class="author-bio"><img src="/me.jpg"><p>Teaser: Ann writes about the sea.</p></div>'
    f'<div class="related"><h2>Read more teasers</h2>{CARDS}</div>'
    '<div class="newsletter"><p>Sign up for teasers</p><input><button>Go</button></div>'
)
CONSENT = "<p>We and our partners store cookies to measure what you read here.</p>" * 30


def post(inside="", after="", paragraphs=PARAGRAPHS):
    body = f'<div class="entry-content">{paragraphs}{inside}{paragraphs}{after}</div>'
    return f"<article><h1>Tides</h1>{body}</article>{EXTRAS}"


@pytest.mark.parametrize(
    "sentence",
    [
        PROSE,
        "潮汐は月に従い、毎日およそ五十分ずつ遅れて訪れる。" * 8,
        "Приливы следуют за Луной. " * 15,
    ],
    ids=["English", "Japanese", "Russian"],
)
def test_an_article_comes_whole_and_without_its_extras(sentence):
    paragraphs = [f"{n}. {sentence.strip()}" for n in range(6)]
    found = text(post(paragraphs="".join(f"<p>{words}</p>" for words in paragraphs)))
    assert found == "\n\n".join(["Tides", *paragraphs, *paragraphs])


@pytest.mark.parametrize(
    "inset",
    [
        '<div class="note"><p>KEPT</p></div>',
        f'<ul class="simple"><li>{links("see")}<li>KEPT</ul>',
        '<div class="wp-caption"><a href="/big"><img src="/KEPT.png"></a><p>Photo: Ann</p></div>',
        '<div class="widget"><pre>KEPT</pre><button>Copy</button></div>',
        '<div class="meta"><table><tr><th>Date<tr><td>KEPT</table></div>',
        '<div class="promo"><div class="title"><h2>KEPT</h2></div></div>',
    ],
)
def test_what_stands_within_the_text_stays(inset):
    assert "KEPT" in markdown(post(inset))


@pytest.mark.parametrize(
    "last",
    [
        '<div class="figure"><img src="/a.png"><p>KEPT</p></div>',
        '<section class="release-date"><h2>When</h2><p>KEPT is in May.</p></section>',
    ],
)
def test_a_plain_page_keeps_its_last_part(last):
    assert "KEPT" in text(f"<main><h1>Tides</h1>{PARAGRAPHS}{last}</main>")


def test_a_time_at_the_end_of_an_article_is_no_footer():
    assert "06:12:30" in text(f"<h1>Tides</h1><p>{PROSE}</p><div>High water: 06:12:30</div>")


def test_tabs_stay_together():
    labels = '<div role="tablist"><b role="tab">Ebb</b><b role="tab">Flood</b></div>'
    panels = (
        f'<div role="tabpanel">{PARAGRAPHS}</div><div role="tabpanel" hidden>{links("in")}</div>'
    )
    found = text(post(after=f"<div>{labels}{panels}</div>"))
    assert all(words in found for words in ("Ebb", "Flood", "in number 4"))


@pytest.mark.parametrize("wrapper", ["main", "div"])
def test_a_manual_loses_nothing(wrapper):
    sections = (
        f'<div class="toc"><p>Contents</p><dl class="toc"><dt>{links("part", 2)}</dl></div>'
        f'<section id="comments"><h2>Comments</h2>{PARAGRAPHS}</section>'
        '<section id="author"><h2>Author</h2><p>Ann Lee</p></section>'
        f"<section><h2>See also</h2><p>{links('page', 2)}</p></section>"
    )
    found = text(f"<{wrapper}><h1>Tides</h1>{sections}</{wrapper}>")
    assert all(words in found for words in ("part number 1", "Ann Lee", "page number 1"))


@pytest.mark.parametrize("wrapper", ["main", "div"])
@pytest.mark.parametrize("introduction", ["", f"<p>{PROSE}</p>", PARAGRAPHS])
def test_an_index_keeps_its_links(wrapper, introduction):
    groups = "".join(f"<div><h2>{c}</h2><ul><li>{links(c, 40)}</ul></div>" for c in "ABCDEF")
    found = text(f"<{wrapper}><h1>Index</h1>{introduction}{groups}</{wrapper}>")
    assert found.count("number") == 240


@pytest.mark.parametrize(
    "frame",
    [
        "<nav>{menu}</nav>{page}<footer>{clock}</footer>",
        '<div class="menu">{menu}</div>{page}<div id="footer">{clock}</div>',
        "<main>{page}<footer>{clock}</footer></main>",
        "<div>{menu}</div>{page}<div>{menu} © Acme, {clock}</div>",
        '<div class="menu">{menu}</div>{page}<div id="foot">{clock}</div>',
        "<div>{menu}</div>{page}<hr><address>Generated at {clock}</address>",
        '<div>{menu}</div>{page}<div class="bottom">{clock}, 08:00:01</div>',
    ],
)
@pytest.mark.parametrize("page", [post(), f"<div><h1>Tides</h1><p>{PROSE}</p></div>"], ids=len)
def test_menus_and_footers_have_no_effect(frame, page):
    for entries, clock in itertools.product((4, 5, 40), ("9:59", "Monday at 10:00:01")):
        assert text(frame.format(menu=links("menu", entries), page=page, clock=clock)) == text(page)


@pytest.mark.parametrize(
    "dialog",
    [
        f'<div role="dialog"><h2>Cookies</h2>{CONSENT}</div>',
        f"<dialog open><h1>Your privacy</h1>{CONSENT}</dialog>",
        f'<div aria-modal="true">{"<p>Wir und unsere Partner verwenden Cookies.</p>" * 50}</div>',
        f'<div role="dialog">{"<p>Nous utilisons des traceurs sur ce site.</p>" * 50}</div>',
        f'<div id="cookie-wall"><h2>Privacy</h2>{CONSENT}<button>Accept</button></div>',
        f'<div class="consent"><h1>Privacy</h1>{CONSENT}<a href="/yes">Accept</a></div>',
        f'<div class="cmp-overlay">{CONSENT}<button>Accept all</button></div>',
    ],
    ids=range(7),
)
@pytest.mark.parametrize("wrapper", ["main", "div", 'div aria-hidden="true"', "div hidden"])
def test_a_consent_dialog_never_takes_the_articles_place(dialog, wrapper):
    article = f"<{wrapper}><h1>Tides</h1><p>{PROSE}</p></{wrapper.split()[0]}>"
    assert text(dialog + article) == text(article + dialog) == f"Tides\n\n{PROSE.strip()}"


def test_a_policy_on_cookies_is_content():
    policy = f'<div class="cookie-policy"><h1>Cookies</h1>{CONSENT}<button>Accept</button></div>'
    assert text(f"<nav>{links('menu')}</nav>{policy}").count("partners") == 30


def test_the_model_gives_what_a_walk_down_each_tree_gives():
    stored = Path(model.__file__).with_name("model.json").read_bytes()
    trees, pick = msgspec.json.decode(stored, type=model.Learned).trees, random.Random(0).choice

    def leaf(node, row):
        while not isinstance(node, int):
            node = node.up_to if row[node.feature] <= node.threshold else node.above
        return node

    for _ in range(100):
        row = [pick([-90, -1, 0, 0.1, 0.5, 1, 1.5, 40, 3000]) for _ in range(50)]
        odds = math.exp(sum(leaf(tree, row) for tree in trees) * model.UNIT)
        assert model.shipped_model().chance(row) == pytest.approx(odds / (1 + odds))
