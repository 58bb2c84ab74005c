"""Lists of seeds that are still being added while their crawl runs, in steps made small here."""

import threading

import pytest

import dcrawl
from dcrawl import DcrawlError, Worker
from dcrawl._coordinator import control
from dcrawl._coordinator import seeding as seedings
from dcrawl._coordinator.client import Client
from dcrawl._coordinator.reader import read_batches
from dcrawl._frontier import keys
from dcrawl._frontier.seeds import seed_all
from dcrawl._frontier.servers import in_process_redis
from dcrawl._model.options import Options
from tests.support.graphs import HOME, Graph, GraphParser
from tests.support.waiting import eventually
from tests.support.website import html, plain
from tests.support.workers import working

SEEDS = [f"https://site{n}.test/" for n in range(24)]
PARSER = GraphParser(Graph({}))


@pytest.fixture(autouse=True)
def _small_steps(monkeypatch):
    steps = {"_FIRST_SITES": 3, "_SITES_PER_STEP": 4, "_SITES_AHEAD": 5, "_PAUSE_WHEN_AHEAD": 0.01}
    for name, value in steps.items():
        monkeypatch.setattr(seedings, name, value)


def start(client, is_private=False, **options):
    return Client(client).start(SEEDS, Options.parse(options), "long", is_private=is_private)


def urls_in(crawl):
    return [page.url for batch in read_batches(crawl) for page in batch]


def test_work_begins_before_all_sites_are_there_and_ends_only_after(redis_client):
    crawl, seeding = start(redis_client)
    with working(redis_client, html_parser=PARSER):
        eventually(lambda: crawl.status().finished == 3 and crawl.read_entry().unfinished == 1)
        status = crawl.status()
        assert (status.state, status.sites, status.queued) == ("running", 24, 21)
        seeding.finish()
        eventually(lambda: crawl.status().has_ended)
    assert crawl.status().verdicts == {"complete": 24}
    assert urls_in(crawl) == crawl.seeds() == SEEDS


def test_a_running_crawl_fails_if_its_submit_dies_and_can_be_deleted(redis_client):
    crawl, seeding = start(redis_client)
    seeding._register(group := seeding.sites[3:7])
    seeding._seed(group, with_seeds=True, last=True)
    assert crawl.status().state == "running"
    redis_client.hset(f"{keys.REGISTRY}:crawl:long", "seeding_until", 1)

    other = Client(redis_client).get("long")
    assert (other.status().reason, other.status().sites) == ("submit_interrupted", 24)
    with pytest.raises(DcrawlError, match="before it was fully submitted"):
        seeding.finish()
    control.delete(other)
    assert redis_client.keys() == []


def test_progress_is_shown_while_sites_are_set_up_for_earlier_records(
    redis_client, monkeypatch, caplog, tmp_path
):
    monkeypatch.setattr(seedings, "_FIRST_REPORT_AFTER", -1)
    monkeypatch.setattr(seedings, "_REPORT_INTERVAL", -1)
    (tmp_path / "old.jsonl").touch()
    with caplog.at_level("INFO", "dcrawl"):
        start(redis_client, since=str(tmp_path / "old.jsonl"))
    assert "24 seeds: 8 of 24 sites are set up" in caplog.text
    assert "24 seeds: 8 are queued" in caplog.text


def test_a_submit_notices_that_redis_has_lost_some_sites(redis_client):
    _, seeding = start(redis_client)
    redis_client.rpop(keys.sites_of("long"))
    with pytest.raises(DcrawlError, match="lost a part"):
        seeding.finish()


def test_a_private_redis_is_given_sites_only_a_little_ahead_of_its_workers():
    crawl, seeding = start(in_process_redis(), is_private=True)
    stop = threading.Event()
    stop.wait = lambda _: stop.set() or True  # at its first pause
    seeding.finish(stop)
    assert crawl.read_entry().seeded == 7
    assert [(site.verdict, site.queued) for site in crawl.sites()] == [("unfinished", 1)] * 24


def test_sites_that_max_time_keeps_out_of_a_private_redis_are_counted():
    client = in_process_redis()
    crawl, seeding = start(client, is_private=True, max_time=0.001)
    eventually(lambda: crawl.read_entry().now > seeding.limits.deadline)
    with working(client, html_parser=PARSER):
        seeding.finish()
        eventually(lambda: crawl.status().has_ended)
    status = crawl.status()
    assert crawl.read_entry().seeded < 24
    assert (status.skipped, status.verdicts) == ({"max_time": 24}, {"cut": 24})
    assert (status.queued, status.unfinished_sites) == (0, 0)


def test_a_crawl_in_one_process_gets_to_every_site(monkeypatch):
    monkeypatch.setattr(seedings, "_SITES_AHEAD", 20)
    assert sorted(page.url for page in dcrawl.crawl(SEEDS, html_parser=PARSER)) == sorted(SEEDS)


def test_an_error_in_seeding_ends_a_crawl_in_one_process(monkeypatch):
    pages = dcrawl.crawl(SEEDS, html_parser=PARSER)
    monkeypatch.setattr(seedings, "seed_all", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        list(pages)


def test_many_seeds_of_one_site_are_queued_once_though_every_step_is_repeated(
    redis_client, monkeypatch
):
    monkeypatch.setattr(seedings, "seed_all", lambda store, calls: seed_all(store, calls * 2))
    seeds = [f"{HOME}{n}" for n in range(2100)]
    crawl = Client(redis_client).submit(seeds, Options(max_pages=3))
    Worker(redis_client, html_parser=GraphParser(Graph({seeds[0]: seeds}))).run(burst=True)
    assert sorted(urls_in(crawl)) == seeds[:3]
    assert crawl.status().skipped == {"max_pages": 2097}
    assert crawl.seeds() == seeds


def test_many_seeds_of_one_site_are_resumed(dcrawl_cli, serve):
    site = serve({"*": html("/1", "/2099")})
    (dcrawl_cli.folder / "seeds").write_text("\n".join(site.url(f"/{n}") for n in range(2100)))
    dcrawl_cli("crawl", "-i", "seeds", "--max-pages", 4, "-o", "out.jsonl")
    result, metadata = (dcrawl_cli.folder / name for name in ("out.jsonl", "out.jsonl.dcrawl.json"))
    result.write_text("".join(result.read_text().splitlines(keepends=True)[:2]))
    metadata.write_text(metadata.read_text().replace('"done"', '"running"'))

    assert "kept out 2,096 URLs" in dcrawl_cli("crawl", "-o", "out.jsonl", "--resume").stderr
    urls = sorted(record["url"] for record in dcrawl_cli.records("out.jsonl"))
    assert urls == [site.url(f"/{n}") for n in range(4)]


def test_pages_are_crawled_while_a_long_index_of_sitemaps_is_read(serve):
    site = serve({"*": html()})
    files = [f"/map{n}.txt" for n in range(12)]
    site.routes["/robots.txt"] = plain("".join(f"Sitemap: {site.url(path)}\n" for path in files))
    site.routes |= {path: plain(site.url(f"{path}/page")) for path in files}
    assert len(list(dcrawl.crawl(site.url(), sitemaps=True))) == 13
    targets = [hit.target for hit in site.log if hit.target.startswith("/map")]
    assert any(target.endswith("/page") for target in targets[:11])
