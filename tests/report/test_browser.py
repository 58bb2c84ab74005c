import csv

import pytest
from playwright.sync_api import expect

from dcrawl._analysis.report.as_html import CONTENT_SECURITY_POLICY, write
from dcrawl._analysis.report.report import audit
from tests.report.support import SITE, Records, audited, metadata, moved, page, url
from tests.support.browser import chromium
from tests.support.waiting import eventually

HOSTILE = "</script><!--<script><img src=x onerror=alert(1)>\"'&amp;{{ 7*7 }}\u2028"


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        expect.set_options(timeout=60_000)
        yield started


@pytest.fixture
def show(browser, tmp_path):
    """Opens the report of some records. It may not complain, nor ask for anything else."""
    tab = browser.new_page()
    tab.set_default_timeout(60_000)
    path = tmp_path / "report.html"
    troubles = []
    tab.on("console", lambda message: troubles.append(message.text))
    tab.on("pageerror", troubles.append)
    tab.on("request", lambda request: request.url == path.as_uri() or troubles.append(request.url))

    def open_report(source):
        write(audit(source), path)
        tab.goto(path.as_uri())
        return tab

    yield open_report
    tab.close()
    assert troubles == []


def shop(size):
    items = [page(f"/item/{n}", "/gone", size=n, title=f"Item {n}") for n in range(size)]
    home = page("/", "/down", *(item.url for item in items))
    return Records([home, *items, page("/gone", status=404), page("/down", status=503)])


def test_tables_sort_filter_and_turn_pages(show):
    table = show(shop(25)).locator("#urls")
    first_cells = table.locator("tbody td:first-child")
    expect(first_cells).to_have_count(10)

    table.get_by_role("button", name="Size").click()
    expect(first_cells.first).to_have_text("/item/24")
    table.get_by_role("button", name="Next").click()
    expect(first_cells.first).to_have_text("/item/14")
    expect(table.get_by_role("status")).to_have_text("11\u201320 of 28")

    table.get_by_role("searchbox").fill("ITEM 2")
    expect(first_cells).to_have_text([f"/item/{n}" for n in (24, 23, 22, 21, 20, 2)])
    table.get_by_role("button", name="404 Not Found").click()
    expect(table.get_by_role("status")).to_have_text("Nothing matches")
    table.get_by_role("searchbox").fill("")
    expect(first_cells).to_have_text(["/gone"])


def test_a_link_that_is_broken_everywhere_lists_every_page_in_a_small_document(show):
    tab = show(shop(5000))
    tab.locator("#broken").get_by_role("button", name="+4,999").click()
    holders = tab.locator("#broken .unfolded")
    expect(holders.get_by_role("status")).to_have_text("1\u201310 of 5,000")
    assert tab.locator("tr").count() < 50

    holders.get_by_role("searchbox").fill("/4999")
    expect(holders.get_by_role("link")).to_have_attribute("href", url("/item/4999"))


def test_sections_name_the_options_that_they_need(show):
    tab = show(shop(1))
    expect(tab.locator("#broken_fragments")).to_contain_text("Needs a crawl with --audit")
    expect(tab.locator("#orphans")).to_contain_text("Needs a crawl with --sitemaps")
    policy = tab.locator("meta[http-equiv]")
    expect(policy).to_have_attribute("content", CONTENT_SECURITY_POLICY)


def test_nothing_overflows_a_phone(show):
    long = "/" + "x" * 500
    tab = show(Records([page("/", long, title="y" * 500), page(long, status=404)]))
    tab.set_viewport_size({"width": 360, "height": 700})
    eventually(lambda: tab.evaluate("innerWidth") == 360)
    assert tab.evaluate("document.documentElement.scrollWidth") == 360


def test_crawled_text_stays_text(show):
    script = "javascript:alert(1)"
    ending = metadata()
    ending.status.notes = [HOSTILE]
    records = [
        audited("/", (f"/{HOSTILE}", HOSTILE), (f"/#{HOSTILE}", HOSTILE), script, "/old"),
        audited("/a", description=HOSTILE, fields={"title": HOSTILE, "fetched_at": HOSTILE}),
        audited("/b", description=HOSTILE, fields={"title": HOSTILE}),
        page(f"/{HOSTILE}", status=404),
        page(script, status=None, error=HOSTILE),
        moved("/old", script),
    ]
    source = Records(records, ending)
    source.name = HOSTILE
    tab = show(source)

    assert tab.locator("script").count() == 2
    assert tab.locator("img").count() == 0
    for selector in "#repeated_titles td.text", "#broken .note", ".caveats li":
        assert HOSTILE in tab.locator(selector).all_text_contents()
    expect(tab.locator("#unverified")).to_contain_text(script)
    targets = tab.locator("a").evaluate_all("links => links.map(a => a.getAttribute('href'))")
    assert all(target.startswith(("#", "https://")) for target in targets)


MENU = "/caf%C3%A9/men%C3%BC.html"


def manual():
    """25 broken links: 2 on `/`, 12 on `/docs/`, and 11 below that, of which MENU has one too."""
    gone = [f"/docs/gone-{n:02}" for n in range(25)]
    return Records(
        [
            page("/", "/docs", MENU, *gone[:2]),
            moved("/docs", "/docs/"),
            page("/docs/", "/docs/a", *gone[2:14], title="Docs"),
            page("/docs/a", *gone[14:], title="Docs"),
            page(MENU, gone[-1], title=None),
            *(page(path, status=404) for path in gone),
        ]
    )


def page_field(tab):
    return tab.get_by_label("Page", exact=True)


def saved_rows(tab, table):
    with tab.expect_download() as download:
        table.get_by_role("button", name="Save CSV").click()
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_a_page_is_found_exactly_however_it_is_typed(show):
    tab = show(manual())
    counts = {"/": 2, SITE: 2, "/docs/": 12, "/docs": 12, "docs/": 12, "/docs/a/": 11}
    menus = "/café/menü.html", "/cafe\u0301/menu\u0308.html", MENU.lower(), "café/menü.html#top"
    menus += (f" {url(MENU)} ", "SITE.example/café/menü.html", "http://site.example/café/menü.html")
    for typed, count in (counts | dict.fromkeys(menus, 1)).items():
        page_field(tab).fill(typed)
        assert tab.locator("#broken .count").inner_text() == str(count), typed

    page_field(tab).fill("menü")
    expect(tab.locator("#page-summary")).to_have_text("No audited page has the address menü")
    tab.get_by_role("button", name="/café/menü.html").click()
    expect(tab.locator("#page-summary")).to_have_text("2 findings on /café/menü.html")
    shown = tab.locator("section:visible:not(.off)").evaluate_all("all => all.map(s => s.id)")
    assert shown == ["broken", "missing_titles", "urls"]
    expect(tab.locator("#broken .entry")).to_have_text(["/café/menü.html"])


def test_a_search_is_free_text_and_leads_to_the_page_that_it_names(show):
    tab = show(manual())
    broken = tab.locator("#broken")
    broken.get_by_role("searchbox").fill("MENÜ")
    expect(broken.locator("td.url")).to_have_text(["/docs/gone-24"])
    broken.get_by_role("searchbox").fill("/docs/")
    expect(broken.get_by_role("status")).to_have_text("1\u201310 of 25")
    broken.get_by_role("button", name="Only the page /docs/").click()
    expect(tab.locator("#page-summary")).to_have_text("13 findings on /docs/")
    tab.locator("#repeated_titles").get_by_role("button", name="All findings").click()
    expect(tab.locator("#page-summary")).to_have_text("12 findings on /docs/a")


def test_the_view_survives_a_reload_and_back(show):
    tab = show(manual())
    broken = tab.locator("#broken")
    page_field(tab).press_sequentially("/docs/")
    broken.get_by_role("searchbox").press_sequentially("gone")
    broken.get_by_role("button", name="URL").dblclick()
    broken.get_by_role("button", name="Next").click()
    tab.get_by_role("navigation").get_by_role("link", name="All URLs").click()
    tab.reload()
    expect(broken.locator("td.url")).to_have_text(["/docs/gone-03", "/docs/gone-02"])
    expect(broken.get_by_role("searchbox")).to_have_value("gone")
    for _ in range(5):
        tab.go_back()
    expect(broken.get_by_role("searchbox")).to_have_value("")
    expect(page_field(tab)).to_have_value("/docs/")
    tab.go_back()
    expect(broken.get_by_role("status")).to_have_text("1\u201310 of 25")

    tab.goto(f"{tab.url}#%zz?broken.sort=nothing&broken.from=999&urls.from=x&redirects.tag=%")
    expect(broken.get_by_role("status")).to_have_text("21\u201325 of 25")


def test_a_table_is_copied_and_saved_whole_and_without_formulas(show):
    texts = ["=1+1", '"=1"', "é;@a", "a\t-b\n+c", *"abcdefgh"]
    anchors = [(f"/gone-{n:02}", text) for n, text in enumerate(texts)]
    gone = [page(path, status=404) for path, _ in anchors]
    tab = show(Records([audited("/", "/a", *anchors), audited("/a", *anchors), *gone]))
    broken = tab.locator("#broken")
    assert len(saved_rows(tab, broken)) == 24

    page_field(tab).fill("/a")
    rows = saved_rows(tab, broken)
    assert {row["Found on"] for row in rows} == {url("/a")}
    assert [row["Link text"] for row in rows] == ["'=1+1", '\'"=1"', "é;'@a", "a -b +c", *texts[4:]]
    broken.get_by_role("button", name="Copy").click()
    expect(broken.get_by_role("button", name="Copied 12 rows")).to_be_visible()
    tab.evaluate("document.body.append(document.createElement('textarea'))")
    tab.locator("textarea").press("ControlOrMeta+V")
    pasted = tab.locator("textarea").input_value().splitlines()
    assert list(csv.DictReader(pasted, delimiter="\t")) == rows


def test_tables_are_printed_whole(show):
    tab = show(shop(12))
    tab.evaluate("() => { window.print = () => dispatchEvent(new Event('beforeprint')) }")
    tab.locator("#broken").get_by_role("button", name="Print").click()
    tab.emulate_media(media="print")
    expect(tab.locator("#broken .entry")).to_have_count(13)
    expect(tab.locator("#urls")).to_be_hidden()
    tab.evaluate("dispatchEvent(new Event('afterprint'))")
    expect(tab.locator("#broken .entry")).to_have_count(2)

    tab.goto("about:blank")
    tab = show(manual())
    tab.evaluate("dispatchEvent(new Event('beforeprint'))")
    expect(tab.locator("#broken tbody tr")).to_have_count(25)
    expect(tab.locator("#urls tbody tr")).to_have_count(30)
