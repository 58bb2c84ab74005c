import pytest
from hypothesis import given

from dcrawl._web import flatten
from dcrawl._web.document import read_document
from dcrawl._web.html import parse_html
from tests.web.strategies import jumbles

SITE = "http://site.test"
DECOY = "<noscript><svg><![CDATA[ > <!-- ]]></svg></noscript>"


def read(markup, flat=True):
    return read_document(f"{SITE}/", parse_html("text/html", markup.encode(), flat), "dcrawl")


@pytest.mark.parametrize("tags_with_text", [0, 1000])
@pytest.mark.parametrize(
    "markup",
    [
        "<base href=/b/><div><A HREF=1>x</A><map><area href='2'></map><iframe src=3></iframe>",
        "<frameset><frame src=/1><frame src=/2></frameset>",
        "<meta http-equiv=refresh content='0; url=/1'><link rel=next href=/2>",
        "<a href='/1?a&amp;b' rel=nofollow><a title='>' href=/2/><a\nhref = \"/3\">",
        "<script>'<a href=/no>'</script><!-- <a href=/no> --><p title='<a href=/no>'><a href=/1>",
        "<template><a href=/no></template><textarea><a href=/no></TEXTAREA ><a href=/1>",
        "<title>1 < 2</title><abbr href=/no>a < b <<a href=/1>",
        f"{DECOY}<a href=/1>",
        "<title>T</title ><a href=/1><title><!--</title><a href=/2><title><script></title>",
        "<svg><style/><title/><script></svg><a href=/1><style></style><![CDATA[ ><a href=/2>]]>",
        "<svg><base href=/no/><a href=1></a><style/></svg><a href=2><svg><p><a href=3>",
        "<xmp><!--</xmp><iframe src=/1><a href=/no><!--</iframe><a href=/2>",
        f"<a {' '.join(f'data-{n}' for n in range(40))} HREF=/1 href=/no>",
    ],
)
def test_a_flat_page_has_the_same_links(monkeypatch, markup, tags_with_text):
    monkeypatch.setattr(flatten, "MAX_TAGS_WITH_TEXT", tags_with_text)
    flat, whole = read(markup), read(markup, flat=False)
    assert (flat.links, flat.declared, flat.nofollow) == (
        whole.links,
        whole.declared,
        whole.nofollow,
    )
    assert flat.links
    assert flat.cut == "too_complex"


def test_the_title_and_the_first_of_the_text_stay(monkeypatch):
    monkeypatch.setattr(flatten, "MAX_TEXT_BYTES", 12)
    markup = b"<title>Tides</title><p>high<p>low water<script>x</script><a href=/1>more</a>"
    assert flatten.flatten(markup).split() == [
        b"<title>Tides</title>",
        b"high",
        b"low",
        b"<a",
        b"href=/1></a>",
    ]


def test_a_tooltip_is_not_the_title():
    assert read("<svg><title>Icon</title></svg><title>Tides</title>").title == "Tides"


def test_what_is_kept_is_bounded(monkeypatch):
    monkeypatch.setattr(flatten, "MAX_KEPT_NODES", 5)
    monkeypatch.setattr(flatten, "MAX_KEPT_BYTES", 100)
    markup = f"<a href=/{'x' * 100}><a a href=/1 b rel=c><a href=/2><a href=/3>"
    assert flatten.flatten(markup.encode()).split() == b"<a href=/1 rel=c><a href=/2>".split()


def test_flat_xhtml_does_not_grow_with_its_cdata():
    body = b"<p><![CDATA[" + b"&" * 1000 + b"]]><a href='/1'/>"
    html = parse_html("application/xhtml+xml", body, flat=True)
    assert html.markup.split() == [b"<a", b"href='/1'></a>"]


@given(
    jumbles(
        *(
            "<div>",
            "<b>",
            "<svg>",
            "<a>",
            "<a ",
            "</a>",
            "<title>",
            "</title>",
            "<frame>",
            "<table>",
        ),
        *(
            "<script>",
            "</script",
            "<!--",
            "-->",
            "<![CDATA[",
            "]]>",
            "<",
            ">",
            " ",
            "=",
            "'",
            '"',
            "b",
        ),
        max_size=20,
    )
)
def test_nothing_nests_in_a_flat_page(markup):
    tree = parse_html("text/html", markup.encode(errors="replace") * 5, flat=True).tree
    assert not tree.css("body > * > * > *, b, div, svg, table")
