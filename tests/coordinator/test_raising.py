"""A crawl whose limit is raised ends as one that had the higher limit from the start."""

import pytest

import dcrawl
from dcrawl import Coordinator, DcrawlError, Worker
from dcrawl._coordinator import reopening
from dcrawl._frontier.registry import FEW_SITES, Registry
from dcrawl._frontier.store import Store
from dcrawl._model.errors import InvalidOption
from tests.cli.test_join import table
from tests.support.frontier import Site
from tests.support.website import Answer, html, in_turn, moved, plain


def tree(size=40):
    """Each page links to its two children, to its parent, and to URLs that rules keep out."""
    routes = {"/robots.txt": plain("User-agent: *\nDisallow: /private"), "/": moved("/1")}
    for n in range(1, size):
        children = [f"/{child}" for child in (2 * n, 2 * n + 1) if child < size]
        routes[f"/{n}"] = html(*children, f"/{n // 2}" * (n > 1), f"/private/{n}", "//other.test/")
    return routes


def shop():
    spider = dcrawl.Spider("shop", follow_links=False)
    spider.allow(lambda url: not url.endswith("/5"))

    @spider.on_response()
    def page(response):
        for href in response.css("a::attr(href)").getall()[:2]:
            yield dcrawl.Follow(href, meta={"from": response.url})

    return spider


@pytest.fixture
def client(real_redis):
    return real_redis.client


def work(client, **settings):
    Worker(client, **settings).run(burst=True)


def result_of(crawl):
    status = crawl.status()
    pages = sorted((page.url, page.depth, page.checked_as, page.meta) for page in crawl.pages())
    return status.state, pages, status.skipped, status.sitemaps, [s.detail for s in crawl.sites()]


def check_raises(client, site, limits, seeds=("/",), spider=None, **options):
    """Go through these limits, and compare each result with that of a new crawl."""
    seeds, options = list(map(site.url, seeds)), {"concurrency": 1, "spider": spider} | options
    crawl, hits = Coordinator(client).submit(seeds, **limits[0], **options), []
    for limit in limits:
        if hits:
            crawl.adjust(**limit)
        site.log.clear()
        work(client, spider=spider)
        hits += [hit.target for hit in site.log if not hit.target.endswith((".txt", ".xml"))]
        fresh = Coordinator(client).submit(seeds, **limit, **options)
        work(client, spider=spider)
        assert result_of(crawl) == result_of(fresh)
    assert len(hits) == len(set(hits))
    return crawl


@pytest.mark.parametrize(
    ("name", "values"), [("max_pages", [1, 5, 20, None]), ("max_depth", [0, 1, 3, None])]
)
def test_after_the_end(client, serve, name, values):
    assert check_raises(client, serve(tree()), [{name: n} for n in values]).status().is_complete


def test_both_limits_in_turn(redis_client, serve):
    limits = [(3, 1), (3, 2), (30, 2), (30, 3)]
    check_raises(redis_client, serve(tree()), [{"max_pages": p, "max_depth": d} for p, d in limits])


def test_seeds_that_had_no_room(client, serve):
    limits = [{"max_pages": 2}, {"max_pages": 4}]
    check_raises(client, serve(tree()), limits, seeds=["/5", "/6", "/7", "/8", "/9"])


def test_a_reserve_that_filled_most_of_the_visited_set(client, serve):
    site = serve({"/": html(*(f"/{n}" for n in range(5000)))})
    crawl = check_raises(client, site, [{"max_pages": 2}, {"max_pages": 5}])
    assert crawl.status().skipped == {"max_pages": 4996}


def test_a_calendar_keeps_its_budget(client, serve):
    days = [f"/calendar?date={2100 + n // 12}-{1 + n % 12:02}-01" for n in range(3100)]
    crawl = check_raises(client, serve({"/": html(*days)}), [{"max_pages": 2}, {"max_pages": 5}])
    assert crawl.status().skipped["endless"]


def test_sitemaps_that_were_left_unread(client, serve):
    def xml(root, tag, paths):
        entries = "".join(f"<{tag}><loc>{site.url(path)}</loc></{tag}>" for path in paths)
        return Answer(f"<{root}>{entries}</{root}>", headers={"Content-Type": "text/xml"})

    routes = {"/": html()}
    site = serve(routes)
    routes["/sitemap.xml"] = xml("sitemapindex", "sitemap", [f"/{n}.xml" for n in range(6)])
    for n in range(6):
        routes[f"/{n}.xml"] = xml("urlset", "url", [f"/{n}/{m}" for m in range(5)])
    crawl = Coordinator(client).submit(site.url(), max_pages=3, sitemaps=True)
    for limit, expected in (3, 3), (4, 4), (18, 18), (100, 31):
        crawl.adjust(max_pages=limit)
        work(client)
        assert crawl.status().finished == expected
    assert crawl.status().sitemaps == {"read": 7}
    assert {n for path, n in site.page_hits().items() if not path.endswith(".xml")} == {1}


def test_preferred_pages_are_first_in_line_for_the_new_places(client, serve):
    site = serve({"/": html("/a", "/b", "/c", "/team/1", "/team/2", "/team/3")})
    crawl = check_raises(client, site, [{"max_pages": 2}, {"max_pages": 4}], prefer=["team"])
    assert sum("team" in page.url for page in crawl.pages()) == 3


@pytest.mark.parametrize(("name", "values"), [("max_pages", [2, 5, 99]), ("max_depth", [0, 1, 9])])
def test_follows_keep_their_meta_and_allow_applies(client, serve, name, values):
    check_raises(client, serve(tree()), [{name: n} for n in values], seeds=["/1"], spider=shop())


def test_the_new_pages_have_their_assets_checked(client, serve):
    page = '<a href="/{0}"></a><img src="/{0}.png">'
    routes = {f"/{n}": Answer(page.format(n + 1), headers=html().headers) for n in range(4)}
    check_raises(client, serve(routes), [{"max_depth": 1}, {"max_depth": 3}], ["/0"], assets=True)


@pytest.mark.parametrize("waits", [False, True])
def test_after_a_retry(client, serve, waits):
    routes = tree()
    routes["/2"] = in_turn(Answer(status=500), routes["/2"])
    site = serve(routes)
    crawl = Coordinator(client).submit(site.url(), max_pages=6, retries=0, concurrency=1)
    work(client)
    assert crawl.retry() == 1
    if waits:
        work(client)
    crawl.adjust(max_pages=100)
    work(client)
    assert crawl.status().is_complete
    assert site.page_hits() == dict.fromkeys(routes.keys() - {"/robots.txt"}, 1) | {"/2": 2}


def take_out(crawl, size):
    pages = []
    for batch in crawl.batches(size, forget=True):
        pages += batch.pages
        batch.ack()
    return pages


@pytest.mark.parametrize("has_spider", [False, True])
@pytest.mark.parametrize(
    ("name", "values"), [("max_pages", [1, 6, 20, None]), ("max_depth", [0, 1, 3, 9])]
)
def test_after_the_records_have_been_forgotten(client, serve, name, values, has_spider):
    site, spider = serve(tree()), shop() if has_spider else None
    options = {"concurrency": 1, "spider": spider}
    crawl, pages = Coordinator(client).submit(site.url(), **{name: values[0]}, **options), []
    for limit in values:
        crawl.adjust(**{name: limit})
        work(client, spider=spider)
        pages += take_out(crawl, size=4)
        assert not client.keys(f"*{crawl.status().id}*:records")
    assert set(site.page_hits().values()) == {1}

    fresh = Coordinator(client).submit(site.url(), **{name: values[-1]}, **options)
    work(client, spider=spider)
    assert {(p.url, p.depth, str(p.meta)) for p in pages} == {
        (p.url, p.depth, str(p.meta)) for p in fresh.pages()
    }
    assert len(pages) == fresh.status().finished
    assert (crawl.status().is_complete, crawl.status().skipped) == (True, fresh.status().skipped)


def test_a_paused_crawl_stays_paused(client, serve):
    crawl = Coordinator(client).submit(serve(tree()).url(), max_pages=2)
    crawl.pause()
    crawl.adjust(max_pages=9)
    assert crawl.status().state == "paused"
    crawl.resume()
    work(client)
    assert crawl.status().finished == 9


def test_only_the_sites_that_were_cut_are_reopened(client, serve):
    large, small = serve(tree()), serve({"/": html()}, address="127.0.0.2")
    crawl = Coordinator(client).submit([large.url(), small.url()], max_pages=3, max_depth=5)
    work(client)
    crawl.adjust(max_depth=6)
    assert crawl.status().state == "done"
    crawl.adjust(max_pages=4)
    assert [site.verdict for site in crawl.sites()] == ["unfinished", "complete"]


@pytest.mark.parametrize("limit", ["max_pages", "max_depth"])
def test_a_killed_raise_is_finished_by_repeating_it(client, serve, monkeypatch, limit):
    sites = serve(tree(8)), serve(tree(8), address="127.0.0.2")
    crawl = Coordinator(client).submit([site.url() for site in sites], **{limit: 1})
    work(client)

    def reopen_and_die(*arguments, reopen=Registry.reopen, **how):
        reopen(*arguments, **how)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(reopening, "_SITES_PER_STEP", 1)
        patch.setattr(Registry, "reopen", reopen_and_die)
        with pytest.raises(KeyboardInterrupt):
            crawl.adjust(**{limit: 50})
    work(client)
    assert crawl.status().verdicts == {"complete": 1, "cut": 1}
    crawl.adjust(**{limit: 50})
    work(client)
    assert crawl.status().verdicts == {"complete": 2}
    assert {n for site in sites for n in site.page_hits().values()} == {1}


def take_the_rescan_and_die(client, crawl, hostname):
    """Lease it as a worker that is then lost, and let the lease run out."""
    entry = Registry(Store(client)).get(crawl.name)
    site = Site(client, None, entry.id, hostname)
    site.limits = entry.limits()
    [lease] = site.lease(rules_version=site.exchange().rules_version)
    assert " rescan " in lease
    site.expire(lease)


def test_lost_rescans_are_taken_up_in_a_crawl_of_many_sites(client, serve, monkeypatch):
    proxy, hostnames = serve({"*": html("/a", "/b")}), [f"s{n}.test" for n in range(FEW_SITES + 4)]
    monkeypatch.setenv("http_proxy", proxy.origin)
    crawl = Coordinator(client).submit([f"http://{name}/" for name in hostnames], max_pages=1)
    work(client)
    crawl.adjust(max_pages=3)
    for hostname in hostnames:
        take_the_rescan_and_die(client, crawl, hostname)
    work(client)
    assert crawl.status().is_complete
    assert list(proxy.page_hits().values()) == [1] * 3 * len(hostnames)


def test_a_rescan_that_fails_leaves_the_site_cut_and_can_be_repeated(client, serve):
    site, spider, faults = serve(tree(8)), dcrawl.Spider("shop"), []
    spider.allow(lambda url: not faults or 1 / 0)
    crawl = Coordinator(client).submit(site.url(), max_pages=3, spider=spider, concurrency=1)
    work(client, spider=spider)
    before = result_of(crawl)
    faults.append("allow")
    crawl.adjust(max_pages=50)
    work(client, spider=spider)
    assert result_of(crawl) == before

    faults.clear()
    crawl.adjust(max_pages=50)
    work(client, spider=spider)
    assert crawl.status().is_complete
    assert list(site.page_hits().values()) == [1] * 8


def test_what_is_refused(client, serve):
    crawl = Coordinator(client).submit(serve(tree()).url(), max_pages=5)
    with pytest.raises(InvalidOption, match="can only be raised, and the crawl has 5"):
        crawl.adjust(max_pages=4, rate=1)
    with pytest.raises(InvalidOption, match="the crawl has no such limit"):
        crawl.adjust(max_depth=4)
    crawl.cancel()
    with pytest.raises(DcrawlError, match=r"cannot raise a limit of crawl .*: it is cancelled"):
        crawl.adjust(max_pages=6)


@pytest.mark.parametrize(("flag", "file"), [("--max-pages", "a.jsonl"), ("--max-depth", "a.gz")])
def test_a_result_file_goes_on(dcrawl_cli, serve, flag, file):
    site = serve(tree(12))
    first = dcrawl_cli("crawl", site.url(), flag, "2", "-o", file)
    assert f"give a higher one to `dcrawl crawl --resume -o {file}`" in first.stderr
    lower = dcrawl_cli("crawl", "--resume", "-o", file, flag, "1", code=2)
    assert f"{flag} can only be raised" in lower.stderr
    last = dcrawl_cli("crawl", "--resume", "-o", file, flag, "20", "--strict")
    assert "Crawled 12 URLs" in last.stderr
    assert list(site.page_hits().values()) == [1] * 12


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".sqlite", ".parquet"])
def test_a_finished_table_goes_on(dcrawl_cli, serve, suffix):
    text = '<title>=1</title><h1>a</h1><h1>b</h1><a href="/2">-</a><a rel="nofollow" href="/x"></a>'
    site = serve(tree(8) | {"/1": Answer(text, headers=html().headers), "/more": html()})
    path, content = dcrawl_cli.folder / f"a{suffix}", ["--audit", "--content", "text", "--metadata"]
    (dcrawl_cli.folder / "crm.csv").write_text(f"id,url\n-07,{site.url()}\n")
    first = "-i", "crm.csv", "--keep", "id", "--extract", "head=h1", "--max-depth", 0, *content
    assert "give a higher one to" in dcrawl_cli("crawl", "-o", path, *first).stderr
    before = table(path, "pages")
    dcrawl_cli("crawl", "-o", path, "--resume", "--max-depth", 9, "--strict")
    dcrawl_cli("add", path, site.url("/more"), "--strict")
    after = table(path, "pages")
    assert after[: len(before)] == before
    assert sorted(row["url"] for row in after) == sorted(map(site.url, site.page_hits().elements()))
    assert site.page_hits().keys() == {"/", "/1", "/x", "/2", "/4", "/5", "/more"}
    assert not list(dcrawl_cli.folder.glob("*partial*"))

    path.write_bytes(path.read_bytes() + b"\n")
    assert "has changed since" in dcrawl_cli("add", path, site.url("/3"), code=2).stderr


def test_a_file_that_cannot_be_read_back_cannot_go_on(dcrawl_cli, serve):
    first = dcrawl_cli("crawl", serve(tree()).url(), "--max-pages", "2", "-o", "a.txt")
    assert "crawl again with a higher one" in first.stderr
    again = dcrawl_cli("crawl", "--resume", "-o", "a.txt", "--max-pages", "3", code=2)
    assert "cannot raise a limit of a.txt" in again.stderr
