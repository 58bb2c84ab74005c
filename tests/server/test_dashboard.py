import re
from contextlib import closing
from pathlib import Path
from urllib.parse import urljoin

import pytest
import trustme
from playwright.sync_api import expect

from dcrawl._results.jsonl import to_lines
from tests.server.browsing import after_a_refresh, card, headline, press
from tests.server.conftest import MARKUP
from tests.support.ageing import age
from tests.support.nginx import Nginx
from tests.support.redis_server import free_port
from tests.support.unsupported import edit_stored_options, refusing_worker
from tests.support.waiting import eventually
from tests.support.website import Answer, html, in_turn, plain
from tests.support.workers import working


def test_a_crawl_from_the_form_to_its_deletion(page, api, shop, real_redis, coordinator):
    page.goto(api.url)
    expect(card(page, "Crawls")).to_contain_text("No crawls yet")
    expect(card(page, "Workers")).to_contain_text("No worker is alive")

    page.get_by_role("link", name="Start a crawl").click()
    page.fill("[name=urls]", shop.url())
    page.fill("[name=name]", "shop")
    page.fill("[name=max_pages]", "many")
    press(page, "Start crawl")
    expect(page.locator("label:has([name=max_pages]:focus)")).to_contain_text("a whole number")
    page.fill("[name=max_pages]", "")
    page.get_by_text("All options").click()
    page.fill("[name=retries]", "0")
    press(page, "Start crawl")
    expect(page.locator(".situation")).to_contain_text(re.compile("worker", re.IGNORECASE))

    press(page, "Pause")
    expect(page.locator(".heading")).to_contain_text("Paused")
    page.fill("[name=exclude]", "/cart\n/nowhere")
    press(page, "Apply")
    expect(card(page, "Pace and exclusions")).to_contain_text("Applied.")
    crawl = coordinator.get("shop")
    assert crawl._crawl.options().exclude == ("/cart", "/nowhere")

    with working(real_redis.url, count=2):
        expect(card(page, "Workers").locator("tbody tr")).to_have_count(2)
        expect(card(page, "Workers")).not_to_contain_text("Finished")  # which is of all crawls
        press(page, "Resume")
        expect(page.locator(".heading")).to_contain_text("Done")
        expect(card(page, "Recent errors").locator("tbody tr")).to_have_count(2)
    expect(page.locator(".situation.warn")).to_contain_text("1 URL could not be fetched")
    expect(card(page, "Responses")).to_contain_text("exclude (1)")
    expect(card(page, "Pages a second").get_by_role("img")).to_be_visible()
    expect(card(page, "Pages").locator("tbody tr")).to_have_count(10)

    page.get_by_label("URL to explain").fill("/cart")
    press(page, "Explain")
    expect(card(page, "Why this URL?")).to_contain_text("--exclude")

    page.get_by_text("Download").click()
    with page.expect_download() as download:
        page.get_by_label("Records").get_by_role("link", name="JSON Lines", exact=True).click()
    assert download.value.path().read_bytes() == to_lines(list(crawl.pages()))
    with page.expect_popup(lambda tab: tab.url.endswith("/report")) as report:  # not the download's
        page.get_by_role("link", name="Report", exact=True).click()
    expect(report.value.locator("body")).to_contain_text("/gone")
    report.value.close()

    press(page, "Delete")
    expect(card(page, "Crawls")).to_contain_text("No crawls yet")


def test_pages_are_searched_and_stay_text_also_on_a_phone(page, api, crawled):
    page.goto(f"{api.url}/#/crawls/shop")
    pages = card(page, "Pages")
    rows = pages.locator("tbody tr")
    page.get_by_label("Search URL or title").fill("onerror")
    expect(rows).to_have_count(1)
    expect(rows).to_contain_text(MARKUP)
    assert page.locator("main img, main script").count() == 0

    page.get_by_label("Search URL or title").fill("item/1")
    expect(rows).to_have_count(10)
    pages.get_by_role("button", name="Next").click()
    expect(rows).to_have_count(1)
    pages.get_by_label("Status").select_option("Broken")
    expect(pages).to_contain_text("No pages match.")
    page.get_by_label("Search URL or title").fill("")
    expect(rows).to_have_count(2)

    page.set_viewport_size({"width": 340, "height": 700})
    eventually(lambda: page.evaluate("innerWidth") == 340)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_refresh_disturbs_nothing(page, api, coordinator):
    crawl = coordinator.submit([f"http://127.0.1.{n}:9/" for n in range(1, 41)], name="many")
    page.goto(f"{api.url}/#/crawls/many")
    sites = card(page, "Sites")
    expect(sites).to_contain_text("of 40")
    # The cards above fill in at their own pace, and each moves the table and the scroll position.
    expect(card(page, "Pages")).to_contain_text("No pages yet.")
    after_a_refresh(page)
    sites.get_by_role("button", name="Next").click()
    expect(sites.locator("tbody tr").first).to_contain_text("127.0.1.11")
    page.fill("[name=rate]", "2.")
    page.get_by_label("Search sites").focus()
    sites.get_by_text("127.0.1.20").evaluate("cell => (window.cell = cell)")
    scrolled = page.evaluate("scrollY")

    crawl.adjust(rate=9, concurrency=3)
    expect(page.locator("[name=concurrency]")).to_have_value("3")
    after_a_refresh(page)
    expect(page.locator("[name=rate]")).to_have_value("2.")
    expect(page.get_by_label("Search sites")).to_be_focused()
    assert page.evaluate("[scrollY, cell.isConnected]") == [scrolled, True]

    page.keyboard.type("1.4")
    expect(sites.locator("tbody tr")).to_have_count(2)
    press(page, "Cancel")
    expect(page.locator(".heading")).to_contain_text("Cancelled")
    crawl.delete()
    expect(page.locator("main")).to_contain_text("No crawl is named many")


def test_sites_are_filtered_by_the_verdicts_that_they_have(page, api, coordinator, shop, work):
    closed = [f"http://127.0.1.{n}:9/" for n in range(1, 12)]
    coordinator.submit([shop.url(), *closed], name="mixed", max_pages=3, retries=0)
    work()
    page.goto(f"{api.url}/#/crawls/mixed")
    expect(page.locator(".situation")).to_contain_text("--max-pages kept out 33 URLs")
    verdict = page.get_by_label("Verdict")
    expect(verdict.locator("option")).to_have_text(["Any verdict", "Cut", "Unreachable"])
    verdict.select_option("Cut")
    after_a_refresh(page)
    expect(card(page, "Sites").locator("tbody tr")).to_have_text(
        [re.compile("--max-pages kept out")]
    )


def test_a_crawl_of_a_newer_dcrawl_is_shown_and_controlled(page, api, coordinator, real_redis):
    coordinator.submit("http://127.0.0.1:9/", name="newer")
    edit_stored_options(real_redis.client, "newer", render="lazily")
    with refusing_worker(real_redis.client, "newer"):
        page.goto(api.url)
        expect(card(page, "Crawls").locator(".alarm")).to_contain_text("upgrade dcrawl")
        page.get_by_role("link", name="newer").click()
        expect(page.locator(".situation.bad")).to_contain_text("--render")
    expect(card(page, "Pace and exclusions")).to_contain_text("upgrade dcrawl")
    expect(card(page, "Pages")).to_contain_text("No pages yet.")
    after_a_refresh(page)
    expect(page.locator("#outage")).to_be_hidden()
    press(page, "Cancel")
    press(page, "Delete")
    expect(card(page, "Crawls")).to_contain_text("No crawls yet")


def test_signing_in_and_riding_out_an_outage(page, start_server, real_redis):
    page.goto(f"{start_server(token='the token').url}/#/new")
    page.fill("[name=token]", "wrong")
    press(page, "Sign in")
    expect(page.get_by_role("alert")).to_have_text("That is not the token.")
    page.fill("[name=token]", "the token")
    press(page, "Sign in")
    expect(headline(page)).to_have_text("New crawl")

    page.get_by_role("link", name="Crawls").click()
    real_redis.kill()
    expect(page.get_by_role("alert")).to_contain_text("Redis is unavailable")
    real_redis.start()
    expect(page.get_by_role("alert")).to_be_hidden()
    expect(card(page, "Crawls")).to_contain_text("No crawls yet")

    press(page, "Sign out")
    expect(headline(page)).to_have_text("Sign in to dcrawl")


def test_a_link_on_another_site_leads_to_the_report(page, start_server, crawled, serve):
    report = f"{start_server(token='the token').url}/api/crawls/shop/report#broken?page=/"
    wiki = serve({"/": Answer(f'<a href="{report}">Audit</a>')})
    page.goto(wiki.url())
    page.get_by_role("link").click()
    page.fill("[name=token]", "the token")
    press(page, "Sign in")
    expect(page.locator("#page-summary")).to_contain_text("finding")
    with page.expect_download() as download:
        page.locator("#broken").get_by_role("button", name="Save CSV").click()
    assert "/gone" in download.value.path().read_text()

    page.goto(wiki.url())
    page.get_by_role("link").click()
    press(page, "All pages")
    page.go_back()
    expect(page.locator("#page")).to_have_value("/")


def test_a_row_says_what_is_missing_and_a_failure_has_words(page, api, coordinator, serve, work):
    closed = {"/robots.txt": plain("User-agent: *\nDisallow: /")}
    refusing = [serve(closed, address=f"127.0.0.{n}").url() for n in (2, 3)]
    coordinator.submit([serve({"/": html()}).url(), *refusing], name="refused")
    coordinator.submit(f"http://127.0.0.1:{free_port()}/", name="down", retries=0)
    work()
    page.goto(api.url)
    row = page.get_by_role("row").filter(has_text="refused").filter(has_text="2 sites were blocked")
    expect(row.locator(".badge.warn")).to_have_text("Done")
    page.get_by_role("link", name="down", exact=True).click()
    for part in "Responses", "Recent errors", "Pages":
        expect(card(page, part)).to_contain_text("No connection")
    expect(page.locator(".situation.bad")).to_contain_text("No connection")


def test_the_tables_follow_a_retry(page, api, coordinator, serve, work):
    paths = [f"/{number}" for number in range(12)]
    routes = {path: html() for path in paths} | {"/0": in_turn(Answer(status=500), html())}
    site = serve({"/": html(*paths), **routes})
    crawl = coordinator.submit(site.url(), name="it", retries=0, concurrency=1)
    work()
    page.goto(f"{api.url}/#/crawls/it")
    for part in "Recent errors", "Pages":
        expect(card(page, part).locator(".code.bad")).to_have_text("500")
    press(page, "Retry")
    expect(page.locator(".controls")).to_contain_text("Queued 1 URL again.")
    work()
    expect(page.locator(".heading .badge.good")).to_have_text("Done")
    expect(page.locator("main .code.bad")).to_have_count(0)
    expect(page.get_by_role("button", name="Retry")).to_be_hidden()

    for batch in crawl.batches(forget=True):
        batch.ack()
    expect(page.locator(".situation")).to_contain_text("Redis has forgotten")
    expect(card(page, "Pages")).to_be_hidden()
    expect(page.get_by_role("link", name="Report", exact=True)).to_be_hidden()


def test_a_chart_of_days_has_dates_and_says_that_it_averages(page, api, crawled):
    activity = {"began": 1_700_000_000, "step": 1024, "rates": [2] + [0] * 200, "mishaps": []}
    page.route("**/activity?*", lambda route: route.fulfill(json=activity))
    page.goto(f"{api.url}/#/crawls/shop")
    expect(card(page, "Pages a second")).to_contain_text("Peak 2, averaged over 17 min 4 s")
    expect(card(page, "Pages a second")).to_contain_text("Nov 2023")


def test_a_late_resume_asks_first_and_a_full_redis_says_so(page, api, coordinator, real_redis):
    crawl = coordinator.submit("http://127.0.0.1:9/", name="it", max_time=600)
    crawl.pause()
    age(real_redis.client, "it", 3600)
    page.goto(f"{api.url}/#/crawls/it")
    expect(page.locator(".situation.bad")).to_contain_text("drops 1 URL")
    page.evaluate("window.confirm = (text) => { window.asked = text; return false; }; null")
    press(page, "Resume")
    assert "drops 1 URL" in page.evaluate("asked")
    press(page, "Resume with more time")
    expect(page.locator(".heading")).to_contain_text("Running")
    assert crawl.status().time_left > 0

    real_redis.client.config_set("maxmemory", 1)
    for part in page.locator(".situation"), card(page, "Workers"):
        expect(part).to_contain_text("Redis is full")
    expect(page.locator("main")).not_to_contain_text("No worker is alive")


def test_a_full_redis_shows_above_the_list(page, api, real_redis):
    real_redis.client.config_set("maxmemory", 1)
    page.goto(api.url)
    expect(page.locator(".tiles")).to_contain_text("Redis is full")
    real_redis.client.config_set("maxmemory", 0)
    expect(page.locator(".tiles")).to_contain_text("0 open requests")


def test_back_returns_to_the_same_place_among_many_crawls(page, api, coordinator):
    for number in range(60):
        pool = "eu" if number % 2 else None
        coordinator.submit("http://127.0.0.1:9/", name=f"café-{number}", pool=pool)
    page.set_viewport_size({"width": 340, "height": 400})
    page.goto(f"{api.url}/#/?verdict=mistyped")
    crawls = card(page, "Crawls")
    expect(crawls).to_contain_text("1\u201325 of 60")
    page.get_by_label("Search name or site").fill("cafe\u0301")
    page.wait_for_url("**/?search=*")
    page.get_by_label("Pool").select_option("eu (30)")
    expect(crawls).to_contain_text("of 30")
    press(page, "Next")
    link = crawls.get_by_role("link", name="café-1", exact=True)
    link.scroll_into_view_if_needed()
    scrolled = page.evaluate("scrollY")
    link.click()
    expect(headline(page)).to_have_text("café-1")

    page.go_back()
    expect(crawls).to_contain_text("26\u201330 of 30")
    expect(page.get_by_label("Pool")).to_have_value("eu")
    assert eventually(lambda: page.evaluate("scrollY")) == scrolled
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_items_errors_and_content_are_shown_as_text(page, api, spun):
    page.goto(f"{api.url}/#/crawls/spun")
    expect(card(page, "Spider errors")).to_contain_text("parse raised KeyError")
    items = card(page, "Items")
    expect(items).to_contain_text(f'{{"id": {2**60 + 1}, "name": "{MARKUP}"}}')
    items.get_by_role("button", name="Next").click()
    items.get_by_role("button", name=re.compile("View .*caf")).click()
    page.get_by_label("Part").select_option("HTML")
    expect(page.locator("dialog pre")).to_contain_text("<p>Some words</p>")
    assert page.locator("main img, main script").count() == 0
    with page.expect_download() as download:
        page.get_by_role("link", name="Save").click()
    assert download.value.suggested_filename == "spun-html.html"


@pytest.mark.parametrize("prefix", ["/", "/dcrawl/"])
def test_signing_in_behind_nginx_with_tls(browser, start_server, crawled, tmp_path, prefix):
    server = start_server(token="the token")
    guide = (Path(__file__).parents[2] / "docs/guides/dashboard.md").read_text()
    location = re.search(r"location /dcrawl/ \{.*?\}", guide, re.DOTALL)[0]
    location = location.replace("http://127.0.0.1:8000", server.url).replace("/dcrawl/", prefix)
    with (
        closing(Nginx(tmp_path, trustme.CA(), location)) as nginx,
        browser.new_context(ignore_https_errors=True) as context,  # it knows no test's authority
    ):
        page, root = context.new_page(), nginx.url(prefix)
        page.set_default_timeout(60_000)
        page.goto(f"{root}api/crawls/gone/download?format=csv")
        page.fill("[name=token]", "the token")
        press(page, "Sign in")
        expect(headline(page)).to_have_text("Not found")
        assert page.url == f"{root}api/crawls/gone/download?format=csv"
        [cookie] = context.cookies()
        assert (cookie["secure"], cookie["path"].rstrip("/")) == (True, prefix.rstrip("/"))

        page.get_by_role("link", name="Go to the dashboard").click()
        page.get_by_role("link", name="shop").click()
        page.on("dialog", lambda box: box.accept())
        press(page, "Delete")
        expect(card(page, "Crawls")).to_contain_text("No crawls yet")
        made = context.request.post(
            f"{root}api/crawls", data={"urls": ["127.0.0.1:9"], "name": "a"}
        )
        assert urljoin(root, made.headers["location"]) == f"{root}api/crawls/a"

        press(page, "Sign out")
        expect(headline(page)).to_have_text("Sign in to dcrawl")
        page.goto(f"{root.removesuffix('/')}#/crawls/a")
        page.fill("[name=token]", "the token")
        press(page, "Sign in")
        expect(headline(page)).to_have_text("a")
