"""`export -o FILE.wacz`."""

import gzip
import hashlib
import io
import json
import zipfile

import pytest
from warcio import ArchiveIterator

from dcrawl import Coordinator, DcrawlError, Worker
from dcrawl._archive.captures import _body_as_query, surt_of
from dcrawl._archive.catalog import Catalog
from tests.support.website import Answer, html, in_turn, plain


def unpacked(path):
    """Return the index's entries and the pages, having checked every hash and offset."""
    with zipfile.ZipFile(path) as package:
        files = {name: package.read(name) for name in package.namelist()}
        stored = {info.filename for info in package.infolist() if not info.compress_type}
        starts = [info.header_offset for info in package.infolist()]
    # ReplayWeb.page takes it that no member's header has an extra field.
    assert {path.read_bytes()[start + 28 : start + 30] for start in starts} == {b"\0\0"}
    assert stored == {name for name in files if name.endswith(".gz")}
    digest = json.loads(files.pop("datapackage-digest.json"))
    resources = json.loads(files["datapackage.json"])["resources"]
    assert {one["path"]: one["hash"] for one in [digest, *resources]} == {
        name: f"sha256:{hashlib.sha256(data).hexdigest()}" for name, data in files.items()
    }

    def slice_of(name, place):
        return files[name][place["offset"] :][: place["length"]]

    lines = []
    for row in files["indexes/index.idx"].splitlines()[1:]:
        key, timestamp, place = row.split(b" ", 2)
        block = gzip.decompress(slice_of("indexes/index.cdx.gz", json.loads(place)))
        assert block.startswith(b"%b %b " % (key, timestamp))
        lines += block.splitlines()
    assert lines == sorted(lines)
    entries = [json.loads(line.split(b" ", 2)[2]) for line in lines]
    for entry in entries:
        [record] = ArchiveIterator(io.BytesIO(slice_of(f"archive/{entry['filename']}", entry)))
        assert record.rec_headers["WARC-Target-URI"] == entry["url"]
    assert {f"archive/{entry['filename']}" for entry in entries} <= stored
    return entries, [json.loads(line) for line in files["pages/pages.jsonl"].splitlines()[1:]]


def archived(client, site, location, **options):
    crawl = Coordinator(client).submit(site.url(), warc=str(location), **options)
    Worker(client).run(burst=True)
    return crawl


def test_only_the_crawls_own_files_are_packed(redis_client, serve, location, tmp_path, monkeypatch):
    monkeypatch.setattr("dcrawl._archive.wacz._LINES_PER_BLOCK", 2)
    site = serve({"/": html("a", "gone", "text", title="Café"), "/a": html(), "/text": plain("")})
    archived(redis_client, site, location, name="same").delete()
    crawl = archived(redis_client, site, location, name="same")
    assert crawl.export(tmp_path / "a.wacz") == 2

    entries, pages = unpacked(tmp_path / "a.wacz")
    paths = ["/", "/a", "/gone", "/robots.txt", "/text"]
    assert [entry["url"] for entry in entries] == [site.url(path) for path in paths]
    assert [page["title"] for page in pages] == ["Café", site.url("/a")]
    with pytest.raises(DcrawlError, match="exists: add --overwrite"):
        crawl.export(tmp_path / "a.wacz")


def test_files_without_a_crawls_id_are_told_by_their_records(
    redis_client, serve, tmp_path, monkeypatch
):
    monkeypatch.setattr("dcrawl._archive.records.CRAWL_ID_FIELD", "other")
    site = serve({"/": html()})
    crawls = [archived(redis_client, site, tmp_path / "warc") for _ in range(2)]
    crawls[0].export(tmp_path / "a.wacz")
    assert len(unpacked(tmp_path / "a.wacz")[0]) == 2


def test_a_file_that_is_merged_meanwhile_is_found_again(redis_client, serve, tmp_path, monkeypatch):
    crawl, listed = archived(redis_client, serve({"/": html()}), tmp_path / "warc"), Catalog._list

    def list_and_rename(catalog):
        files = listed(catalog)
        for path in tmp_path.glob("warc/*-00000.warc.gz"):
            path.rename(str(path).replace("-00000.", "-00001."))
        return files

    monkeypatch.setattr(Catalog, "_list", list_and_rename)
    assert crawl.export(tmp_path / "a.wacz") == 1


@pytest.mark.parametrize("damage", [lambda b: b[:-40], lambda b: b[:-99] + b"x" + b[-98:]])
def test_a_damaged_file_is_refused(redis_client, serve, tmp_path, damage):
    crawl = archived(redis_client, serve({"/": html()}), tmp_path / "warc")
    [path] = tmp_path.glob("warc/*.warc.gz")
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(DcrawlError, match=f"cannot read .*{path.name}: it is damaged"):
        crawl.export(tmp_path / "a.wacz")
    assert [path.name for path in tmp_path.iterdir()] == ["warc"]


def test_a_result_that_was_resumed_retried_and_moved(dcrawl_cli, serve, tmp_path):
    site = serve({"/": html("a", "b"), "/a": in_turn(Answer(status=500), html()), "/b": html()})
    crawl = "crawl", site.url(), "--warc", "warc", "-o", "a.jsonl", "--retries", "0"
    dcrawl_cli(*crawl, "--max-pages", "2")
    dcrawl_cli(*crawl, "--max-pages", "9", "--resume")
    dcrawl_cli("retry", "a.jsonl")
    assert "3 pages to a.wacz." in dcrawl_cli("export", "a.jsonl", "-o", "a.wacz").stderr
    entries = [e for e in unpacked(tmp_path / "a.wacz")[0] if "robots" not in e["url"]]
    assert [entry["status"] for entry in entries] == ["200"] * 3

    (tmp_path / "warc").rename(tmp_path / "moved")
    export = "export", "a.jsonl", "-o", "b.wacz"
    assert "cannot read the archive in" in dcrawl_cli(*export, code=1).stderr
    dcrawl_cli(*export, "--warc", "moved")
    (tmp_path / "moved" / entries[-1]["filename"]).unlink()
    refusal = dcrawl_cli(*export, "--warc", "moved", "--overwrite", code=1).stderr
    assert f"moved lacks the responses of 1 record, such as {site.url('/b')}" in refusal
    assert len(unpacked(tmp_path / "b.wacz")[1]) == 3


def test_a_crawl_without_an_archive_is_refused(redis_client, serve, tmp_path):
    crawl = Coordinator(redis_client).submit(serve({}).url())
    with pytest.raises(DcrawlError, match="was crawled without --warc"):
        crawl.export(tmp_path / "a.wacz")


def test_keys():
    assert surt_of("https://www2.example.com:8443/A/?b=1&a=2") == "com,example:8443)/a/?a=2&b=1"
    assert surt_of("http://[::1]/?") == "[::1])/"
    assert _body_as_query("application/json", b'{"a": [1, {"a": "x y"}]}') == "a=1&a.2_=x+y"
    assert _body_as_query("application/x-www-form-urlencoded", b"a=x+y") == "a=x%20y"
    assert _body_as_query(None, b"\xff") == "__wb_post_data=/w=="
