import pytest
from playwright.sync_api import expect

from dcrawl._analysis.report import CONTENT_SECURITY_POLICY, write_html
from tests.report.support import Records, audited, metadata, moved, page, url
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
        with path.open("wb") as file:
            write_html(source, file)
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
