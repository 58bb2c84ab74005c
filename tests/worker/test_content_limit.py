"""Content must not fill Redis."""

import random

import pytest

from dcrawl import Coordinator, Worker, crawl
from tests.support.waiting import eventually
from tests.support.website import Answer
from tests.support.workers import working

PAGES = 40
MIB = 2**20


def text_of(path):
    """100 KB, which packs to half."""
    return random.Random(path).randbytes(50_000).hex()


def bulky(hit):
    links = "".join(f'<a href="/{n}"></a>' for n in range(1, PAGES))
    return Answer(f"<p>{text_of(hit.target)}</p>{links}")


def has_its_text(page):
    return page.text.strip() == text_of("/" + page.url.rpartition("/")[2])


@pytest.mark.parametrize("hosts", [1, 2])
def test_workers_hold_back_until_a_reader_drains(redis_client, serve, hosts):
    sites = [serve({"*": bulky}, address=f"127.0.0.{n + 1}") for n in range(hosts)]
    options = {"content": "text", "content_limit": 1, "concurrency": 2, "ignore_robots": True}
    submitted = Coordinator(redis_client).submit([site.url() for site in sites], **options)
    with working(redis_client):
        eventually(lambda: submitted.status().limited_by == "content")
        eventually(lambda: submitted.status().in_flight == 0)
        held = submitted.status()
        assert held.queued > 0
        # Pages in flight still finish: those being fetched, and those that wait for the parser.
        assert MIB <= held.content_bytes < 1.5 * MIB * hosts
        assert "--follow" in held.limited_because
        pages = list(submitted.pages(follow=True, drain=True))

    assert len(pages) == PAGES * hosts
    assert all(map(has_its_text, pages))
    later = list(submitted.pages())
    assert sum(page.text is None for page in later) == submitted.status().drained > 0
    assert all(has_its_text(page) for page in later if page.text)


def test_the_limit_holds_over_many_small_sites(real_redis, serve):
    site = serve({"*": lambda hit: Answer(text_of(hit.target), delay=0.05)})
    seeds = [f"http://site{n}.test/" for n in range(400)]
    options = {"content": "text", "content_limit": 1, "proxy": site.origin, "ignore_robots": True}
    submitted = Coordinator(real_redis.url).submit(seeds, **options)
    with working(real_redis.url, slots=2):
        eventually(lambda: submitted.status().limited_by == "content")
        seen = []  # until no request has come for a while
        eventually(lambda: seen.append(len(site.log)) or seen[-150:] == [seen[-1]] * 150)
        assert len(site.log) < len(seeds)
        submitted.cancel()


def test_a_small_crawl_keeps_its_content_for_any_number_of_readers(redis_client, serve):
    site = serve({"*": bulky})
    submitted = Coordinator(redis_client).submit(site.url(), content="text", max_pages=5)
    with working(redis_client):
        followed = list(submitted.pages(follow=True, drain=True))
    assert list(submitted.pages()) == followed
    assert all(map(has_its_text, followed))


def test_a_crawl_in_this_process_drains_itself(serve):
    pages = list(crawl(serve({"*": bulky}).url(), content="text", content_limit=1))
    assert len(pages) == PAGES
    assert all(map(has_its_text, pages))


def test_a_duplicate_that_is_skipped_keeps_no_content(redis_client, serve):
    site = serve({"*": Answer("<p>same</p><a href=/copy></a>")})
    submitted = Coordinator(redis_client).submit(site.url(), content="text", skip_duplicates=True)
    Worker(redis_client).run(burst=True)
    assert [bool(page.text) for page in submitted.pages()] == [True, False]


def many_bulky_sites(client, serve, count, **options):
    proxy = serve({"*": lambda hit: Answer(text_of(hit.target), delay=0.02)})
    seeds = [f"http://site{n}.test/" for n in range(count)]
    options |= {"content": "text", "content_limit": 1, "proxy": proxy.origin, "ignore_robots": True}
    return Coordinator(client).submit(seeds, **options)


def test_sites_that_have_ended_make_room_once_the_handler_has_their_content(real_redis, serve):
    submitted = many_bulky_sites(real_redis.url, serve, 150, on_page="mine.keep")
    with working(real_redis.url, slots=2):
        while not submitted.status().has_ended:
            while real_redis.client.blpop("rq:queue:dcrawl", timeout=0.1):
                pass  # as an RQ worker would take the jobs
    assert submitted.status().finished == 150


def test_time_runs_out_for_a_crawl_that_is_held_back(real_redis, serve):
    submitted = many_bulky_sites(real_redis.url, serve, 400, max_time=4)
    Worker(real_redis.url, slots=2).run(burst=True)
    assert submitted.status().has_ended


def test_lost_content_does_not_pass_for_success(redis_client, serve):
    submitted = Coordinator(redis_client).submit(serve({"/": Answer("a")}).url(), content="text")
    Worker(redis_client).run(burst=True)
    redis_client.delete(*redis_client.keys("*:contents"))
    assert submitted.status().reason == "keys_lost"
