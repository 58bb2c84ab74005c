import pytest

from tests.content.support import PROSE, links, text

BODY = f"<h1>Tides</h1><p>{PROSE}</p>"
EXPECTED = f"Tides\n\n{PROSE.strip()}"

FURNITURE = [
    f"<nav>{links('menu')}</nav>",
    f'<div role="navigation">{links("menu")}</div>',
    '<header><h1><a href="/">Acme</a></h1> Since 1901</header>',
    "<footer>© Acme</footer>",
    '<div id="footer">© Acme</div>',
    f"<aside><h3>About</h3>We like the sea. {links('more', 1)}</aside>",
    f'<div class="left sidebar"><h3>Pages</h3>{links("menu", 100)}</div>',
    f'<ul class="main-menu"><li>{links("menu")}</ul>',
    '<div class="navheader"><table><tr><th>Chapter 3. Tides and Currents</th></tr>'
    '<tr><td><a href="up">Up</a></td></tr></table></div>',
    '<div id="cookie-banner"><p>We use cookies.</p><button>OK</button></div>',
    '<a class="skip-link" href="#top">Skip to content</a>',
    '<p hidden>Secret</p><p style="display: none">Secret</p><noscript>Enable it</noscript>',
    "<script>code()</script><style>p {}</style><template>later</template><!-- note -->",
]


@pytest.mark.parametrize("furniture", FURNITURE)
@pytest.mark.parametrize("wrapper", ["main", 'div role="main"', "article", "div"])
def test_furniture_around_the_content_goes(wrapper, furniture):
    content = f"<{wrapper}>{BODY}</{wrapper.split()[0]}>"
    assert text(f"<body>{furniture}{content}{furniture}") == EXPECTED


def test_furniture_within_main_goes():
    crumbs, share = f'<ol class="breadcrumb">{links("up", 2)}</ol>', links("share", 3)
    markup = f'<main>{crumbs}{BODY}<div class="share-buttons">{share}</div></main>Elsewhere'
    assert text(markup) == EXPECTED


@pytest.mark.parametrize(
    "content",
    [
        '<div class="menu"><p>KEPT soup of the day, 4.50</p></div>',
        '<div class="sidebar"><p>KEPT as a note beside the text, with <a href="a">a link</a></div>',
        '<section id="cookies"><h2>Cookies</h2><p>KEPT if you accept them.</p></section>',
        '<div class="cookie-recipe">KEPT in a tin <button>Print</button></div>',
        '<div class="nav"><pre>KEPT <a href="a">as code, whatever links it holds</a></pre></div>',
        '<div class="card-header"><a href="a">KEPT</a></div>',
        '<aside class="footnote"><a href="a">KEPT as a source</a></aside>',
        '<div role="tabpanel" hidden>KEPT</div>',
        '<button aria-controls="answer">Why?</button><div id="answer" hidden><p>KEPT</div>',
        "<form><p>KEPT</p></form>",
    ],
)
def test_a_name_alone_removes_nothing(content):
    assert "KEPT" in text(f"<main>{BODY}{content}</main>")
    assert "KEPT" in text(f"<body>{BODY}{content}")


@pytest.mark.parametrize(
    "start",
    [
        '<body class="has-sidebar nav cookie-consent">',
        '<div class="sidebar">',
        '<div id="footer">',
        '<div class="cookie-consent"><button>Accept</button>',
        f"<nav>{links('menu')}",
        "<header>",
        "<footer>",
        "<div hidden>",
        "<body><noscript>",
        "<main></main>",
        "<main>Welcome</main>",
    ],
)
def test_what_holds_most_of_the_page_stays(start):
    assert PROSE.strip() in text(start + BODY)


def test_a_page_of_links_is_content():
    listing = f'<h1>Index</h1><ul class="menu">{links("topic")}</ul>'
    assert "topic number 4" in text(f"<main>{listing}</main>")
    assert "topic number 4" in text(listing)


def test_a_list_of_articles_keeps_them_all():
    post = '<article><header><h2><a href="/{0}">{0}</a></h2></header><p>{1}</p></article>'
    found = text(f"<nav>{links('menu')}</nav>{post.format('A', PROSE)}{post.format('B', 'Short')}")
    assert found == f"A\n\n{PROSE.strip()}\n\nB\n\nShort"


def test_one_article_does_not_hide_the_text_around_it():
    assert PROSE.strip() in text(f"<p>{PROSE}</p><article>A teaser</article>")


def test_a_headline_above_the_content_is_taken_in():
    markup = f'<header><a href="/">Acme</a><h1>Tides</h1></header><main><p>{PROSE}</main>'
    assert text(markup) == EXPECTED


def test_the_name_of_the_site_is_no_headline():
    markup = f"<title>Tides | Acme</title><h1>Acme</h1><main><h2>Tides</h2><p>{PROSE}</main>"
    assert text(markup) == EXPECTED


@pytest.mark.parametrize("markup", ["", "<frameset><frame src=a>", "<script>go()</script>"])
def test_a_page_without_content(markup):
    assert text(markup) == ""


def test_streamed_parts_take_their_places():
    waiting = '<!--$?--><template id="B:0"></template><p>Loading</p><!--/$-->'
    parts = (
        '<div hidden id="S:0"><p>Ebb and <template id="P:1"></template>.</p></div>'
        '<div hidden id="S:1">flood</div><div hidden id="S:2"><template id="P:2"></template></div>'
    )
    found = text(f"<main>{BODY}{waiting}<p>End</p></main>{parts}")
    assert found == f"{EXPECTED}\n\nEbb and flood.\n\nEnd"
