"""`site`, --keep and `export --seeds`: how results join back to the list that asked for them."""

import csv
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import dcrawl
import dcrawl.testing
from dcrawl._coordinator.client import Client
from dcrawl._frontier.cursor import RecordCursor
from dcrawl._inputs.seed_list import read_seed_list
from dcrawl._model.seed_row import rows_not_among
from tests.results.test_spreadsheets import sheets
from tests.support.commands import records_in
from tests.support.website import Answer, html, in_turn, moved
from tests.support.workers import working

ONE, TWO = "127.0.0.1", "127.0.0.2"
KEEP = "--keep", "id", "--keep", "Title"


@pytest.fixture
def sites(serve, tmp_path):
    one = serve({"/": html("/a"), "/a": in_turn(Answer(status=500), html()), "/shop": html()})
    two = serve({"/": html()}, address=TWO)
    (tmp_path / "crm.csv").write_text(
        "id,title,website\n"
        f'007,"=1+1, Inc",{one.url()}\n'
        "2,Blank,\n"
        f"3,'Two',{two.url()}\n"
        "4,Bad,ftp://me:hunter2@x.test/\n"
        f"5,Shop,{one.url('/shop')}\n"
        f"6,Again,{one.url()}\n"
        "#7,Off,off.test\n"
    )
    return one, two


JOINED = [
    ("007", ONE, "complete"),
    ("2", None, "refused"),
    ("3", TWO, "complete"),
    ("4", None, "refused"),
    ("5", ONE, "complete"),
    ("6", ONE, "complete"),
    ("#7", None, "refused"),
]


def joined(rows):
    return [(row["id"], row["site"] or None, row["verdict"]) for row in rows]


def table(path, name):
    if path.suffix == ".parquet":
        return pq.read_table(path).to_pylist()
    if path.suffix == ".xlsx":
        return sheets(path)[name]
    if path.suffix == ".csv":
        return list(csv.DictReader(path.read_text().splitlines(keepends=True)))
    with closing(sqlite3.connect(path)) as database:
        database.row_factory = sqlite3.Row
        return list(map(dict, database.execute(f"SELECT * FROM {name}")))


def test_a_result_file_joins_back_after_a_retry(dcrawl_cli, sites, tmp_path):
    dcrawl_cli("crawl", "-i", "crm.csv", *KEEP, "--retries", 0, "-o", "out.jsonl")
    dcrawl_cli("retry", "out.jsonl")
    first = {"id": "007", "Title": "=1+1, Inc"}
    assert {
        r["url"]: (r["status"], r["site"], r["meta"]) for r in dcrawl_cli.records("out.jsonl")
    } == {
        **{sites[0].url(path): (200, ONE, first) for path in ("/", "/a", "/shop")},
        sites[1].url(): (200, TWO, {"id": "3", "Title": "'Two'"}),
    }

    printed = dcrawl_cli("export", "out.jsonl", "--seeds").stdout
    rows = records_in(printed)
    assert joined(rows) == JOINED
    assert [(row["line"], row["finished"]) for row in rows[:3]] == [(2, 3), (3, 0), (4, 1)]
    assert rows[1]["detail"] == "it has no URL"
    assert "not a valid http or https URL" in rows[3]["detail"]
    assert "hunter2" not in printed

    for suffix in "csv", "sqlite", "parquet":
        dcrawl_cli("export", "out.jsonl", "--seeds", "-o", f"seeds.{suffix}")
        assert joined(table(tmp_path / f"seeds.{suffix}", "seeds")) == JOINED
        dcrawl_cli("export", "out.jsonl", "-o", f"pages.{suffix}")
        pages = table(tmp_path / f"pages.{suffix}", "pages")
        title = "'=1+1, Inc" if suffix == "csv" else "=1+1, Inc"
        assert {(p["id"], p["meta_Title"]) for p in pages if p["site"] == ONE} == {("007", title)}

    (tmp_path / "crm.csv").write_text((tmp_path / "crm.csv").read_text().replace("Two", "2"))
    again = dcrawl_cli("crawl", "-i", "crm.csv", *KEEP, "-o", "out.jsonl", "--resume", code=2)
    assert "kept other values" in again.stderr


@pytest.mark.parametrize("keep", [KEEP, ()])
def test_a_crawl_in_redis_has_its_rows_until_it_is_deleted(fleet, real_redis, sites, keep):
    fleet("submit", "-i", "crm.csv", *keep, "--name", "crm")
    rows = records_in(fleet("export", "crm", "--seeds").stdout)
    assert [(row["line"], row["site"], row.get("id")) for row in rows] == [
        (line, site, id if keep else None) for line, (id, site, _) in enumerate(JOINED, 2)
    ]
    assert {row["verdict"] for row in rows} == {"unfinished", "refused"}
    fleet("export", "crm", "-o", "out.jsonl")
    assert records_in(fleet("export", "out.jsonl", "--seeds").stdout) == rows
    fleet("delete", "crm")
    assert real_redis.client.keys() == []


def test_added_and_redirected_rows_lead_to_their_pages(fleet, real_redis, serve, tmp_path):
    short, new, other = (f"http://{name}.test/" for name in ("short", "new", "other"))
    routes = {f"{short}1": moved(new), f"{short}2": moved("/two"), f"{short}two": moved(other)}
    web = serve(routes | {f"{short}3": Answer(status=404), "*": html()})
    (tmp_path / "1.csv").write_text(f"id,url\n1,{short}1?utm=x\n2,{short}2\n3,{short}3\n")
    (tmp_path / "2.csv").write_text("id,url\n4,soon\n5,http://late.test/\n")
    settings = "--proxy", web.origin, "--follow-seed-redirects", "--ignore-param", "utm"
    with working(real_redis.client):
        fleet("submit", "-i", "1.csv", "--keep", "id", "--name", "crm", *settings, "--wait")
        fleet("add", "crm", "-i", "2.csv", "--wait")
    fleet("export", "crm", "--forget", "-o", "parts/part-{n}.parquet", "--rows", 2)
    for source in "crm", "parts":
        assert joined(records_in(fleet("export", source, "--seeds").stdout)) == [
            ("1", "new.test", "complete"),
            ("2", "other.test", "complete"),
            ("3", "short.test", "unreachable"),
            ("4", None, "refused"),
            ("5", "late.test", "complete"),
        ]
    ids = {page["site"]: page["id"] for page in pq.read_table(tmp_path / "parts").to_pylist()}
    assert ids == {"short.test": "1", "new.test": "1", "other.test": "2", "late.test": "5"}


def test_a_follower_sees_the_meta_that_an_added_seed_brings(redis_client, serve):
    site = serve({"*": html()})
    crawl = dcrawl.Coordinator(redis_client).submit(site.url())
    cursor = RecordCursor(Client(redis_client).get(crawl.name).frontier(ONE), follows=True)
    with working(redis_client):
        crawl.wait()
        assert [page.meta for page in cursor.read()] == [None]
        crawl.add(site.url("/more"), {"id": 1})
        crawl.wait()
    assert [page.meta for page in cursor.read()] == [{"id": 1}]


def test_an_unknown_column_is_an_error_that_names_the_others(fleet, sites):
    problem = fleet("submit", "-i", "crm.csv", "--keep", "2026", code=2).stderr
    assert "no column named '2026'" in problem
    assert "'id' (1), 'title' (2), 'website' (3)" in problem
    assert "needs -i" in fleet("submit", sites[0].url(), "--keep", "id", code=2).stderr


def test_a_list_that_has_grown_adds_its_repeats_and_blank_rows_too():
    listed = b"name,url\nA,a.test\nB,\n"
    known = read_seed_list(listed, "list").rows
    grown = read_seed_list(listed + b"C,\nD,a.test\n", "list").rows
    assert [row.line for row in rows_not_among(known, grown)] == [4, 5]


def test_a_cell_with_two_addresses_gives_a_row_for_each():
    rows = read_seed_list(b'id;url\n1;"a.test, b.test"\n2\n', "list", keep=["id"]).rows
    assert [(row.line, row.seed, row.meta) for row in rows] == [
        (2, "https://a.test/", {"id": "1"}),
        (2, "https://b.test/", {"id": "1"}),
        (3, None, {"id": "2"}),
    ]


def test_a_check_belongs_to_the_site_that_links_to_it(redis_client, serve):
    other = serve({"/": html()}, address=TWO)
    site = serve({"/": html(other.url())})
    crawl = dcrawl.Coordinator(redis_client).submit(site.url(), meta={"id": 1}, check_external=True)
    with working(redis_client):
        crawl.wait()
    assert [(page.url, page.site, page.meta) for page in crawl.pages()] == [
        (url, ONE, {"id": 1}) for url in (site.url(), other.url())
    ]


def test_a_follows_meta_lies_on_top_of_the_seeds():
    spider = dcrawl.Spider("test")

    @spider.on_response()
    def page(response):
        yield response.meta
        yield dcrawl.Follow("/next", meta={"step": 2})

    seeds = ["https://a.test/", "https://b.test/"]
    pages = {seed + path: "<p>Text" for seed in seeds for path in ("", "next")}
    records = dcrawl.testing.run(spider, seeds, pages, meta=[{"id": "a", "step": 1}, None])
    assert {page.url: (page.meta, page.items) for page in records} == {
        "https://a.test/": ({"id": "a", "step": 1}, [{"id": "a", "step": 1}]),
        "https://a.test/next": ({"id": "a", "step": 2}, [{"id": "a", "step": 2}]),
        "https://b.test/": (None, [{}]),
        "https://b.test/next": ({"step": 2}, [{"step": 2}]),
    }


@pytest.mark.parametrize("meta", ["text", [{"id": 1}], {"id": object()}])
def test_bad_meta_is_refused(meta):
    with pytest.raises(dcrawl.InvalidInput, match="meta"):
        dcrawl.crawl([f"http://{ONE}:1/", f"http://{TWO}:1/"], meta=meta)


def test_a_result_of_the_first_release_has_sites_and_seeds(dcrawl_cli, tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "formats/result-1", tmp_path, dirs_exist_ok=True)
    described = json.loads((tmp_path / "pages.jsonl.dcrawl.json").read_text())
    rows = records_in(dcrawl_cli("export", "pages.jsonl", "--seeds").stdout)
    assert [row["url"] for row in rows] == described["seeds"]
    records = records_in(dcrawl_cli("export", "pages.jsonl").stdout)
    assert {record["site"] for record in records} == {row["site"] for row in rows}


def test_an_extraction_keeps_its_column_name(dcrawl_cli, tmp_path):
    record = {"url": "https://a.test/", "status": 200, "extracted": {"site": ["A"]}}
    (tmp_path / "in.jsonl").write_text(json.dumps(record) + "\n")
    dcrawl_cli("export", "in.jsonl", "-o", "out.csv")
    [row] = table(tmp_path / "out.csv", "")
    assert (row["site"], row["page_site"]) == ("A", "a.test")
