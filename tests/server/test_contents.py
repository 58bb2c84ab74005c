import csv
import io
import json
import zipfile

import pytest

from dcrawl._model.options import Options
from dcrawl._model.status import Status
from dcrawl._server.contents import read_content, read_part
from dcrawl._server.downloads import list_downloads
from tests.support.website import Answer

PATH = "/api/crawls/spun"


def rows_of(response):
    return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"))))


def test_items_come_once_each_whatever_the_limit(api, spun):
    everything = [item for page in spun.pages() for item in page.items or ()]
    assert len(everything) == 13
    for limit in 1, 5, 13, 100:
        items, cursor = [], ""
        while cursor is not None:
            answer = api.get(f"{PATH}/items", cursor=cursor, limit=limit)
            assert len(answer["items"]) <= limit
            items, cursor = items + answer["items"], answer["next"]
        assert [item["fields"] for item in items] == everything
    [brief] = api.get(f"{PATH}/items", limit=1, content=False)["items"]
    assert "fields" not in brief
    assert (brief["type"], json.loads(brief["preview"])) == ("dict", everything[0])


def test_a_spiders_errors_and_items_are_downloaded(api, spun):
    assert api.get(f"{PATH}/summary")["spider_errors"] == 1
    [failed] = api.get(f"{PATH}/pages", status="spider")["pages"]
    assert "KeyError" in failed["error_detail"]
    offered = {each["label"]: each["paths"] for each in api.get(f"{PATH}/downloads")["downloads"]}

    def download(label, format):
        return api("GET", f"{PATH}/{offered[label][format]}")

    assert [row["url"] for row in rows_of(download("Spider errors", "csv"))] == [failed["url"]]
    assert len(rows_of(download("Items", "csv"))) == 13
    assert "Some words" in download("Records", "md").text
    assert json.loads(download("Seeds", "jsonl").text)["verdict"] == "partial"
    sites = download("Sites", "xlsx")
    assert "xl/workbook.xml" in zipfile.ZipFile(io.BytesIO(sites.content)).namelist()
    assert sites.headers["Content-Disposition"].endswith("spun-sites.xlsx")


def test_a_pages_content_is_shown_and_saved(api, spun):
    url = next(page.url for page in spun.pages() if "caf" in page.url)
    content = api.get(f"{PATH}/content", url=url.replace("%C3%A9", "é") + "#top")
    assert list(content["texts"]) == ["items", "markdown", "html", "record"]
    assert json.loads(content["texts"]["record"])["url"] == url
    saved = api("GET", f"{PATH}/content/download", params={"url": url, "part": "html"})
    assert "<p>Some words</p>" in saved.text == content["texts"]["html"]
    assert saved.headers["Content-Type"] == "application/octet-stream"
    assert "has no record" in api.get(f"{PATH}/content", url=f"{url}/none", code=422)["error"]


def test_a_long_text_is_shortened_and_a_missing_one_explained(coordinator, serve, work):
    site = serve({"/": Answer(f"<p>{'word ' * 50_000}</p>")})
    kept, plain = coordinator.submit(site.url(), content="html"), coordinator.submit(site.url())
    work()
    assert read_content(kept._crawl, site.url()).shortened == ["html"]
    assert read_part(kept._crawl, site.url(), "html").count("word") == 50_000
    assert "keeps no content" in read_content(plain._crawl, site.url()).note
    with pytest.raises(ValueError, match="has no markdown, only: html, record"):
        read_part(kept._crawl, site.url(), "markdown")


def test_what_a_crawl_lacks_is_not_offered(api, crawled):
    downloads = api.get("/api/crawls/shop/downloads")["downloads"]
    assert [each["label"] for each in downloads] == ["Records", "Seeds", "Sites", "Report"]
    assert "md" not in downloads[0]["paths"]
    assert "--spider" in api.get("/api/crawls/shop/items/download", code=422)["error"]
    assert api.get("/api/crawls/shop/items") == {"items": [], "next": None, "drained": 0}


def test_drained_items_are_not_offered_as_if_they_were_all():
    offers = list_downloads(
        Status(name="a", id="1", state="done", drained=3), Options(spider="shop")
    )
    assert "of 3 records have been drained" in offers.note
    assert "Items" not in [each.label for each in offers.downloads]
