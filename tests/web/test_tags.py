"""The scan must find what Lexbor, a full parser of the standard, has in its tree."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from dcrawl._web.tags import find_tags


def scanned(markup):
    hrefs, titles = set(), []
    for tag in find_tags(markup.encode(), is_xml=False):
        if isinstance(tag, str):
            hrefs.add(tag)
        elif tag.name == b"a":
            hrefs.add(tag.get("href"))
        elif tag.name == b"title":
            titles.append(tag.text(len(markup.encode())))
    return hrefs - {None}, titles


def parsed(markup):
    tree = LexborHTMLParser(markup)
    hrefs = {node.attributes["href"] or "" for node in tree.css("a") if "href" in node.attributes}
    return hrefs, [node.text() for node in tree.css("title:not(svg *, math *)")]


@pytest.mark.parametrize(
    "markup",
    [
        "<script><!-- <script></script> <a href=no> --></script>",
        "<script><!-- <script> --></script>",
        "<script><!--></script><script>'</scripts>'</SCRIPT >",
        "<!--><a href=1><!---><a href=2><!-- --!><a href=3><!--!> <a href=no> -->",
        "<![CDATA[ > <a href=1> ]]><svg><![CDATA[ > <a href=no> ]]></svg>",
        "<p title='><a href=no>'><p =\"><a href=1>\"></p title='><a href=no>'>",
        '<a data-href="no" HREF = 1 href="no"><a/href=2/><a title="href=no"href=\'3\'>',
        "<svg><title/><style/><a href=1></a></svg><svg/><title>Page</title>",
        "<svg><foreignObject><p><style><a href=no></style></p></foreignObject><title/></svg>",
        "<div><svg><path></div><title>Page</title>",
        "<template><template></template><a href=no><svg></template>",
        "<a href='?a&copy=1&copy;&copyx&copy &amp;amp;&#x80;&#0;&#1;&#xd800;&#00065&#9999999999'>",
        "<title>&notit; &amp &#65x \0</title>",
        "<iframe><a href=no></iframe><noembed><a href=no></noembed><xmp><a href=no></xmp>",
        "<plaintext></plaintext>",
        "<a href='never closed>",
        "<b>" * 2500,
    ],
    ids=lambda markup: markup[:40],
)
def test_odd_markup(markup):
    markup += '<a href="last">'
    assert scanned(markup) == parsed(markup)


PIECES = [
    *('<a href="1">', "<A HREF=2>", "<a ", "<a", "href", "href=", ' href="3"', ' class="c"', "<p"),
    *("<div>", "</div>", "</a>", "<span", "<", "</", ">", "/", "=", '"', "'", " ", "\n", "x", "é"),
    *("<!--", "-->", "--!>", "-", "<!", "<?", "<![CDATA[", "]]>", "&amp", "&#", "6", ";", "\0"),
    *("<script>", "<script", "</script>", "</script", "<title>", "</title>", "<style>", "</style>"),
    *("<textarea>", "</textarea>", "<template>", "</template>"),
]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(PIECES), min_size=8, max_size=30).map("".join))
def test_any_markup(markup):
    markup = f"<body>{markup}'\">"
    assert scanned(markup) == parsed(markup)
