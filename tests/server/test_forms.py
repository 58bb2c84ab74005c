"""The dashboard's forms in a browser. What the server decides is in test_submitting.py."""

import re

from playwright.sync_api import expect

from tests.server.browsing import after_a_refresh, card, headline, press

# These are never requested: the tests that use them start no worker.
A, B = "http://127.0.1.1:9/", "http://127.0.1.2:9/"


def options_of(coordinator, name):
    return coordinator.get(name)._crawl.options()


def sign_in(page, url):
    page.goto(url)
    page.fill("[name=token]", "the token")
    press(page, "Sign in")
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()


def test_seeds_and_warnings_lead_to_one_crawl_though_an_answer_is_lost(page, api, coordinator):
    table = "Name\tURL\r\nCafé\thttp://127.0.1.3:9/é\r\nnone\tn/a\r\n".encode("utf-16")
    page.goto(f"{api.url}/#/new")
    page.fill("[name=urls]", f"\n{A}a {B}b\nhttp://")
    page.set_input_files("[name=file]", {"name": "a.tsv", "mimeType": "", "buffer": table})
    page.get_by_text("Columns of a table").click()
    page.fill("[name=keep]", "Name")
    page.get_by_text("All options").click()
    page.fill("[name=user]", "me:hush")
    page.fill("[name=proxy]", f"{A}\n{B}")
    page.fill("[name=content]", "markdown")
    page.fill("[name=content_selector]", "main, article\n#text")
    page.check("[name=hash_routes]")
    page.fill("[name=expire]", "600")
    page.get_by_role("button", name="Start crawl").dblclick(delay=100)
    warnings = ["sent to all 3 sites", "Seed list, line 3: 'http://'", "Seed file, line 3: 'n/a'"]
    expect(page.locator(".warnings li")).to_contain_text(warnings)
    assert coordinator.crawls() == []

    page.route("**/api/crawls?*", lambda route: (route.fetch(), route.abort()), times=1)
    press(page, "Start crawl anyway")
    expect(page.locator(".complaint")).to_contain_text("does not answer")
    press(page, "Start crawl anyway")
    expect(page.locator("#notice")).to_contain_text("no other was started")
    (crawl,) = coordinator.crawls()
    expect(headline(page)).to_have_text(crawl.name)
    assert crawl._crawl.seeds() == [f"{A}a", f"{B}b", "http://127.0.1.3:9/%C3%A9"]
    given = options_of(coordinator, crawl.name)
    assert (given.proxy, given.content_selector) == ((A, B), ("main, article", "#text"))
    assert (given.render, given.expire, given.keep) == ("always", 600, ("Name",))

    page.get_by_role("link", name="Run again").click()
    expect(page.locator("[name=expire]")).to_have_value("600")
    page.fill("[name=name]", "second")
    press(page, "Start crawl")
    expect(page.locator(".warnings li")).to_contain_text(["had “User”"])
    press(page, "Start crawl anyway")
    expect(headline(page)).to_have_text("second")
    assert options_of(coordinator, "second").without_secrets() == given.without_secrets() | {
        "user": None
    }
    page.get_by_role("link", name="New crawl").click()
    expect(page.locator("[name=urls]")).to_have_value("")


def test_too_many_seeds_are_sent_to_the_command_line(page, api):
    page.goto(f"{api.url}/#/new")
    for size, words in (3 * 2**20, "The form is too large"), (2**22, "Seed file is over 3.1 MB"):
        page.set_input_files("[name=file]", {"name": "a", "mimeType": "", "buffer": b"a" * size})
        press(page, "Start crawl")
        expect(page.locator(".complaint")).to_contain_text(re.compile(f"{words}.*dcrawl submit -i"))


def test_a_draft_survives_without_its_secrets(page, start_server):
    plain = f"{A}@me\nshop.test:8080/@me\nshop.test,me@shop.test\n{A}User:me@home\n"
    typed = {
        "urls": (
            f"{plain}http://me:hu/sh@a.test/\nhttp://hush@b.test/?password=hush",
            f"{plain}http://a.test/\nhttp://b.test/?password=",
        ),
        "exclude": ("(?:a|b)@", "(?:a|b)@"),
        "header": ("X-Key: hush", ""),
        "user": ("me:hush", ""),
        "proxy": (
            "me:hush@p.test:1\nhttp://me:h@ush@p.test:2\np.test:3:me:hush",
            "p.test:1\nhttp://p.test:2\np.test:3",
        ),
    }
    sign_in(page, f"{start_server(token='the token').url}/#/new")
    page.get_by_text("All options").click()
    for name, (text, _) in typed.items():
        page.fill(f"[name={name}]", text)
    page.check("[name=sitemaps]")
    page.select_option("[name=render]", "auto")
    assert "ush" not in page.evaluate("JSON.stringify([sessionStorage, localStorage])")

    page.get_by_role("link", name="Crawls").click()
    expect(card(page, "Crawls")).to_be_visible()
    page.go_back()
    expect(page.locator("[name=sitemaps]")).to_be_checked()
    page.context.clear_cookies()
    page.fill("[name=token]", "the token")  # the next refresh has reloaded the page
    press(page, "Sign in")
    for name, (_, kept) in typed.items():
        expect(page.locator(f"[name={name}]")).to_have_value(kept)
    expect(page.locator("[name=render]")).to_have_value("auto")
    expect(page.locator(".warnings li")).to_contain_text(["Seed list", "Header", "User", "Proxy"])

    press(page, "Discard")
    page.reload()
    expect(page.locator("[name=urls]")).to_have_value("")
    expect(page.locator(".edited, .warnings li")).to_have_count(0)


def test_a_crawl_is_extended_and_steered(page, api, coordinator, shop, work):
    crawl = coordinator.submit(shop.url(), name="shop", max_pages=1, exclude=["/old", "/kept"])
    work()
    page.goto(f"{api.url}/#/crawls/shop")
    page.get_by_text("Raise a limit", exact=True).click()
    expect(page.locator("[name=max_pages]")).to_have_value("1")
    page.fill("[name=max_pages]", "5")
    press(page, "Raise")
    expect(page.locator(".heading")).to_contain_text("Running")
    page.get_by_text("Add seeds", exact=True).click()
    page.fill("[name=urls]", f"{A} {B}")
    press(page, "Add")
    expect(card(page, "Add seeds")).to_contain_text("Added 2 seeds, with 2 new sites.")
    expect(page.locator("[name=urls]")).to_have_value("")

    pace = card(page, "Pace and exclusions")
    page.fill("[name=exclude]", "/kept\n^/item/2")
    expect(pace).to_contain_text(re.compile(r"matches none of \d+ known URLs.*try \^https"))
    page.fill("[name=exclude]", "/kept\n/item/2")
    crawl.adjust(exclude=["/old", "/kept", "/theirs"])
    page.reload()
    expect(pace).to_contain_text(re.compile(r"matches 11 of .*/item/20.*Unsaved edits"))
    press(page, "Apply")
    expect(page.locator("[name=exclude]")).to_have_value("/kept\n/theirs\n/item/2")
    expect(page.locator(".edited")).to_have_count(0)
    assert options_of(coordinator, "shop").max_pages == 5

    sent = []
    page.on("request", lambda request: request.method == "POST" and sent.append(request.url))
    page.get_by_role("button", name="Pause").click()
    expect(page.locator(".heading")).to_contain_text("Paused")
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    after_a_refresh(page)
    assert [url.rpartition("/")[2] for url in sent if "matches" not in url] == ["pause"]


def test_dashboards_on_one_host_keep_their_own_sign_ins(page, start_server):
    first, second = (start_server(token="the token").url for _ in range(2))
    sign_in(page, first)
    sign_in(page, second)
    page.route("**/sign-out", lambda route: route.abort(), times=1)
    press(page, "Sign out")
    expect(page.locator("#notice")).to_contain_text("You may still be signed in")
    press(page, "Sign out")
    expect(headline(page)).to_have_text("Sign in to dcrawl")
    page.goto(first)
    expect(card(page, "Crawls")).to_be_visible()
