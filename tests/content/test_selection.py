import pytest

from dcrawl._model.errors import InvalidOption
from dcrawl._model.options import Options
from tests.content.support import PROSE, enriched
from tests.support.website import Answer

PAGE = f"""<nav><a href=/a>Menu</a></nav><main><h1>Tides</h1><p>{PROSE}</p><p class=ad>Buy</main>
<div class=doc><p>One<script>go()</script><i hidden>Secret</i><div class=ad><p>Sale</div></div>
<span class=price>12</span><span class=price hidden>13</span><div id=app> </div>"""


def chosen(**options):
    return enriched(PAGE, content="text", **options)


@pytest.mark.parametrize(
    ("selectors", "drop", "expected"),
    [
        ([".doc"], [], "One\n\nSale"),
        ([".doc"], [".ad"], "One"),
        ([".doc p"], ["div.ad"], "One"),
        ([".price", "nav"], [], "Menu\n\n12\n\n13"),
        ([".doc", "div", ".doc p"], [], "One\n\nSale"),
        (["body"], ["main", ".doc"], "Menu\n\n12"),
        ([], [".ad"], f"Tides\n\n{PROSE.strip()}"),
        ([], ["*"], ""),
    ],
)
def test_selectors_choose_and_drop(selectors, drop, expected):
    page = chosen(content_selector=selectors, content_drop=drop)
    assert (page.text, page.selector_missed) == (expected, False)


@pytest.mark.parametrize("selector", [".absent", "#app", "script"])
def test_a_selector_that_finds_no_content_is_noted_and_the_usual_content_kept(selector):
    page = chosen(content_selector=selector)
    assert (page.text, page.selector_missed) == (chosen().text, True)


def test_what_is_dropped_can_still_be_extracted():
    assert chosen(content_drop="p.ad", extract="ad=p.ad").extracted == {"ad": ["Buy"]}


@pytest.mark.parametrize("option", ["content_selector", "content_drop"])
@pytest.mark.parametrize("selectors", ["", "p >", "//div", ["a[href", "p"]])
def test_bad_css_is_refused(option, selectors):
    with pytest.raises(InvalidOption, match="is not a CSS selector"):
        Options.parse({"content": "text", option: selectors})


def test_a_selector_needs_content():
    with pytest.raises(InvalidOption, match="give --content too"):
        Options.parse({"content_selector": "main"})


def test_the_summary_counts_misses_and_since_and_diff_know_the_selector(dcrawl_cli, serve):
    headers = {"Content-Type": "text/html", "ETag": '"1"'}
    site = serve({"/": Answer(PAGE, headers=headers), "/a": Answer("<p>Other", headers=headers)})
    crawl = "crawl", site.url(), "--content", "text"
    dcrawl_cli(*crawl, "-o", "old.jsonl")
    done = dcrawl_cli(
        *crawl, "--content-selector", ".doc", "--since", "old.jsonl", "-o", "new.jsonl"
    )
    assert "--content-selector matched nothing on 1 page" in done.stderr
    assert "was crawled with another --content-selector" in done.stderr
    assert {record["text"] for record in dcrawl_cli.records("new.jsonl")} == {
        "One\n\nSale",
        "Other",
    }
    assert "differ in --content-selector" in dcrawl_cli("diff", "old.jsonl", "new.jsonl").stdout


def test_a_selector_counts_scripts_among_siblings_also_with_an_audit():
    page = "<body><script></script><p>First.</p><p>Second.</p>"
    found = enriched(page, content="text", audit=True, content_selector="p:nth-child(2)")
    assert found.text == "First."


def test_the_content_does_not_depend_on_what_else_is_asked_for():
    page = "<h1>Tides</h1><dl><dt>Why?</dt><script></script><dd hidden>The moon.</dd></dl>"
    found = [enriched(page, content="text", metadata=asked).text for asked in (False, True)]
    assert found == ["Tides\n\nWhy?\nThe moon."] * 2
