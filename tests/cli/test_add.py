"""`dcrawl add`, and further seeds for a result file. One server is the proxy for all sites."""

import json

import pytest

from dcrawl import Coordinator, Worker
from tests.support.commands import records_in
from tests.support.website import html, moved

A, B, C = (f"http://{name}.test/" for name in "abc")


def test_a_list_that_has_grown_is_added_with_the_crawls_columns(fleet, real_redis, serve):
    web, crm = serve({"*": html()}), fleet.folder / "crm.csv"
    crm.write_text(f"id,url\n1,{A}\n")
    fleet("submit", "-i", crm, "--keep", "id", "--name", "c", "--proxy", web.origin)
    Worker(real_redis.client).run(burst=True)
    crm.write_text(f"id,url\n1,{A}\n2,{B}\n")
    assert "Added 2 seeds, with 1 new site." in fleet("add", "c", "-i", crm).stderr
    Worker(real_redis.client).run(burst=True)
    fleet("export", "c", "-o", "out.jsonl")
    assert [(r["url"], r["meta"]["id"]) for r in fleet.records("out.jsonl")] == [(A, "1"), (B, "2")]
    assert "only for a result file" in fleet("add", "c", C, "--max-pages", 1, code=2).stderr


def test_an_export_is_renewed_after_a_page_has_become_a_seed(fleet, real_redis, serve):
    crawl = Coordinator(real_redis.client).submit(A, proxy=serve({"*": html("/1")}).origin)
    for seed, depth in (A, 1), (f"{A}1", 0):
        crawl.add(seed)
        Worker(real_redis.client).run(burst=True)
        fleet("export", crawl.name, "-o", "out.jsonl")
        assert [record["depth"] for record in fleet.records("out.jsonl")] == [0, depth]


def test_a_result_file_takes_more_seeds(dcrawl_cli, serve):
    web = serve({f"{A}docs/": html("/blog/old"), "*": html()})
    dcrawl_cli("crawl", f"{A}docs/", "-o", "out.jsonl", "--scope", "prefix", "--proxy", web.origin)
    dcrawl_cli("crawl", f"{A}docs/", f"{A}blog/", "-o", "out.jsonl", "--resume")
    assert "The 2 sites were crawled completely" in dcrawl_cli("add", "out.jsonl", B).stderr
    expected = [f"{A}blog/", f"{A}blog/old", f"{A}docs/", B]
    assert sorted(record["url"] for record in dcrawl_cli.records("out.jsonl")) == expected
    assert web.page_hits() == dict.fromkeys(expected, 1)


@pytest.mark.parametrize("kept", [[A], [C], [B, C, f"{C}1"]], ids=["first", "last", "others"])
def test_seed_redirects_are_resumed_whichever_records_were_written(dcrawl_cli, serve, kept):
    web = serve({A: moved(B), B: moved(C), "*": html("/1")})
    (dcrawl_cli.folder / "crm.csv").write_text(f"id,url\n7,{A}\n")
    crawl = "crawl", "-o", "out.jsonl", "--user", "me:secret", "--strict"
    first = "-i", "crm.csv", "--keep", "id", "--follow-seed-redirects", "--proxy", web.origin
    dcrawl_cli(*crawl, *first)
    lines = [json.dumps(r) + "\n" for r in dcrawl_cli.records("out.jsonl") if r["url"] in kept]
    (dcrawl_cli.folder / "out.jsonl").write_text("".join(lines))
    web.log.clear()

    assert "2 sites had moved" in dcrawl_cli(*crawl, "--resume").stderr
    urls = [A, B, C, f"{C}1"]
    records = sorted((r["url"], r["meta"]["id"]) for r in dcrawl_cli.records("out.jsonl"))
    assert records == [(url, "7") for url in urls]
    assert web.page_hits() == {url: 1 for url in urls if url not in kept}
    [row] = records_in(dcrawl_cli("export", "out.jsonl", "--seeds").stdout)
    assert (row["site"], row["verdict"], row["moved_to"]) == ("c.test", "complete", "c.test")
    assert all(hit.target.startswith(A) for hit in web.log if hit.headers["Authorization"])


def test_a_result_files_records_get_the_paths_from_added_seeds(dcrawl_cli, serve):
    routes = {f"{A}{n or ''}": html(f"/{n + 1}") for n in range(9)}
    web = serve(routes | {f"{A}1": html("/2", "/go"), f"{A}go": moved(B), "*": html()})
    options = "--max-depth", 3, "--follow-seed-redirects", "--proxy", web.origin
    added = f"{A}2", f"{A}go"

    def paths(file):
        return sorted((r["url"], r["depth"], r["parent"]) for r in dcrawl_cli.records(file))

    dcrawl_cli("crawl", A, "-o", "out.jsonl", *options)
    dcrawl_cli("add", "out.jsonl", *added)
    assert set(web.page_hits().values()) == {1}
    dcrawl_cli("crawl", A, *added, "-o", "fresh.jsonl", *options)
    assert paths("out.jsonl") == paths("fresh.jsonl")
    assert {(B, 0, f"{A}go"), (f"{A}5", 3, f"{A}4")} <= set(paths("out.jsonl"))


@pytest.mark.parametrize("output", [["out.jsonl"], ["out/part-{n}.jsonl", "--forget"]])
def test_a_follower_ends_with_the_page_in_place_of_its_check(fleet, real_redis, serve, output):
    twin = "http://www.b.test/"
    web = serve({A: html(twin), B: moved(twin), "*": html()})
    crawl = Coordinator(real_redis.client).submit(A, proxy=web.origin, check_external=True)
    for seed in A, B:
        crawl.add(seed)
        Worker(real_redis.client).run(burst=True)
        fleet("export", crawl.name, "--follow", "-o", *output)
    files = fleet.folder.glob(output[0].replace("{n}", "*"))
    records = [record for file in files for record in records_in(file.read_text())]
    assert sorted((r["url"], "checked_as" in r) for r in records) == [
        (url, False) for url in (A, B, twin)
    ]
