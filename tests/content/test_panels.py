import pytest

from tests.content.support import PROSE, converted, enriched, links

TABS = {
    "ARIA by reference": '<div role="tablist"><button role="tab" aria-controls="a">Ebb</button>'
    '<button role="tab" aria-controls="b">Flood</button></div>'
    '<div role="tabpanel" id="a">Out.</div><div role="tabpanel" id="b" hidden>In.</div>',
    "ARIA in a wrapper": '<div class="tabs"><div class="tabs-list" role="tablist">'
    '<a role="tab">Ebb</a><a role="tab">Flood</a></div><div class="tabs-content">'
    '<div role="tabpanel">Out.</div><div role="tabpanel">In.</div></div></div>',
    "ARIA by position": '<ul role="tablist"><li role="tab">Ebb<li role="tab">Flood</ul>'
    '<div><div role="tabpanel">Out.</div><div role="tabpanel" hidden>In.</div></div>',
    "Bootstrap": '<nav><ul class="nav nav-tabs"><li><a data-toggle="tab" href="#a">Ebb</a>'
    '<li><a data-toggle="tab" href="#b">Flood</a></ul></nav><div class="tab-content">'
    '<div class="tab-pane" id="a">Out.</div><div class="tab-pane" id="b">In.</div></div>',
    "jQuery UI": '<div id="tabs"><ul><li><a href="#a">Ebb</a><li><a href="#b">Flood</a></ul>'
    '<div id="a">Out.</div><div id="b" style="display: none">In.</div></div>',
    "MkDocs": '<div class="tabbed-set"><input type="radio"><input type="radio">'
    '<div class="tabbed-labels"><label>Ebb</label><label>Flood</label></div>'
    '<div class="tabbed-content"><div class="tabbed-block">Out.</div>'
    '<div class="tabbed-block">In.</div></div></div>',
    "radios in turn": '<div><input type="radio"><label>Ebb</label>'
    '<div class="tab-content">Out.</div>'
    '<input type="radio"><label>Flood</label><div class="tab-content">In.</div></div>',
    "radios first": '<div><input type="radio"><label>Ebb</label><input type="radio">'
    '<label>Flood</label><div class="panel">Out.</div><div class="panel">In.</div></div>',
    "VitePress": '<div><div class="tabs"><input type="radio"><label>Ebb</label><input type="radio">'
    '<label>Flood</label></div><div class="blocks"><div>Out.</div><div>In.</div></div></div>',
    "plain buttons": '<div class="tab"><button>Ebb</button><button>Flood</button></div>'
    '<div class="tabcontent">Out.</div><div class="tabcontent" style="display:none">In.</div>',
    "buttons with targets": '<div><button data-target="#a">Ebb</button>'
    '<button data-target="#b">Flood</button></div><p id="a">Out.</p><p id="b" hidden>In.</p>',
    "links in a nav": '<nav class="tabs"><a href="#a">Ebb</a><a href="#b">Flood</a></nav>'
    '<section id="a">Out.</section><section id="b" hidden>In.</section>',
    "plain divs": '<div class="tabs"><div class="tab">Ebb</div><div class="tab">Flood</div></div>'
    "<div><div>Out.</div><div hidden>In.</div></div>",
    "plain spans": '<div class="tabs"><span>Ebb</span><span>Flood</span></div>'
    '<div class="content">Out.</div><div class="content">In.</div>',
    "titles as attributes": '<div class="tab-pane" title="Ebb">Out.</div>'
    '<div class="tab-pane" data-title="Flood" hidden>In.</div>',
    "Alpine": '<div><button @click="t=1">Ebb</button><button @click="t=2">Flood</button></div>'
    '<div x-show="t==1">Out.</div><div x-show="t==2" style="display: none">In.</div>',
    "labels on radios": '<div role="tablist"><input type="radio" role="tab" aria-label="Ebb">'
    '<div role="tabpanel">Out.</div><input type="radio" role="tab" aria-label="Flood">'
    '<div role="tabpanel">In.</div></div>',
    "labels twice": '<div><div role="tab" aria-controls="a">Ebb</div>'
    '<div role="tab" aria-controls="b">Flood</div></div><div>'
    '<div role="tab" aria-controls="a">Ebb</div><div id="a" role="tabpanel">Out.</div>'
    '<div role="tab" aria-controls="b">Flood</div><div id="b" role="tabpanel">In.</div></div>',
}
EBB_AND_FLOOD = "**Ebb**\n\nOut.\n\n**Flood**\n\nIn."


@pytest.mark.parametrize("markup", TABS.values(), ids=TABS)
def test_each_label_stands_before_its_panel(markup):
    assert converted(markup) == EBB_AND_FLOOD
    assert converted(markup, "text") == EBB_AND_FLOOD.replace("*", "")


@pytest.mark.parametrize("name", ["ARIA by reference", "Bootstrap", "plain buttons"])
def test_two_sets_with_the_same_ids(name):
    assert converted(TABS[name] * 2) == f"{EBB_AND_FLOOD}\n\n{EBB_AND_FLOOD}"


def test_tabs_within_tabs():
    markup = TABS["ARIA by position"].replace("In.", TABS["MkDocs"])
    assert converted(markup) == EBB_AND_FLOOD.replace("In.", EBB_AND_FLOOD)


def test_the_only_panel_takes_the_selected_label():
    markup = (
        '<div><button role="tab">Ebb</button><button role="tab" aria-selected="true">Flood</button>'
        '</div><div role="tabpanel">In.</div>'
    )
    assert converted(markup) == "**Flood**\n\nIn."


def test_panels_in_another_order_keep_their_labels():
    markup = (
        '<div class="tabs"><button data-tab="b">Flood</button><button data-tab="a">Ebb</button>'
        '</div><div data-tab="a">Out.</div><div data-tab="b" hidden>In.</div>'
    )
    assert converted(markup) == EBB_AND_FLOOD


def test_a_label_is_text():
    assert "**\\<b>**" in converted(TABS["MkDocs"].replace("Ebb", "&lt;b>"))


@pytest.mark.parametrize(
    ("markup", "label"),
    [
        ("<details><summary>Why?</summary>The moon.</details>", "**Why?**"),
        ("<details><summary><h3>Why?</h3></summary>The moon.</details>", "### Why?"),
        ('<button aria-expanded="false">Why?</button><div hidden>The moon.</div>', "**Why?**"),
        ('<button aria-controls="a">Why?</button><p id="a" hidden>The moon.</p>', "**Why?**"),
        ('<button class="accordion">Why?</button><div class="panel">The moon.</div>', "**Why?**"),
        ('<button>Why?</button><div style="display:none">The moon.</div>', "**Why?**"),
        ('<button class="flex">Why?</button><div class="max-h-0">The moon.</div>', "**Why?**"),
        ("<h3>Why?</h3><div hidden>The moon.</div>", "### Why?"),
        ("<dl><dt><button>Why?</button><dd hidden>The moon.</dl>", "Why?"),
        (
            '<h3><button data-bs-toggle="collapse" data-bs-target="#a">Why?</button></h3>'
            '<div id="a" class="collapse"><div>The moon.</div></div>',
            "### Why?",
        ),
        ('<a data-toggle="collapse" href="#a">Why?</a><div id="a">The moon.</div>', "**Why?**"),
        ('<button aria-controls="cart">Why?</button><p id="cart" hidden>The moon.</p>', "**Why?**"),
        (
            '<button aria-controls="research">Why</button><p id="research" hidden>The moon.</p>',
            "**Why**",
        ),
        (
            '<h3><button aria-controls="login">Why</button></h3><p id="login" hidden>The moon.</p>',
            "### Why",
        ),
        ('<p><a href="#a" aria-controls="a">Why</a></p><p id="a" hidden>The moon.</p>', "**Why**"),
        ('<h3 aria-expanded="false">Why</h3><p style="display:none">The moon.</p>', "### Why"),
        ('<p>Why</p><div class="expand-content" style="display:none">The moon.</div>', "Why"),
        ('<h3>Why?</h3><div class="faq-answer" style="display: none">The moon.</div>', "### Why?"),
        ('<div class="accordion"><p>Why?</p><div aria-hidden="true">The moon.</div></div>', "Why?"),
        ('<p>Why?</p><button aria-expanded="false">Read more</button><p hidden>The moon.', "Why?"),
    ],
)
def test_a_question_keeps_its_answer(markup, label):
    assert converted(markup) == f"{label}\n\nThe moon."


def test_a_panel_may_begin_with_a_link():
    markup = (
        '<button aria-expanded="false">Why</button><div hidden><a href="/m">The moon</a> pulls.'
    )
    assert converted(f"{markup}</div>", "text") == "Why\n\nThe moon pulls."


def test_tabs_outside_main_are_rewritten_when_selected():
    page = f"<main><h1>Tides</h1><p>{PROSE * 20}</p></main>{TABS['ARIA by position']}"
    found = enriched(page, content="markdown", content_selector="body")
    assert found.markdown.endswith(EBB_AND_FLOOD)


@pytest.mark.parametrize(
    "markup",
    [
        f'<button aria-expanded="false">More pages</button><div hidden>{links("page")}</div>',
        '<button aria-expanded="false">Log in</button><div role="dialog" hidden><p>Name</div>',
        '<button aria-haspopup="true" aria-expanded="false">Sort</button><p hidden>By price</p>',
        '<div><button data-target="#a">Join</button><button data-target="#b">Ask</button></div>'
        '<div id="a" class="modal" hidden>Name</div><div id="b" class="modal" hidden>Text</div>',
        "<button>Buy</button>",
    ],
)
def test_menus_and_dialogs_stay_closed(markup):
    assert converted(markup) == ""


@pytest.mark.parametrize("tool", ["", '<div title="Copy"><button></button></div>'])
def test_a_label_stays_when_only_a_click_would_build_its_panel(tool):
    markup = f'<div><button aria-expanded="false"><span>GET</span> /tides</button>{tool}</div>'
    assert converted(markup) == "**GET /tides**"
