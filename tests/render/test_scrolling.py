"""Content that a page loads, or drops, as it is scrolled."""

import re

import pytest

from tests.render.support import job, needs_browser, text_of

pytestmark = needs_browser

ROWS = """<!doctype html><body style="margin:0"><script>
    const row = (n) => `<div style="height:100px">Row ${n}.</div>`;
    const rows = (from, to) => Array.from({length: to - from}, (_, n) => row(from + n)).join("");
</script>"""
BOX = '<div id=box style="height:400px; overflow:auto">{}</div>'
FEED = """<div id=list></div><p id=end>End</p><script>
    let count = 0;
    async function more() {
        if (count < LAST) list.insertAdjacentHTML("beforeend", rows(count, count += 10));
    }
    more();
</script>"""
WATCH = """<script>new IntersectionObserver(([seen]) => {
    if (seen.isIntersecting) fetch("/more?" + count).then(more);
}).observe(end)</script>"""
LISTEN = """<script>let timer; onscroll = () => {
    clearTimeout(timer);
    timer = setTimeout(() => end.getBoundingClientRect().top < innerHeight && more(), 200);
}</script>"""
THROTTLE = """<script>let last = 0; onscroll = () => {
    if (Date.now() - last < 250) return;
    last = Date.now();
    if (end.getBoundingClientRect().top < innerHeight) more();
}</script>"""
WINDOWED = '<div style="height:2000px"><div id=list></div></div>'
REBUILD = """<script>(box.onscroll = () => {
    const first = Math.floor(box.scrollTop / 100);
    list.style.paddingTop = first * 100 + "px";
    list.innerHTML = rows(first, Math.min(first + 5, 20));
})()</script>"""
REUSE = """<script>list.innerHTML = rows(0, 9); addEventListener("scroll", () => {
    const first = Math.min(Math.floor(scrollY / 100), 11);
    list.style.transform = `translateY(${first * 100}px)`;
    [...list.children].forEach((each, n) => (each.firstChild.data = `Row ${first + n}.`));
})</script>"""


def numbers_in(rendered):
    return [int(number) for number in re.findall(r"Row (\d+)\.", text_of(rendered))]


@pytest.mark.parametrize(
    "page",
    [
        FEED + WATCH,
        FEED + LISTEN,
        '<p style="height:2000px"></p>' + FEED + THROTTLE,
        '<p style="height:2000px"></p>' + BOX.format(FEED) + WATCH,
        BOX.format(WINDOWED) + REBUILD,
        WINDOWED + REUSE,
    ],
    ids=["watched", "debounced", "throttled", "box far down", "rebuilt rows", "reused rows"],
)
def test_each_row_is_read_once_and_in_order(desk, page):
    rendered = desk.render(ROWS + page.replace("LAST", "20"), {"/more": ""})
    assert (numbers_in(rendered), rendered.cut) == (list(range(20)), None)


def test_a_feed_without_end_is_cut_at_the_limit(desk):
    page = ROWS + FEED.replace("LAST", "Infinity") + WATCH
    cut, unscrolled = desk.render_all(
        [job(page, max_scrolls=most) for most in (2, 0)], {"/more": ""}
    )
    assert (numbers_in(cut), cut.cut) == (list(range(30)), "max_scrolls")
    assert (numbers_in(unscrolled), unscrolled.cut) == (list(range(10)), None)


def test_what_only_changes_on_scrolling_is_not_kept_twice(desk):
    page = """<header id=bar style="position:sticky; top:0">At 0</header>
        <p id=late style="height:900px">Loading</p><p style="height:900px">Last</p>
        <script>onscroll = () => {
            bar.textContent = "Moved " + (scrollY > 900);
            late.textContent = "First";
        }</script>"""
    assert text_of(desk.render(ROWS + page)).split() == ["Moved", "true", "FirstLast"]


def test_a_page_that_takes_no_notice_of_scrolling_is_not_scrolled(desk):
    page = """<p id=seen style="height:9000px">0</p>
        <script>(function look() {
            if (scrollY) seen.textContent = scrollY;
            requestAnimationFrame(look);
        })()</script>"""
    assert text_of(desk.render(ROWS + page)) == "0"
