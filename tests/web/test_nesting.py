import pytest
from hypothesis import given
from hypothesis import strategies as st
from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser

from dcrawl._web import nesting
from dcrawl._web.document import read_document
from tests.web.strategies import jumbles

PADDING = "<br>" * 20_000  # too many tags for a page to be taken as safe unseen


def split(markup):
    return nesting.split(markup.encode())


def numbered(markup, count):
    return "".join(markup.format(n) for n in range(count))


def read(markup):
    return read_document("http://site.test/", "text/html", markup.encode())


@pytest.mark.parametrize(
    "markup",
    [
        "<DIV><a href=/><B>x</b></A></div>",
        "<li>x",
        "<ul><li><p>x<li>y</ul>",
        "<table><tr><td>x<td>y<tr><td>z</table>",
        "<img src=x><input>",
        "<div><svg><title/><g><path d='M0 0'/><feBlend/></g></svg><svg/></div>",
        "<!-- <div> --><script>'<div>'</script><span title='><div>'></span>",
        "</div></b>",
    ],
)
def test_an_honest_page_is_one_piece(markup):
    page = PADDING + markup * 1500
    assert split(page) == ([page.encode()], None)


@pytest.mark.parametrize(
    "markup",
    [
        "<div>",
        "<div/>",
        "<path/>",
        "<li><dd>",
        "<table><tr><td>",
        "<span><div></span>",
        "<div></x>",
        "<div><!--</div>-->",
        "<div title='></div>'>",
        "<div><script></div></script>",
        "<svg><style>",
        "<svg><input></input><input>",
        "<template>",
    ],
)
def test_a_deep_page_is_split(markup):
    page = PADDING + markup * 3000
    pieces, cut = split(page)
    assert len(pieces) >= 3
    assert (b"".join(pieces), cut) == (page.encode(), None)


@pytest.mark.parametrize(
    "opening",
    [
        numbered("<b id={}>", 500),
        numbered('<B id="{}">', 500),
        numbered('<b id="{}"><!--</b>-->', 500),
        numbered('<b id="{}"><b></b>', 500),
        f'<a href="{"x" * 100_000}">',
        f"<b {numbered('a{} ', 400)}>",
    ],
    ids=lambda markup: markup[:30],
)
def test_formatting_elements_are_not_copied_without_limit(opening):
    pieces, cut = split(f"<p>{opening}" + "<p>x" * 2000)
    trees = (LexborHTMLParser(piece, options=LexborDocumentOptions.WO_EVENTS) for piece in pieces)
    assert len(pieces) > 1
    assert max(len(tree.html) for tree in trees) < 20_000_000
    assert cut is None


def test_a_long_page_is_split_however_flat():
    assert len(split("<br>" * 120_000)[0]) == 3


def test_the_pieces_make_one_document():
    deep = "<div>" * 20_000
    page = read(
        f"<a href=1></a>{deep}<title>First</title><base href=/b/><a href=2></a>"
        f"{deep}<title>Second</title><base href=/c/><a href=3></a>"
    )
    assert page.links == [f"http://site.test/b/{n}" for n in (1, 2, 3)]
    assert (page.title, page.cut) == ("First", None)


@pytest.mark.parametrize(
    ("markup", "cut"),
    [
        ("<div>" * 300_000, "deep_nesting"),
        (f"<p {numbered('a{} ', 50_000)}>", "too_many_attributes"),
    ],
    ids=["depth", "attributes"],
)
def test_a_page_that_is_given_up_keeps_its_earlier_links(markup, cut):
    page = read(f"<a href=/1></a>{markup}<a href=/2>")
    assert (page.links, page.cut) == (["http://site.test/1"], cut)


@given(
    jumbles(
        *("<div>", "</div>", "<b>", "<svg>", "<path/>", "<script>", "</script", "<!--", "-->"),
        *("<p", "</", "<", ">", " ", "=", "'", '"'),
    ),
    st.integers(1, 1500),
)
def test_no_markup_is_lost_unless_the_cut_is_marked(markup, times):
    page = (markup * times).encode(errors="replace") + b" " * 40_000
    pieces, cut = nesting.split(page)
    assert page.startswith(b"".join(pieces))
    assert (b"".join(pieces) == page) == (cut is None)
