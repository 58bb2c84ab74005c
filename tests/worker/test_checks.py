"""Links that leave the site, and assets."""

import pytest

from dcrawl import Coordinator, Page, Worker
from dcrawl._frontier.registry import Registry
from dcrawl._frontier.site import SiteFrontier
from dcrawl._frontier.store import Store
from dcrawl._model.errors import RedisUnavailable
from dcrawl._web.scope import Scope
from dcrawl._worker.extensions.link_checks import CheckSender
from dcrawl._worker.link_filter import LinkFilter
from tests.support.website import Answer, html, in_turn, moved, plain
from tests.support.workers import working


@pytest.fixture
def elsewhere(serve):
    routes = {
        "/robots.txt": plain("User-agent: *\nDisallow: /private"),
        "/fine": html("/never"),
        "/moved": moved("/target"),
    }
    return serve(routes, address="127.0.0.2")


def crawled(client, seeds, **options):
    crawl = Coordinator(client).submit(seeds, **options)
    Worker(client).run(burst=True)
    return crawl


def checks_of(crawl):
    return {p.url: (p.checked_as, p.error or p.status) for p in crawl.pages() if p.checked_as}


def test_each_external_link_is_checked_once_and_not_crawled(redis_client, serve, elsewhere):
    away = [elsewhere.url(path) for path in ("/fine", "/moved", "/gone", "/private", "/logout")]
    site = serve({"/": html("/a", "/b", *away), "/a": html(*away), "/b": html(*away)})
    options = {"check_external": True, "exclude": "logout", "user": "ann:secret", "max_pages": 3}
    crawl = Coordinator(redis_client).submit(site.url(), **options)
    with working(redis_client, 3):
        status = crawl.wait(60)

    assert checks_of(crawl) == {
        away[0]: ("external", 200),
        away[1]: ("external", 301),
        away[2]: ("external", 404),
        elsewhere.url("/target"): ("external", 404),
    }
    assert elsewhere.page_hits() == {"/fine": 1, "/moved": 1, "/target": 1, "/gone": 1}
    assert not any("Authorization" in hit.headers for hit in elsewhere.log)
    assert (status.state, status.sites, status.scheduled, status.finished) == ("done", 1, 7, 7)
    assert (status.statuses, status.checks) == ({"200": 3}, {"200": 1, "301": 1, "404": 2})
    assert status.skipped["check_robots"] == 1
    assert [row.site for row in crawl.sites()] == ["127.0.0.1"]

    crawl.delete()
    assert redis_client.keys("*127.0.0.*") == []


def test_an_asset_that_is_also_a_page_has_one_record(redis_client, serve, elsewhere):
    markup = f'<img src=/a><img src=/x.png><script src="{elsewhere.url("/s.js")}"></script>'
    site = serve({"/": Answer(f"{markup}<a href=/b></a>"), "/b": html("/a"), "/a": html("/c")})
    crawl = crawled(redis_client, site.url(), assets=True)
    assert checks_of(crawl) == {
        site.url("/x.png"): ("asset", 404),
        elsewhere.url("/s.js"): ("asset", 404),
    }
    assert site.page_hits() == dict.fromkeys(["/", "/a", "/b", "/c", "/x.png"], 1)


def test_a_link_to_another_site_of_the_crawl_is_checked_only_if_it_is_no_page(
    redis_client, serve, elsewhere
):
    site = serve({"/": html(elsewhere.url("/fine"), elsewhere.url("/gone"))})
    crawl = crawled(redis_client, [site.url(), elsewhere.url("/fine")], check_external=True)
    assert checks_of(crawl) == {elsewhere.url("/gone"): ("external", 404)}
    assert set(elsewhere.page_hits().values()) == {1}


def test_checks_keep_to_the_concurrency_of_their_host(real_redis, serve):
    other = serve({"*": html(delay=0.02)}, address="127.0.0.2")
    site = serve({"/": html(*(other.url(f"/{n}") for n in range(30)))})
    crawl = Coordinator(real_redis.url).submit(site.url(), check_external=True, concurrency=2)
    with working(real_redis.url, 3):
        assert crawl.wait(60).checks == {"200": 30}
    assert other.most_open <= 2


def test_many_hosts_that_do_not_answer(real_redis, serve):
    site = serve({})
    dead = [f"http://127.0.1.{n}:{site.server_port}/" for n in range(1, 41)]
    site.routes["/"] = html(*dead)
    crawl = crawled(real_redis.url, site.url(), check_external=True, retries=0)
    assert checks_of(crawl) == dict.fromkeys(dead, ("external", "connect"))
    assert (crawl.status().state, crawl.status().errors) == ("done", {})


def test_no_check_is_lost_with_a_connection(redis_client, serve, elsewhere, monkeypatch):
    enqueue, failures = SiteFrontier.enqueue_checks, [RedisUnavailable("cut")] * 2

    def unreliable(*arguments):
        if failures:
            raise failures.pop()
        enqueue(*arguments)

    monkeypatch.setattr(SiteFrontier, "enqueue_checks", unreliable)
    site = serve({"/": html(elsewhere.url("/fine"))})
    assert crawled(redis_client, site.url(), check_external=True).status().checks == {"200": 1}


def test_a_public_site_cannot_have_a_private_address_checked(redis_client, serve, elsewhere):
    site = serve({"/": html(elsewhere.url("/fine"))})
    crawl = Coordinator(redis_client).submit(site.url(), check_external=True)
    sender_of_a_public_site(redis_client, crawl).enqueue(
        [Page(site.url(), links=[elsewhere.url("/fine")])], "public"
    )
    Worker(redis_client).run(burst=True)
    assert checks_of(crawl) == {elsewhere.url("/fine"): ("external", "private_address")}
    assert elsewhere.log == []


def sender_of_a_public_site(client, crawl):
    entry = Registry(Store(client)).get(crawl.name)
    scope = Scope("127.0.0.1", [], False, entry.options())
    return CheckSender(Store(client), entry, LinkFilter(scope, entry, True, lambda origin: None))


def test_a_retry_turns_a_check_into_a_page(redis_client, serve):
    routes = {"/": in_turn(Answer(status=500), html("/p")), "/p": html("/q"), "/q": html()}
    other = serve(routes, address="127.0.0.2")
    site = serve({"/": html(other.url("/p"))})
    crawl = crawled(redis_client, [site.url(), other.url()], check_external=True, retries=0)
    assert checks_of(crawl) == {other.url("/p"): ("external", 200)}
    crawl.retry()
    Worker(redis_client).run(burst=True)

    assert sorted(p.url for p in crawl.pages()) == [site.url(), *map(other.url, ["/", "/p", "/q"])]
    status = crawl.status()
    assert (checks_of(crawl), status.checks, status.scheduled, status.finished) == ({}, {}, 4, 4)


def test_checks_bring_back_no_site_that_is_lost_or_deleted(redis_client, serve, elsewhere):
    site = serve({})
    crawl = Coordinator(redis_client).submit(site.url(), check_external=True, assets=True)
    sender = sender_of_a_public_site(redis_client, crawl)
    redis_client.delete(*redis_client.keys("*{127.0.0.1}*"))
    page = Page(site.url(), links=[elsewhere.url("/1")], assets=[site.url("/x.png")])
    sender.enqueue([page], "public")
    assert crawl.status().reason == "keys_lost"

    crawl.delete()
    sender.enqueue([Page(site.url(), links=[elsewhere.url("/2")])], "public")
    assert redis_client.keys() == []


def test_a_resumed_crawl_makes_the_checks_that_are_left(dcrawl_cli, serve, elsewhere):
    site = serve({"/": html(elsewhere.url("/fine"), elsewhere.url("/gone"))})
    dcrawl_cli("crawl", site.url(), "--check-external", "-o", "pages.jsonl")
    file = dcrawl_cli.folder / "pages.jsonl"
    file.write_text("".join(file.read_text().splitlines(keepends=True)[:2]))
    done = dcrawl_cli("crawl", "-o", "pages.jsonl", "--resume")
    assert "The site was crawled completely" in done.stderr  # the other host is only checked
    assert len({record["url"] for record in dcrawl_cli.records("pages.jsonl")}) == 3
    assert sorted(elsewhere.page_hits().values()) == [1, 2]
