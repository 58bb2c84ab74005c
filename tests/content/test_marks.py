"""Meaning that a page carries by something other than its text."""

import pytest

from tests.content.support import PROSE, converted
from tests.content.support import text as text_of

HERE = "https://example.com/docs/"


@pytest.mark.parametrize(
    "items",
    [
        '<li><input type="checkbox" checked> a<li><input type="checkbox"> b',
        '<li><label><input type="checkbox" checked><span></span></label> a'
        '<li><label><input type="checkbox"></label> b',
        '<li><span aria-checked="true"></span> a<li><span aria-checked="false"></span> b',
        '<li class="task-list-item checked">a<li class="task-list-item">b',
        '<li data-inline-task-id="1" class="checked">a<li data-inline-task-id="2">b',
        '<li><div class="checkbox checkbox-on"></div>a'
        '<li><div class="checkbox checkbox-off"></div>b',
        '<li data-checked="true">a<li data-checked="false">b',
    ],
)
def test_task_lists(items):
    assert converted(f"<ul>{items}</ul>") == "- [x] a\n- [ ] b"
    assert converted(f"<ul>{items}</ul>", "text") == "[x] a\n[ ] b"
    assert '<li><input type="checkbox" disabled checked> a' in converted(
        f"<ul>{items}</ul>", "html"
    )


@pytest.mark.parametrize(
    ("markup", "markdown", "text", "html"),
    [
        ("<ol start=4><li>a<li>b", "4. a\n5. b", "4. a\n5. b", '<ol start="4"><li>a'),
        ("<ol><li>a<li value=7>b", "1. a\n7. b", "1. a\n7. b", '<li value="7">b'),
        ("<ol><li>a<li><li>b", "1. a\n3. b", "1. a\n3. b", '<li value="3">b'),
        ("<ol reversed><li>a<li>b", "2. a\n1. b", "2. a\n1. b", '<li value="1">b'),
        ("<ol type=A start=27><li>a", "- AA. a", "AA. a", '<ol start="27" type="A">'),
        ("<ol class=lowerroman start=4><li>a", "- iv. a", "iv. a", 'type="i"'),
        ("<ol start=-1><li>a<li>b", "- -1. a\n- 0\\. b", "-1. a\n0. b", '<ol start="-1">'),
    ],
)
def test_the_numbers_of_a_list(markup, markdown, text, html):
    assert converted(f"{markup}</ol>") == markdown
    assert converted(f"{markup}</ol>", "text") == text
    assert html in converted(f"{markup}</ol>", "html")


@pytest.mark.parametrize(
    "markup",
    [
        '<div class="admonition warning"><p class="admonition-title">Warning</p><p>Deep.</div>',
        '<div class="warning"><h3 class="title">Warning</h3><p>Deep.</div>',
        '<div class="alert alert-warning" role="alert">Deep.</div>',
        '<div class="markdown-alert markdown-alert-warning"><p>Warning<p>Deep.</div>',
        '<aside class="starlight-aside starlight-aside--warning"><p>Deep.</aside>',
        '<details class="warning"><summary>Warning</summary>Deep.</details>',
        '<div class="notecard warning"><p><strong>Warning:</strong> Deep.</div>',
        '<div class="warning-box">Deep.</div>',
        '<div class="WARNING">Deep.</div>',
        '<div class="MuiAlert-root MuiAlert-standardWarning">Deep.</div>',
        '<div class="confluence-information-macro confluence-information-macro-warning">'
        "Deep.</div>",
        '<div class="admonitionblock warning"><table>'
        '<td class="icon">Warning<td>Deep.</table></div>',
        '<blockquote class="callout warning">Deep.</blockquote>',
        '<div class="callout" data-callout="warning">Deep.</div>',
    ],
)
def test_a_warning_is_an_alert(markup):
    assert converted(markup) == "> [!WARNING]\n> Deep."
    assert converted(markup, "text") == "Warning: Deep."
    assert "<blockquote><p><strong>Warning</strong></p>\n<p>Deep." in converted(markup, "html")


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        (
            '<div class="tip"><p class="title">Wade</p>Deep.</div>',
            "> [!TIP]\n> **Wade**\n>\n> Deep.",
        ),
        ('<div class="tip">===</div>', "> [!TIP]\n>\n> ==="),
        ("<blockquote>[!NOTE] Deep.</blockquote>", "> [\\!NOTE] Deep."),
        ('<div class="product-info text-danger">Deep.</div>', "Deep."),
    ],
)
def test_what_is_and_is_not_an_alert(markup, expected):
    assert converted(markup) == expected


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ('<svg role="img" aria-label="Yes"><path/></svg>', "Yes"),
        ("<svg><title>Yes</title></svg>", "Yes"),
        ('<span title="Yes"><svg></svg></span>', "Yes"),
        ('<i class="fa fa-check" aria-hidden="true" title="Yes"></i>', "Yes"),
        ('<span class="material-icons" aria-label="Yes">done</span>', "Yes"),
        ('<svg aria-label="Yes"></svg><span class="sr-only">Yes</span>', "Yes"),
        ('<svg aria-label="Yes"></svg>5 seats', "Yes 5 seats"),
        ('<img src="a.png" alt="Yes">', "Yes"),
        ('<span aria-hidden="true">✓</span>', "✓"),
        ('<i class="bi bi-check-lg"></i>', "✓"),
        ('<svg class="lucide lucide-x"></svg>', "✗"),
        ('<input type="checkbox" checked>', "[x]"),
        ('5 <button><svg aria-label="Help"></svg></button>', "5"),
    ],
)
def test_an_icon_in_a_cell_gives_its_label(cell, expected):
    markup = f"<table><tr><th>Plan<th>SAML<tr><td>Pro<td>{cell}</table>"
    assert converted(markup, "text") == f"Plan\tSAML\nPro\t{expected}"


@pytest.mark.parametrize(
    "old",
    [
        "<del>9</del>",
        '<span style="text-decoration: line-through">9</span>',
        '<span class="grey line-through">9</span>',
    ],
)
def test_struck_out_text(old):
    assert converted(f"<p>{old} 6</p>") == converted(f"<p>{old} 6</p>", "text") == "~~9~~ 6"
    assert converted(f"<p>{old} 6</p>", "html") == "<p><del>9</del> 6</p>"


@pytest.mark.parametrize(
    "markup",
    [
        '<img alt="A" src="grey.gif" data-lazy-src="a.png">',
        '<img alt="A" src="data:," data-srcset="small.png 100w, a.png 900w">',
        '<img alt="A" src="blank.gif" srcset="a.png 2x">',
        '<picture><source srcset="a.png"><img alt="A"></picture>',
        '<noscript><img alt="A" src="a.png"></noscript>',
        '<img alt="A" src="grey.gif"><noscript><img alt="A" src="a.png"></noscript>',
        '<noscript><img alt="A" src="a.png"></noscript><img alt="A" data-src="a.png">',
        '<img alt="A" src="a.png"><noscript><img width="1" src="count.gif"></noscript>',
    ],
)
def test_a_lazy_image_comes_once(markup):
    assert converted(f"<p>See {markup}</p>") == f"See ![A]({HERE}a.png)"


def test_an_icon_that_says_no_in_a_list():
    assert (
        converted('<ul><li><svg aria-label="Not included"></svg>SAML</ul>') == "- Not included SAML"
    )


def test_a_whole_page_in_noscript_is_more_than_its_image():
    assert PROSE.strip() in text_of(f'<body><noscript><img alt="A" src="a.png"><p>{PROSE}')


def test_raised_and_lowered_by_a_class():
    markup = '<p>10<span class="sup">6</span> of H<span class="subscript">2</span>O</p>'
    assert converted(markup, "text") == "10^6 of H₂O"


@pytest.mark.parametrize(
    "image",
    ['<amp-img src="a.png" alt="A"></amp-img>', '<img src="g.gif" data-orig-src="a.png" alt="A">'],
)
def test_images_that_a_script_would_load(image):
    assert converted(image) == f"![A]({HERE}a.png)"


@pytest.mark.parametrize(
    ("beside", "expected"),
    [("", "| Plan | Price |\n| --- | --- |\n| Pro | 9 |"), ("<p>A month</p>", "A month")],
)
def test_a_table_that_only_roles_mark(beside, expected):
    markup = (
        '<div role="table"><div role="row"><span role="columnheader">Plan</span>'
        '<span role="columnheader">Price</span></div><div role="row"><span role="cell">Pro</span>'
        f'<span role="cell">9</span></div>{beside}</div>'
    )
    assert converted(markup).endswith(expected)
