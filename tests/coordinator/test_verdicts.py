"""A site is complete only if nothing is known to be missing, and `retry` mends what it can."""

import json

import pytest
import requests

from dcrawl import Coordinator, Worker
from dcrawl._model.gaps import unfetched
from dcrawl._model.options import Options
from dcrawl._model.status import SiteStatus, Status
from dcrawl._results.absence import presence_of
from dcrawl._results.metadata import Metadata
from tests.support.website import Answer, html, in_turn, moved

FORM = Answer("<form><input name=user><input type=password></form>")
CHALLENGE = "<script>window._cf_chl_opt={}</script><a href=/decoy></a>"
LOGIN = {"header": ["Cookie: sid=7"]}


def crawled(redis, site, **options):
    crawl = Coordinator(redis).submit(site.url(), retries=0, **options)
    Worker(redis).run(burst=True)
    return crawl


@pytest.mark.parametrize(
    ("answer", "error"),
    [
        (Answer(status=501), None),
        (Answer(status=407), None),
        (Answer(CHALLENGE), "challenge"),
        (Answer(CHALLENGE, status=404), "challenge"),
        (moved("/captcha?from=/a", 302), "challenge"),
        (Answer("<title>Down for maintenance</title><a href=/decoy></a>"), "maintenance"),
        (moved("/maintenance.html", 302), "maintenance"),
        (Answer("<h1>Session expired</h1>"), "login_required"),
        (Answer("<meta http-equiv=refresh content='0;url=/login'>"), "login_required"),
        (Answer(status=401), "login_required"),
        (FORM, "login_required"),
        (moved("/login", 302), "login_required"),
        (moved("/login?next=/a", 302), "login_required"),  # held back until its target is fetched
    ],
)
def test_a_missing_page_makes_a_site_partial_until_it_is_retried(
    redis_client, serve, answer, error
):
    site = serve({"/": html("/login", "/a"), "/a": answer, "/login": FORM, "/login?next=/a": FORM})
    crawl = crawled(redis_client, site, **LOGIN)
    [page] = [page for page in crawl.pages() if page.url == site.url("/a")]
    assert (page.error, bool(page.error_detail), page.links) == (error, bool(error), [])
    assert presence_of(page) == "unread"
    [row] = crawl.sites()
    assert (row.verdict, crawl.status().gaps) == ("partial", {row.site: row.detail})
    assert "dcrawl retry" in row.detail

    site.routes["/a"] = html()
    assert crawl.retry() == 1
    Worker(redis_client).run(burst=True)
    assert crawl.status().is_complete


@pytest.mark.parametrize(
    ("answer", "options"),
    [
        (Answer(status=404), LOGIN),
        (Answer(status=403), LOGIN),
        (Answer(status=401, headers={"WWW-Authenticate": "Basic realm=staff"}), LOGIN),
        (moved("/login", 302), {}),
        (html("/login"), LOGIN),
        (Answer(status=400), {}),
        (moved("/a", 302), {}),
        (moved("/", 302), LOGIN),
        (moved("/maintenance", 301), {}),
        (Answer("<h1>Session expired</h1>"), {}),
    ],
)
def test_a_healthy_site_is_complete(redis_client, serve, answer, options):
    site = serve({"/": html("/a"), "/a": answer, "/login": FORM})
    assert crawled(redis_client, site, **options).status().verdicts == {"complete": 1}


def test_a_session_of_the_user_counts_as_a_login(redis_client, serve):
    crawl = Coordinator(redis_client).submit(serve({"/": html("/a"), "/a": FORM}).url())
    Worker(redis_client, crawls=[crawl.name], session=requests.Session()).run(burst=True)
    assert crawl.status().errors == {"login_required": 1}


def test_a_challenge_with_the_status_503_is_no_outage(redis_client, serve):
    wall = Answer(CHALLENGE, status=503)
    site = serve({"/": in_turn(html("/a"), wall), "/a": wall})
    assert crawled(redis_client, site, patience=1).status().errors == {"challenge": 1}
    assert site.page_hits() == {"/": 1, "/a": 1}


def test_a_challenge_in_place_of_a_sitemap_is_a_gap(redis_client, serve):
    site = serve({"/": html(), "/sitemap.xml": Answer(CHALLENGE)})
    status = crawled(redis_client, site, sitemaps=True).status()
    assert (status.sitemaps, status.verdicts) == ({"challenge": 1}, {"partial": 1})


@pytest.mark.parametrize(
    ("served", "refused", "is_gap"),
    [(10, 5, False), (10, 6, True), (150, 12, False), (9000, 21, True), (1, 2, True)],
)
def test_a_run_of_refusals_is_a_gap_and_a_few_are_not(served, refused, is_gap):
    statuses = {"200": served, "403": refused}
    site = SiteStatus(site="a", verdict="complete", finished=served + refused, statuses=statuses)
    assert any(unfetched(site, {})) == is_gap


def paths(count, under="/p/"):
    return [f"{under}{n}" for n in range(count)]


def site_of(serve, answers):
    """Serve a home page that links to the paths in their order, with a page unless one is given."""
    return serve({"/": html(*answers), **{path: it or html() for path, it in answers.items()}})


GOOD = dict.fromkeys(paths(8))
REFUSED = dict.fromkeys(paths(4, "/q/"), Answer(status=403))


@pytest.mark.parametrize("status", [400, 406, 418])
def test_a_run_of_any_refusal_is_a_gap_until_it_is_retried(redis_client, serve, status):
    site = site_of(serve, GOOD | dict.fromkeys(REFUSED, Answer(status=status)))
    crawl = crawled(redis_client, site, concurrency=1)
    assert crawl.status().verdicts == {"partial": 1}
    site.routes |= dict.fromkeys(REFUSED, html())
    assert crawl.retry() == 4
    Worker(redis_client).run(burst=True)
    assert crawl.status().is_complete


ORDERS = [
    (GOOD | REFUSED, "partial"),
    (REFUSED | GOOD, "complete"),
    (GOOD | dict.fromkeys(paths(4, "/admin/"), Answer(status=403)), "complete"),
    (dict.fromkeys(["/admin", "/private"], Answer(status=403)), "complete"),
    (dict.fromkeys(["/news", "/shop"], Answer(status=403)), "blocked"),
]


@pytest.mark.parametrize(("answers", "verdict"), ORDERS)
def test_a_few_refusals_are_judged_by_order_and_name_and_alike_after_a_retry(
    redis_client, serve, answers, verdict
):
    crawl = crawled(redis_client, site_of(serve, answers), concurrency=1)
    assert crawl.status().verdicts == {verdict: 1}
    assert crawl.retry()
    Worker(redis_client).run(burst=True)
    assert crawl.status().verdicts == {verdict: 1}


@pytest.mark.parametrize(
    ("answer_to", "options", "verdict"),
    [
        (lambda path: moved(path, 302), {}, "partial"),
        (lambda path: moved("/", 302), LOGIN, "partial"),
        (lambda path: moved("/", 301), LOGIN, "complete"),
        (lambda path: moved("/", 302), {}, "complete"),
        (lambda path: moved("/", 302), {"user": "ann:secret"}, "complete"),
    ],
)
def test_many_redirects_that_lead_to_no_page(redis_client, serve, answer_to, options, verdict):
    site = site_of(serve, {path: answer_to(path) for path in paths(6)})
    assert crawled(redis_client, site, **options).status().verdicts == {verdict: 1}


@pytest.mark.parametrize(
    ("is_named", "answer", "outcome", "is_gap"),
    [
        (True, Answer("<b>Fatal error</b>"), "invalid", True),
        (True, Answer(""), "invalid", True),
        (True, moved("/", 302), "invalid", True),
        (True, Answer(status=403), "status_403", True),
        (True, Answer(status=404), "status_404", False),
        (False, Answer("<b>Warning</b><urlset></urlset>"), "invalid", True),
        (False, moved("/", 302), "not_a_sitemap", False),
        (False, Answer(status=403), "guess_refused", False),
    ],
)
def test_an_unusable_sitemap_is_a_gap_if_the_site_names_it(
    redis_client, serve, is_named, answer, outcome, is_gap
):
    robots = Answer("Sitemap: /sitemap.xml" if is_named else "")
    site = serve({"/": html(), "/robots.txt": robots, "/sitemap.xml": answer})
    crawl = crawled(redis_client, site, sitemaps=True)
    assert (crawl.status().sitemaps, crawl.status().is_complete) == ({outcome: 1}, not is_gap)
    if is_gap:
        site.routes["/sitemap.xml"] = Answer("<urlset></urlset>")
        site.routes["/"] = site.routes["/sitemap.xml"]
        crawl.retry()
        Worker(redis_client).run(burst=True)
        assert crawl.status().is_complete


def stored(path, site, **counts):
    status = Status(name="x", id="1", state="done", sites=1, **counts)
    metadata = Metadata.of(["http://a/"], Options(), status)
    metadata.sites = [site]
    metadata.write(path)
    return json.loads(Metadata.path_for(path).read_text())


def test_partial_is_stored_as_a_verdict_that_the_first_release_knows(tmp_path):
    site = SiteStatus(site="a", verdict="partial", detail="why")
    assert stored(tmp_path / "a", site, verdicts={"partial": 1})["sites"][0]["verdict"] == "cut"
    assert Metadata.read(tmp_path / "a").sites == [site]


@pytest.mark.parametrize(
    ("errors", "counts", "verdict"),
    [({}, {}, "complete"), ({"timeout": 1}, {}, "partial"), ({}, {"script_shells": 1}, "partial")],
)
def test_the_first_release_is_not_believed_against_its_counts(tmp_path, errors, counts, verdict):
    site = SiteStatus(site="a", verdict="complete", statuses={"200": 3}, errors=errors)
    stored(tmp_path / "a", site, **counts)
    metadata = Metadata.read(tmp_path / "a")
    assert (metadata.sites[0].verdict, metadata.status.verdicts) == (verdict, {verdict: 1})
