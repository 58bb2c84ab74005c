"""When a page is done, and what its DOM then holds."""

import time

from selectolax.lexbor import LexborHTMLParser

from dcrawl._render import AT_ONCE, Answer, Rendered, traffic
from tests.render.support import ORIGIN, job, needs_browser, script, text_of
from tests.support.waiting import eventually

pytestmark = needs_browser


def test_data_is_awaited_through_timers_and_chains_of_requests(desk):
    page = script("""
        const get = async (path) => (await fetch(path)).text();
        setTimeout(async () => {
            const second = await get(await get("/first"));
            setTimeout(() => import(second), 300);
        }, 400);
    """)
    files = {"/first": "/second", "/second": "/last.js", "/last.js": "document.body.append('end')"}
    rendered = desk.render(page, files)
    assert (text_of(rendered), rendered.cut) == ("end", None)
    assert rendered.html.startswith(b"<!DOCTYPE html><html>")
    assert [wanted.kind for wanted in desk.wanted] == ["data", "data", "script"]


def test_a_page_that_polls_and_animates_for_ever_is_done_and_spares_its_host(desk):
    page = script("""
        const show = async (reply) => (document.body.textContent = await reply.text());
        setInterval(() => fetch("/news?_=" + Date.now()).then(show), 100);
        setInterval(() => (document.title = performance.now()), 100);
    """)
    rendered = desk.render(page, {"/news": "nothing new"})
    assert (text_of(rendered), rendered.cut) == ("nothing new", None)
    assert len(desk.wanted) == traffic.MAX_REPEATS


def test_a_slow_answer_is_not_held_against_the_page(desk, monkeypatch):
    def minutes_late():
        for skipped in 0, 200:  # the tab must see the time before and after, while it waits
            clock.skipped = skipped
            eventually(lambda: clock.last_seen == clock.skipped)
        return "late"

    class clock:
        skipped, last_seen = 0, None

        def monotonic():
            clock.last_seen = skipped = clock.skipped
            return time.monotonic() + skipped

    monkeypatch.setattr("dcrawl._render.page.time", clock)
    page = script("fetch('/data').then(async (reply) => document.body.append(await reply.text()))")
    rendered = desk.render(job(page, timeout=60), {"/data": minutes_late})
    assert (text_of(rendered), rendered.cut) == ("late", None)


def test_links_resolve_from_the_url_that_a_router_has_set(desk):
    page = '<a href="next"></a>' + script("history.pushState(null, '', '/shop/shoes/')")
    rendered = desk.render(page)
    base = LexborHTMLParser(rendered.html).css_first("head base")
    assert base.attributes["href"] == f"{ORIGIN}/shop/shoes/"
    assert rendered.navigated_to is None


def test_a_page_cannot_leave_or_block_and_is_read_to_its_end(desk):
    page = script("""
        onbeforeunload = (event) => event.preventDefault();
        alert(1); confirm(2); prompt(3);
        location.reload();
        location.href = "/elsewhere";
        location.href = "about:blank";
        history.back();
        close();
    """)
    rendered = desk.render(page + "<p>still here")
    assert (text_of(rendered), rendered.navigated_to) == ("still here", f"{ORIGIN}/elsewhere")
    assert desk.wanted == []


def test_the_dom_is_taken_as_it_is_shown_whatever_the_page_redefines(desk):
    page = "<noscript>Turn scripts on</noscript><div id=host>two</div>" + script("""
        host.attachShadow({mode: "open"}).innerHTML = "one <slot>unused</slot> three";
        Object.defineProperty(Element.prototype, "outerHTML", {get: () => "forged"});
    """)
    assert text_of(desk.render(page)) == "one two three"


def test_an_error_page_in_a_legacy_encoding_comes_back_as_utf_8(desk):
    headers = {
        "content-type": "text/html; charset=koi8-r",
        "content-encoding": "gzip",
        "content-disposition": "attachment",
        "content-security-policy": "sandbox",
        "x-broken\n": "\0",
    }
    page = job("<p>Нет".encode("koi8-r"), status=404, headers=headers)
    rendered = desk.render(page)
    assert (text_of(rendered), rendered.cut) == ("Нет", None)


def test_a_page_that_declares_nothing_is_read_as_a_plain_crawl_reads_it(desk):
    assert text_of(desk.render(job("<p>café", headers={}))) == "café"


def test_pages_see_their_own_cookies_and_no_storage_of_others(desk):
    page = script("""
        document.body.append(`${navigator.userAgent} [${document.cookie}] ${localStorage.seen}`);
        document.cookie = localStorage.seen = "seen=1";
    """)
    first = desk.render(job(page, cookies=[("user", "ann"), ("not valid;", "\n")]))
    assert text_of(first) == "dcrawl/test [user=ann] undefined"
    assert text_of(desk.render(page)) == "dcrawl/test [] undefined"


def test_a_tab_that_is_used_again_keeps_nothing_of_its_last_page(desk):
    page = script("""(async () => {
        const waiting = setInterval(() => document.body.append(document.createElement("i")), 500);
        const found = [name, sessionStorage.length, localStorage.length, document.cookie];
        const folder = await navigator.storage.getDirectory();
        found.push(await indexedDB.databases(), await caches.keys(), history.state);
        found.push(await Array.fromAsync(folder.keys()), document.referrer);
        document.body.append(JSON.stringify(found));
        indexedDB.open("kept");
        await Promise.all([caches.open("kept"), folder.getFileHandle("kept", {create: true})]);
        history.replaceState("kept", "");
        (onpagehide = () => {
            name = sessionStorage.a = localStorage.a = document.cookie = "a=1";
            fetch("/left");
        })();
        setTimeout(() => clearInterval(waiting), 200);
    })()""")
    for _ in range(2):
        rendered = desk.render(job(page, url="https://site.test/#/same", crawl="again"))
        assert text_of(rendered) == '["",0,0,"",[],[],null,[],""]'
        assert desk.paths() == ["https://site.test/left"]


def test_jobs_wait_for_room_and_an_aborted_one_gives_up_its_own(desk):
    *holders, last = [job(script("fetch('/held')")) for _ in range(AT_ONCE + 1)]
    for each in *holders, last:
        desk.renderer.start(each)
    held = [desk.next_event() for _ in holders]
    assert {wanted.job for wanted in held} == set(holders)
    for wanted in held:
        desk.renderer.abort(wanted.job)
        desk.renderer.answer(wanted, Answer(200, {}, b"too late"))
    desk.renderer.answer(desk.next_event(), None)
    end = desk.next_event()
    assert isinstance(end, Rendered)
    assert (end.job, end.failure) == (last, None)


def test_an_endless_loop_is_cut_and_its_neighbour_is_not(desk):
    looping = job("<p>before" + script("while (true) {}"), timeout=1)
    cut, whole = desk.render_all([looping, job("<p>fine")])
    assert cut.cut == "render_timeout"
    assert (text_of(whole), whole.cut) == ("fine", None)


def test_a_script_over_http_is_listed_for_a_secure_page(desk):
    rendered = desk.render(job(f"<script src={ORIGIN}/a.js></script>", url="https://site.test/"))
    assert [(one.url, why) for one, why in rendered.lacked] == [(f"{ORIGIN}/a.js", "browser")]


def test_a_dom_past_the_size_limit_is_a_failure(desk):
    rendered = desk.render(job(script("document.body.append('é'.repeat(600))"), max_bytes=1000))
    assert (rendered.failure, rendered.html) == ("too_large", None)


def test_requests_and_bytes_are_limited(desk, monkeypatch):
    monkeypatch.setattr(traffic, "MAX_REQUESTS", 3)
    monkeypatch.setattr(traffic, "MAX_BYTES", 10)
    page = script("""(async () => {
        for (let n = 0; n < 5; n++)
            document.body.append(await fetch("/data?" + n).then(() => "+", () => "-"));
    })()""")
    for data, outcome in ("", "+++--"), ("6 more", "+----"):
        rendered = desk.render(page, {"/data": data})
        assert (text_of(rendered), rendered.cut) == (outcome, "render_requests")
