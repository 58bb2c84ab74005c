"""--follow-seed-redirects. One server is the proxy for all sites."""

import threading

import pytest

import dcrawl
from dcrawl import Coordinator, Worker
from dcrawl._worker.site import SiteWork
from tests.support.addresses import PRIVATE
from tests.support.commands import records_in
from tests.support.website import html, moved

OLD, VIA, NEW, OTHER = (f"http://{name}.test/" for name in ("old", "via", "new", "other"))


def crawled(web, seeds, **options):
    run = dcrawl.crawl(seeds, proxy=web.origin, follow_seed_redirects=True, **options)
    return {page.url: page for page in run}, run.status()


def test_without_the_option_the_verdict_names_it(serve):
    run = dcrawl.crawl(OLD, proxy=serve({OLD: moved(NEW)}).origin)
    assert len(list(run)) == 1
    assert "--follow-seed-redirects" in run.status().gaps["old.test"]


def test_the_last_host_gets_a_site_with_the_meta_and_without_the_login(serve, redis_client):
    web = serve({OLD: moved(VIA), VIA: moved(NEW), NEW: html("/a", OTHER), "*": html()})
    crawl = Coordinator(redis_client).submit(
        OLD, meta={"id": 1}, proxy=web.origin, follow_seed_redirects=True, user="me:secret"
    )
    Worker(redis_client).run(burst=True)
    assert [(site.site, site.verdict, site.moved_to) for site in crawl.sites()] == [
        ("old.test", "moved", "new.test"),
        ("via.test", "moved", "new.test"),
        ("new.test", "complete", None),
    ]
    assert crawl.status().is_complete
    assert [(page.url, page.parent, page.meta["id"]) for page in crawl.pages()] == [
        (OLD, None, 1),
        (VIA, OLD, 1),
        (NEW, VIA, 1),
        (f"{NEW}a", NEW, 1),
    ]
    logins = {hit.target for hit in web.log if hit.headers["Authorization"]}
    assert logins == {OLD, f"{OLD}robots.txt"}


def test_seeds_of_one_host_pass_on_their_own_meta(serve, real_redis, fleet):
    routes = {f"{VIA}1": moved(NEW), f"{VIA}2": moved("/two"), f"{VIA}two": moved(OTHER)}
    crawl = Coordinator(real_redis.client).submit(
        [f"{VIA}1", f"{VIA}2"],
        meta=[{"id": 1}, {"id": 2}],
        proxy=serve(routes | {"*": html()}).origin,
        follow_seed_redirects=True,
    )
    Worker(real_redis.client).run(burst=True)
    metas = {page.url: page.meta for page in crawl.pages()}
    assert (metas[NEW], metas[OTHER]) == ({"id": 1}, {"id": 2})
    rows = records_in(fleet("export", crawl.name, "--seeds").stdout)
    assert [(row["id"], row["site"]) for row in rows] == [("1", "new.test"), ("2", "other.test")]
    assert "Records are missing" not in fleet("why", crawl.name, NEW).stdout


@pytest.mark.parametrize("seeds", [[OLD, VIA], [OLD, VIA, NEW]], ids=["new", "seeded"])
def test_two_seeds_lead_to_one_site(serve, seeds):
    web = serve({OLD: moved(NEW), VIA: moved(NEW), "*": html("/a")})
    _, status = crawled(web, seeds)
    assert status.verdicts == {"complete": 1, "moved": 2}
    assert web.page_hits() == dict.fromkeys([OLD, VIA, NEW, f"{NEW}a"], 1)


def test_a_loop_is_unreachable(serve):
    pages, status = crawled(serve({OLD: moved(VIA), VIA: moved(OLD)}), OLD)
    assert (pages.keys(), status.verdicts) == ({OLD, VIA}, {"unreachable": 2})


def test_an_endless_chain_stops_at_max_redirects(serve):
    web = serve({"*": lambda hit: moved(hit.target.replace("//", "//x"))})
    pages, status = crawled(web, OLD, max_redirects=2, ignore_robots=True)
    assert (len(pages), status.verdicts) == (3, {"moved": 2, "cut": 1})


def test_only_a_seed_is_followed_and_not_to_an_excluded_url(serve):
    web = serve({OLD: html("/a"), f"{OLD}a": moved(NEW), VIA: moved(OTHER)})
    pages, status = crawled(web, [OLD, VIA], exclude=["other"])
    assert pages.keys() == {OLD, f"{OLD}a", VIA}
    assert "that URL is excluded" in status.gaps["via.test"]


@pytest.mark.parametrize("is_seeded", [False, True])
def test_a_public_seed_cannot_lead_to_a_private_address(network, is_seeded):
    private = network.serve({"*": html()}, PRIVATE)
    public = network.serve({"/": moved(private.url("/secret"))})
    seeds = [public.url(), private.url()] if is_seeded else public.url()
    errors = {page.error for page in dcrawl.crawl(seeds, follow_seed_redirects=True)}
    assert errors == ({None} if is_seeded else {None, "private_address"})
    assert private.page_hits().keys() == ({"/"} if is_seeded else set())


def test_a_worker_dies_between_the_new_site_and_its_commit(serve, real_redis, monkeypatch):
    web, prepare = serve({OLD: moved(NEW), "*": html()}), SiteWork.prepare
    client = real_redis.client
    crawl = Coordinator(client).submit(OLD, proxy=web.origin, follow_seed_redirects=True)

    def die_once_it_is_there(*args, **how):
        pending = prepare(*args, **how)
        assert crawl.status().sites == 1
        return pending

    with monkeypatch.context() as patch:
        patch.setattr(SiteWork, "prepare", die_once_it_is_there)
        with pytest.raises(AssertionError):
            Worker(client, lease_timeout=0.3).run(burst=True)
    Worker(client).run(burst=True)
    assert [page.url for page in crawl.pages()] == [OLD, NEW]
    assert (crawl.status().verdicts, web.page_hits()[NEW]) == ({"complete": 1, "moved": 1}, 1)


def test_a_late_redirect_widens_a_site_whose_records_have_been_read(serve):
    docs = {f"{NEW}docs/{n}": html(*(f"/docs/{m}" for m in range(300))) for n in range(300)}
    has_read = threading.Event()

    def late(hit):
        has_read.wait(60)
        return moved(f"{NEW}blog/")

    web = serve(docs | {f"{NEW}docs/": html("0", "/blog/old"), OLD: late, "*": html()})
    options = {"scope": "prefix", "follow_seed_redirects": True, "timeout": 90}
    run, urls = dcrawl.crawl([f"{NEW}docs/", OLD], proxy=web.origin, **options), set()
    for page in run:
        urls.add(page.url)
        if len(urls) > len(docs):
            has_read.set()
    assert f"{NEW}blog/old" in urls
    assert run.status().is_complete
