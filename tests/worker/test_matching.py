"""Which workers take a crawl: by spider, by pool, and by what they can fetch."""

import socket
from types import SimpleNamespace

import pytest

import dcrawl
from dcrawl import Coordinator, Spider, Worker
from dcrawl._cli.reach import reach_of
from dcrawl._coordinator.client import Client
from dcrawl._frontier.entries import NeededReach
from dcrawl._frontier.handler_jobs import queue_in
from dcrawl._frontier.store import Store
from dcrawl._model.options import Options
from dcrawl._worker import ManagedWorker
from tests.support.waiting import eventually
from tests.support.website import html
from tests.support.workers import working

PARSER = SimpleNamespace(get_urls=lambda url: [])


@pytest.fixture
def client(real_redis):
    return real_redis.client


@pytest.fixture
def site(serve):
    return serve({"/": html("/a"), "/a": html()})


def shop(version, fails_on=None):
    spider = Spider("shop", version=version)

    @spider.on_response
    def page(response):
        if fails_on and response.url.endswith(fails_on):
            raise KeyError("price")
        yield {"version": version, **response.args}

    return spider


def stored(client):
    return {key: client.dump(key) for key in client.scan_iter() if not key.endswith(b":workers")}


@pytest.mark.parametrize(
    ("crawl", "worker"),
    [
        ({"spider": "shop@2"}, {}),
        ({"spider": "shop@2"}, {"spider": shop(1)}),
        ({"spider": "shop"}, {"spider": Spider("shopping")}),
        ({"spider": "shop@2", "pool": "eu"}, {"spider": shop(2)}),
        ({"pool": "eu"}, {}),
        ({"pool": "eu"}, {"pool": "us"}),
        ({}, {"pool": "eu"}),
        ({"content": "text"}, {"html_parser": PARSER}),
    ],
)
def test_a_worker_does_not_touch_a_crawl_that_is_not_for_it(client, site, crawl, worker):
    coordinator = Coordinator(client)
    coordinator.submit(site.url(), **crawl)
    coordinator.submit(site.url(), on_done="shop.finish", **crawl).cancel()
    before = stored(client)

    Worker(client, **worker).run(burst=True)

    assert stored(client) == before
    assert site.log == []


def test_a_worker_runs_each_of_its_spiders_and_plain_crawls(redis_client, site):
    submit = Coordinator(redis_client).submit
    crawls = [submit(site.url(), spider=spider) for spider in (shop(1), "shop@2", None)]

    Worker(redis_client, spider=[shop(1), shop(2)]).run(burst=True)

    items = [[item for page in crawl.pages() for item in page.items or ()] for crawl in crawls]
    assert items == [[{"version": 1}] * 2, [{"version": 2}] * 2, []]
    assert [crawl.status().is_complete for crawl in crawls] == [True] * 3


def test_the_first_worker_fixes_a_version_that_was_left_out(client, serve):
    site = serve({"/": html(*range(30)), "*": html()})
    with working(client, spider=shop(1)), working(client, spider=shop(2)):
        crawl = Coordinator(client).submit(site.url(), spider="shop")
        assert crawl.wait().items == 31

    (version,) = {page.items[0]["version"] for page in crawl.pages()}
    assert Client(client).get(crawl.name).options().spider == f"shop@{version}"


def test_the_status_says_which_worker_to_start(client, site):
    submit = Coordinator(client).submit
    ManagedWorker(client, spider=shop(2)).announce()
    ManagedWorker(client, spider=shop(3), pool="us").announce()

    status = submit(site.url(), spider="shop@3").status()

    assert (status.limited_by, status.workers) == ("no_workers", 0)
    assert status.limited_because.startswith(
        "No worker has the spider shop@3 (live workers have shop@2, shop@3 in the pool us):"
        " start one with `dcrawl worker --spider FILE`"
    )
    assert submit(site.url(), pool="eu").status().limited_because == (
        "No worker of the pool eu is alive: start one with `dcrawl worker --pool eu`."
    )
    assert submit(site.url(), spider="shop").status().workers == 1


def test_a_retry_moves_the_crawl_to_the_mended_spider(client, site):
    args = {"user": "me", "key": "old"}
    crawl = Coordinator(client).submit(site.url(), spider="shop@1", args=args)
    with working(client, spider=[shop(1, fails_on="/a"), shop(2)]):
        assert crawl.wait().verdicts == {"partial": 1}
        with pytest.raises(dcrawl.InvalidInput, match="the crawl's spider is shop@1"):
            crawl.retry(spider="news@1")

        assert crawl.retry(spider="shop@2", args={"key": "new"}) == 1

        assert crawl.wait().is_complete
    assert {page.url: page.items for page in crawl.pages()} == {
        site.url(): [{"version": 1, "user": "me", "key": "old"}],
        site.url("/a"): [{"version": 2, "user": "me", "key": "new"}],
    }


def test_a_retry_that_waits_for_the_old_version_can_still_be_moved(client, site):
    crawl = Coordinator(client).submit(site.url(), name="it", spider="shop@1")
    Worker(client, spider=shop(1, fails_on="/a")).run(burst=True)
    crawl.retry()
    assert "`dcrawl retry it --spider FILE`" in crawl.status().limited_because

    assert crawl.retry(spider="shop@2") == 1

    Worker(client, spider=shop(2)).run(burst=True)
    assert crawl.status().is_complete


def test_a_pool_has_its_own_workers_and_its_own_queue(client, site):
    crawl = Coordinator(client).submit(site.url(), pool="eu", on_page="a.b", on_done="a.c")

    Worker(client, pool="eu").run(burst=True)

    assert (crawl.status().finished, crawl.status().jobs_waiting) == (2, 3)
    assert (client.llen("rq:queue:dcrawl-eu"), queue_in(Store(client), None).count) == (3, 0)


def test_a_parser_leaves_a_crawl_to_a_live_http_worker_unless_it_is_given_its_name(client, site):
    crawl = Coordinator(client).submit(site.url())
    ManagedWorker(client).announce()

    Worker(client, html_parser=PARSER).run(burst=True)
    assert crawl.status().finished == 0

    Worker(client, html_parser=PARSER, crawls=[crawl.name]).run(burst=True)
    assert crawl.status().state == "done"


def test_a_parser_does_not_finish_what_an_http_worker_has_begun(client, serve):
    site = serve({"/": html("/a"), "/a": html(delay=60)})
    crawl = Coordinator(client).submit(site.url())
    with working(client):
        eventually(lambda: crawl.status().finished)

    Worker(client, html_parser=PARSER).run(burst=True)

    assert crawl.status().queued == 1


@pytest.mark.parametrize(
    ("reach", "options", "worker", "helps"),
    [
        (NeededReach(), {}, {"html_parser": PARSER}, False),
        (NeededReach(private_addresses=True), {}, {"public_only": True}, False),
        (NeededReach(machine="elsewhere"), {}, {}, False),
        (NeededReach(proxy=True), {}, {}, False),
        (NeededReach(), {"warc": "no-such-folder"}, {}, False),
        (NeededReach(private_addresses=True, machine=socket.gethostname()), {}, {}, True),
    ],
)
def test_a_command_is_helped_only_by_workers_with_its_reach(
    client, site, reach, options, worker, helps
):
    crawl, seeding = Client(client).start([site.url()], Options.parse(options), reach=reach)
    seeding.finish()

    Worker(client, **worker).run(burst=True)

    assert crawl.status().finished == (2 if helps else 0)


@pytest.mark.parametrize(
    ("seed", "options", "expected"),
    [
        ("http://public.test/", {}, NeededReach()),
        ("http://intranet.test/", {}, NeededReach(True)),
        ("http://localhost:8000/", {}, NeededReach(True, socket.gethostname())),
        (
            "http://public.test/",
            {"proxy": "127.0.0.1:3128"},
            NeededReach(True, socket.gethostname()),
        ),
    ],
)
def test_the_reach_of_a_command_follows_its_addresses(monkeypatch, seed, options, expected):
    addresses = {"public.test": "93.184.215.14", "intranet.test": "10.0.0.7"}
    monkeypatch.setattr(
        "dcrawl._cli.reach.look_up", lambda hosts: {host: [addresses[host]] for host in hosts}
    )

    assert reach_of([seed], Options.parse(options)) == expected


def test_the_reach_of_a_command_includes_its_environment(monkeypatch):
    monkeypatch.setenv("https_proxy", "me:secret@localhost:3128")
    monkeypatch.setenv("SSL_CERT_FILE", "company.pem")

    reach = reach_of(["https://public.test/"], Options())

    assert reach == NeededReach(True, socket.gethostname(), proxy=True, roots=True)


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({"spider": shop(1), "html_parser": PARSER}, "a spider or an html_parser, not both"),
        ({"spider": [shop(1), shop(1)]}, "two spiders are shop@1"),
        ({"spider": 3}, "must be a dcrawl.Spider, a file or a module"),
        ({"pool": "a b"}, "pool must be 1 to 64 letters"),
    ],
)
def test_wrong_settings_of_a_worker_are_refused(settings, problem):
    with pytest.raises(dcrawl.InvalidInput, match=problem):
        Worker("redis://127.0.0.1:1", **settings)


@pytest.mark.parametrize("args", [["hunter2"], {"a b": "hunter2"}, ["a=hunter2", "a=1"], {"a": 1}])
def test_wrong_args_are_refused_and_not_quoted(args):
    with pytest.raises(dcrawl.InvalidInput, match=r"^args ") as refusal:
        Options.parse({"spider": "shop", "args": args})
    assert "hunter2" not in str(refusal.value)
