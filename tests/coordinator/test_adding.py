"""Seeds that are added to a crawl. One server is the proxy for all sites."""

import logging
from concurrent.futures import ThreadPoolExecutor

import pytest

from dcrawl import Coordinator, DcrawlError, InvalidInput, Worker
from dcrawl._coordinator import reopening
from dcrawl._coordinator.client import Client
from dcrawl._model.seed_row import unpack_rows
from tests.support.waiting import eventually
from tests.support.website import Answer, html, in_turn, moved
from tests.support.workers import working

A, B, WWW = "http://a.test/", "http://b.test/", "http://www.a.test/"
WEB = {
    A: html("/1", "/docs/", B),
    f"{A}1": html("/2"),
    f"{A}2": html("/3"),
    f"{A}3": html("/4"),
    f"{A}docs/": html("/docs/x", "/blog/old"),
    f"{A}blog/": html("/blog/new"),
    B: html("/1"),
    "*": html(),
}


@pytest.fixture
def web(serve):
    return serve(dict(WEB))


@pytest.fixture
def submit(real_redis, web):
    def submit(urls, run=True, **options):
        crawl = Coordinator(real_redis.client).submit(urls, proxy=web.origin, **options)
        return finished(crawl) if run else crawl

    def finished(crawl):
        Worker(real_redis.client).run(burst=True)
        return crawl

    submit.finished = finished
    return submit


def result_of(crawl):
    pages = sorted((page.url, page.site, page.checked_as) for page in crawl.pages())
    sites = sorted((site.site, site.verdict, site.skipped) for site in crawl.sites())
    return crawl.status().state, crawl.status().sites, pages, sites


@pytest.mark.parametrize(
    ("first", "added", "options"),
    [
        (A, [B, A], {}),
        (A, [WWW], {}),
        (A, [f"{A}2"], {"max_depth": 2}),
        (A, [f"{A}2"], {"max_depth": 1}),
        (A, ["http://sub.a.test/"], {"scope": "subdomains"}),
        (f"{A}docs/", [f"{A}blog/"], {"scope": "prefix"}),
        (A, [B], {"sitemaps": True, "ignore_robots": True, "prefer": ["1"]}),
    ],
    ids=["site", "twin", "seen", "too deep", "subdomain", "wider", "sitemaps"],
)
def test_the_result_is_that_of_a_crawl_with_all_seeds(submit, web, first, added, options):
    crawl = submit(first, **options)
    crawl.add(added)
    assert crawl.status().state == "running"
    submit.finished(crawl)
    assert set(web.page_hits().values()) == {1}
    assert result_of(crawl) == result_of(submit([first, *added], **options))


def paths_of(crawl):
    return {page.url: (page.depth, page.parent) for page in crawl.pages()}


@pytest.mark.parametrize("options", [{}, {"max_depth": 2}])
@pytest.mark.parametrize("seed", [f"{A}2", f"{A}shortcut"])
def test_records_get_the_shorter_paths_from_an_added_seed(submit, web, seed, options):
    web.routes[f"{A}shortcut"] = html("/2")
    crawl = submit(A, **options)
    crawl.add(seed)
    paths = paths_of(submit.finished(crawl))
    assert set(web.page_hits().values()) == {1}
    assert paths[seed] == (0, None)
    assert paths == paths_of(submit([A, seed], **options))


@pytest.mark.parametrize("target", [B, WWW, f"{A}excluded"])
def test_a_redirect_that_becomes_a_seed_leads_on_as_one(submit, web, target):
    web.routes |= {A: html("/go"), f"{A}go": moved(target)}
    options = {"follow_seed_redirects": True, "exclude": ["excluded"] * (target != B)}
    crawl = submit(A, **options)
    crawl.add(f"{A}go")
    paths = paths_of(submit.finished(crawl))
    assert set(web.page_hits().values()) == {1}
    assert paths[target] == (0, f"{A}go")
    assert paths == paths_of(submit([A, f"{A}go"], **options))


@pytest.mark.parametrize(
    ("checked", "added", "scope"),
    [
        ("http://www.b.test/", B, "host"),
        ("http://sub.b.test/", B, "subdomains"),
        (WWW, WWW, "host"),
    ],
    ids=["adopted twin", "subdomain", "twin apart"],
)
def test_a_page_replaces_the_check_that_another_site_has_made(submit, web, checked, added, scope):
    web.routes |= {A: html(checked), B: moved(checked), checked: html()}
    crawl = submit(A, check_external=True, scope=scope)
    crawl.add(added)
    submit.finished(crawl)
    assert [page.checked_as for page in crawl.pages() if page.url == checked] == [None]
    fresh = submit([A, added], check_external=True, scope=scope)
    assert (result_of(crawl), crawl.status().checks) == (result_of(fresh), {})


def test_a_redirect_that_widens_a_site_brings_back_its_skipped_links(submit, web):
    web.routes[B] = moved(f"{A}blog/")
    options = {"scope": "prefix", "follow_seed_redirects": True}
    crawl = submit(f"{A}docs/", **options)
    crawl.add(B)
    assert f"{A}blog/old" in paths_of(submit.finished(crawl))
    assert set(web.page_hits().values()) == {1}
    assert crawl.status().is_complete


def test_a_host_that_was_only_checked_becomes_a_site(submit):
    crawl = submit(A, check_external=True)
    crawl.add(B, meta={"id": 2})
    submit.finished(crawl)
    assert result_of(crawl) == result_of(submit([A, B], check_external=True))
    assert {page.url for page in crawl.pages() if page.meta == {"id": 2}} == {B, f"{B}1"}


def test_failed_pages_are_left_to_a_retry(submit, web):
    web.routes[f"{A}1"] = html(status=500)
    crawl = submit(A, check_external=True, retries=0)
    crawl.add(f"{A}3")
    assert submit.finished(crawl).status().statuses["500"] == web.page_hits()[f"{A}1"] == 1


def test_a_seed_is_exempt_from_an_exclusion_that_has_set_it_aside(submit):
    crawl = submit(A, run=False)
    crawl.adjust(exclude=["/1$"])
    submit.finished(crawl).add(f"{A}1")
    assert {f"{A}1", f"{A}4"} <= {page.url for page in submit.finished(crawl).pages()}


def test_many_seeds_are_queued_when_add_returns(submit):
    crawl = submit(A, run=False)
    crawl.add([f"{B}{n}" for n in range(2500)])
    assert crawl.status().queued == 2501


def test_a_seed_on_an_adopted_twin_joins_its_site(submit, web):
    web.routes[A] = moved(WWW)
    crawl = submit(A)
    crawl.add([WWW, f"{WWW}more"])
    assert [site.site for site in submit.finished(crawl).sites()] == ["a.test"]
    assert web.page_hits() == {A: 1, WWW: 1, f"{WWW}more": 1}


def test_a_twin_that_is_added_in_time_is_not_adopted(submit, web):
    web.routes[A] = moved(WWW)
    crawl = submit(A, run=False)
    crawl.add(WWW)
    assert len(submit.finished(crawl).sites()) == 2
    assert web.page_hits() == {A: 1, WWW: 1}


def test_sites_never_overlap(submit):
    crawl = submit("http://sub.a.test/", scope="subdomains")
    with pytest.raises(InvalidInput, match=r"a\.test would take in sub\.a\.test"):
        crawl.add([B, A])
    assert (crawl.status().state, crawl.status().sites) == ("done", 1)


def test_a_paused_crawl_stays_so_and_a_cancelled_one_takes_nothing(submit, real_redis):
    crawl = submit(A, run=False)
    crawl.pause()
    crawl.add(B)
    assert (crawl.status().state, crawl.status().queued) == ("paused", 2)
    crawl.cancel()
    with pytest.raises(DcrawlError, match="it is cancelled"):
        crawl.add(WWW)
    crawl.delete()
    assert real_redis.client.keys() == []


def test_a_crawl_whose_time_is_over_gets_it_anew(submit, real_redis):
    crawl = submit(A, run=False, max_time=3600)
    real_redis.client.hincrby(f"dcrawl:v1:{{registry}}:crawl:{crawl.name}", "created", -(10**7))
    assert submit.finished(crawl).status().skipped == {"max_time": 1}
    crawl.add([A, B])
    assert result_of(submit.finished(crawl)) == result_of(submit([A, B]))


def test_an_add_that_is_cut_short_changes_nothing_until_it_is_repeated(
    submit, real_redis, monkeypatch
):
    crawl = submit(A)
    before = result_of(crawl)
    with monkeypatch.context() as patch:
        patch.setattr(reopening, "reopen", lambda *args, **how: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            crawl.add([B, f"{A}more"], meta={"id": 2})
    assert result_of(submit.finished(crawl)) == before
    crawl.add([B, f"{A}more"], meta={"id": 2})
    assert result_of(submit.finished(crawl)) == result_of(submit([A, B, f"{A}more"]))
    rows = unpack_rows(Client(real_redis.client).get(crawl.name).packed_rows())
    assert [row.seed for row in rows] == [A, B, f"{A}more"]


def test_adds_race_with_each_other_and_with_the_end(submit, web, real_redis):
    seeds = [f"http://site{n % 20}.test/{n}" for n in range(40)]
    crawl = submit(A, run=False)
    with working(real_redis.client, 2), ThreadPoolExecutor(4) as threads:
        find = Coordinator(real_redis.client).get
        list(threads.map(lambda seed: find(crawl.name).add(seed), seeds * 2))
        status = crawl.wait(60)
    assert (status.verdicts, status.sites) == ({"complete": 21}, 21)
    assert {page.url for page in crawl.pages()} == web.page_hits().keys() >= set(seeds)
    assert set(web.page_hits().values()) == {1}


def test_a_follower_gets_the_added_pages(submit, real_redis):
    crawl = submit(A, run=False)
    with ThreadPoolExecutor(1) as thread:
        followed = thread.submit(lambda: [page.url for page in crawl.pages(follow=True)])
        eventually(followed.running)
        other = Coordinator(real_redis.client).get(crawl.name)
        other.add(B)
        submit.finished(other)
    assert sorted(followed.result()) == sorted(page.url for page in other.pages())


def test_a_login_reaches_added_sites_only_with_a_warning(submit, web, caplog, tmp_path):
    jar = tmp_path / "cookies.txt"
    jar.write_text("b.test\tFALSE\t/\tFALSE\t0\tid\t7\n")
    crawl = submit(A, user="me:secret", cookies=str(jar))
    with pytest.raises(InvalidInput, match="must be given again"):
        crawl.add(B)
    with caplog.at_level(logging.WARNING):
        crawl.add(B, cookies=jar)
    assert "the login will be sent to all 2 sites" in caplog.text
    submit.finished(crawl)
    assert [hit.headers["Cookie"] for hit in web.log if hit.target == B] == ["id=7"]


def take_out(crawl):
    pages = []
    for batch in crawl.batches(forget=True):
        pages += batch.pages
        batch.ack()
    return pages


@pytest.mark.parametrize("seed", [B, f"{A}1", f"{A}2", f"{A}4", f"{A}blog/"])
@pytest.mark.parametrize("options", [{}, {"max_depth": 2}])
def test_after_the_records_have_been_forgotten(submit, web, real_redis, seed, options):
    crawl = submit(A, **options)
    pages = take_out(crawl)
    assert not real_redis.client.keys("*:edges")
    crawl.add(seed)
    pages += take_out(submit.finished(crawl))
    assert set(web.page_hits().values()) == {1}

    fresh = submit([A, seed], **options)
    assert sorted(page.url for page in pages) == sorted(page.url for page in fresh.pages())
    assert [(site.verdict, site.skipped) for site in crawl.sites()] == [
        (site.verdict, site.skipped) for site in fresh.sites()
    ]


def test_a_wider_scope_is_refused_after_the_records_have_been_forgotten(submit):
    crawl = submit(f"{A}docs/", scope="prefix")
    take_out(crawl)
    with pytest.raises(DcrawlError, match="would widen the scope"):
        crawl.add(f"{A}blog/")
    assert crawl.status().is_complete


def test_a_site_without_records_keeps_no_dictionary(submit, web, real_redis):
    def dictionaries():
        client = real_redis.client
        hashes = client.scan_iter(_type="hash")
        return sum(client.hexists(key, "dictionary") for key in hashes)

    for seed in A, f"{A}more":
        web.routes[seed] = html(*(f"{seed}?page={n}" for n in range(70)))
    crawl = submit(A, run=False)
    with working(real_redis.url):
        crawl.wait(60)
        assert (dictionaries(), len(take_out(crawl)), dictionaries()) == (1, 71, 0)
        crawl.add(f"{A}more")
        crawl.wait(60)
        assert (dictionaries(), len(take_out(crawl)), dictionaries()) == (1, 71, 0)


def test_a_retry_shortens_paths_through_forgotten_pages(submit, web):
    web.routes |= {A: html("/1", "/short"), f"{A}short": in_turn(Answer(status=500), html("/3"))}
    web.routes |= {f"{A}2": html("/2b"), f"{A}2b": html("/3"), f"{A}4": html("/5")}
    crawl = submit(A, max_depth=4, retries=0)
    assert f"{A}4" not in {page.url for page in take_out(crawl)}

    crawl.retry()
    urls = {page.url for page in take_out(submit.finished(crawl))}
    assert (urls, crawl.status().is_complete) == ({f"{A}short", f"{A}4", f"{A}5"}, True)
