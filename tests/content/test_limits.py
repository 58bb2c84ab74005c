import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dcrawl._content import blocks, source, tree
from tests.content.support import EVERYTHING, enriched, links, markdown


@pytest.mark.parametrize("tags", ["<div>", "<blockquote>", "<ul><li>", "<table><td>", "<b><i>"])
def test_deep_nesting_loses_no_text(tags):
    page = enriched(f"{tags}word " * 3000, content=["markdown", "text"])
    assert page.markdown.count("word") == page.text.count("word") == 3000
    assert len(page.markdown) < 400_000


@pytest.mark.parametrize(
    "rows",
    [
        "<tr><td colspan=99999999999 rowspan=65000>word</td></tr>" * 2000,
        "<th>word</th>" * 1000 + "<tr><td>word</td></tr>" * 1000,
    ],
    ids=["spans", "ragged"],
)
def test_a_table_is_not_padded_without_bound(rows):
    found = markdown(f"<table><tr><th>head</th></tr>{rows}</table>")
    assert found.count("word") == 2000
    assert len(found) < 20_000


@pytest.mark.parametrize(
    "markup",
    [
        "<p>" + "&amp;" * 20_000,
        "<ul>" + "<li>item" * 20_000,
        "<blockquote>" * 20 + "<pre>" + "x\n" * 5000,
        f'<a href="/{"a" * 5000}">' + "<div>x</div>" * 100,
    ],
    ids=["text", "elements", "indented code", "repeated link"],
)
def test_long_content_is_cut(monkeypatch, markup):
    monkeypatch.setattr(blocks, "MAX_CHARACTERS", 20_000)
    page = enriched(markup, content=["markdown", "html"])
    assert page.cut == "too_much_content"
    assert 0 < len(page.markdown) < 30_000
    assert re.search(r"</\w+>\Z", page.html)


def test_a_tree_of_too_many_elements_is_cut(monkeypatch):
    monkeypatch.setattr(source, "MAX_ELEMENTS", 1000)
    page = enriched("<div>x" * 5000, content="text")
    assert page.cut == "too_much_content"
    assert 990 < page.text.count("x") <= 1000


def test_long_lists_are_cut(monkeypatch):
    monkeypatch.setattr(source, "MAX_ITEMS", 3)
    page = enriched(links("a"), **EVERYTHING)
    assert (len(page.audit.anchors), len(page.extracted["href"])) == (3, 3)
    assert page.cut == "too_much_content"


def test_matches_within_matches_are_cut():
    page = enriched("<div>x" * 50, extract="div=div")
    assert (len(page.extracted["div"]), page.cut) == (8, "too_much_content")


TAGS = tree.names(
    "a b blockquote br button caption code dd div dl dt frameset h1 header hr i img li main math"
    " nav ol p pre script select svg table td template th tr ul"
)
ATTRIBUTES = ["", " href=javascript:1", " href=#x", " src=i alt='<'", " onclick=1 colspan=²"]
SOUP = st.one_of(
    st.builds("<{}{}>".format, st.sampled_from(sorted(TAGS)), st.sampled_from(ATTRIBUTES)),
    st.builds("</{}>".format, st.sampled_from(sorted(TAGS))),
    st.sampled_from(["x", " ", "\x1b", "&lt;script&gt;", "*", "\\"]),
)
PLAIN_TAG = re.compile(
    r"</?(?:[abp]|blockquote|br|caption|code|d[dlt]|em|h1|hr|img|li|[ou]l|pre|strong|table|t[dhr])"
    r'(?: (?:href|src)="https://[^"<]*"| alt="[^"<]*")*>'
)


@given(st.lists(SOUP, min_size=5, max_size=40).map("".join))
def test_any_markup_gives_plain_html(markup):
    page = enriched(markup, **EVERYTHING)
    assert "<" not in PLAIN_TAG.sub("", page.html)
    assert "\x1b" not in page.html + page.text + page.markdown


@pytest.mark.parametrize(
    "start",
    [
        '<div class="tabs"><span>a</span><span>b</span>',
        '<button aria-expanded="false">a</button><div hidden>',
        '<div class="note">',
        "<details><summary>",
        "<math><mfrac>",
        '<span class="katex"><span class="mfrac">',
        "<mjx-container><mjx-mrow>",
        '<span class="line-through">',
    ],
)
def test_deeply_nested_idioms_lose_no_text(start):
    page = enriched(f"{start * 600}<mjx-mi>word", content=["markdown", "text", "html"])
    assert "word" in page.markdown
