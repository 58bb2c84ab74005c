"""`dcrawl crawl` into numbered parts."""

import pyarrow.parquet as pq
import pytest

from tests.parts.support import rows_by_part, urls_in
from tests.support.website import html

PARTS = "out/part-{n}.parquet"


@pytest.fixture
def site(serve):
    return serve({"/": html("/1", "/2", "/3", "/4"), "*": html()})


def test_parts_are_written_and_follow_a_raised_limit(dcrawl_cli, site, tmp_path):
    out = tmp_path / "out"
    dcrawl_cli("crawl", site.url(), "-o", PARTS, "--rows", 2, "--max-pages", 3)
    assert list(map(len, rows_by_part(out))) == [2, 1]
    assert f"{PARTS} exists" in dcrawl_cli("crawl", site.url(), "-o", PARTS, code=2).stderr

    dcrawl_cli("crawl", "-o", PARTS, "--resume", "--max-pages", 9)
    assert list(map(len, rows_by_part(out))) == [2, 2, 1]
    assert urls_in(out) == sorted(map(site.url, site.page_hits().elements()))
    assert pq.read_table(out).num_rows == 5


def test_the_parts_of_an_export_are_left_alone(fleet, tree, site, tmp_path):
    tree(3).run()
    fleet("export", "tree", "--forget", "-o", PARTS)

    refusal = fleet("crawl", site.url(), "-o", PARTS, "--overwrite", code=2)
    assert "holds other parts" in refusal.stderr
    assert (len(urls_in(tmp_path / "out")), site.log) == (3, [])


def test_items_without_a_spider_are_refused_before_the_crawl(dcrawl_cli, site):
    refusal = dcrawl_cli("crawl", site.url(), "-o", PARTS, "--items", code=2)
    assert ("needs --spider" in refusal.stderr, site.log) == (True, [])
