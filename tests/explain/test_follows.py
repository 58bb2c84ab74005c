"""`why`, `diff` and `report` on the records of a spider's requests."""

import pytest

from dcrawl._analysis.diff import compare
from dcrawl._analysis.report.files import write_report
from dcrawl._analysis.report.report import audit
from dcrawl._analysis.why import explain
from dcrawl._model.follow import FollowRequest
from tests.explain.support import page, result, url

FIRST, SECOND, THIRD = (
    FollowRequest(url("/api"), "POST", b"hush %d" % n, {"X-Key": "hush"}) for n in range(3)
)


def posted(request, **fields):
    fields |= {"method": "POST", "request_hash": request.request_hash, "meta": {"n": 2**70}}
    return page("/api", **fields)


@pytest.fixture
def shop(tmp_path):
    def save(name="shop.jsonl", **second):
        follows = [THIRD, FollowRequest(url("/p/1"))]
        pages = [
            page("/", follows=[FIRST]),
            posted(FIRST, follows=[SECOND]),
            posted(SECOND, follows=follows, depth=2, **second),
            page("/p/1", depth=3),
        ]
        return result(tmp_path / name, pages, spider="shop@1", exclude="api$")

    return save


def test_a_path_leads_over_follows(shop):
    path = explain(shop(), "/p/1").path
    assert [(step.via, step.url) for step in path] == [
        ("seed", url("/")),
        *(("follow", key) for key in (FIRST.key, SECOND.key, url("/p/1"))),
    ]


def test_each_request_to_a_url_can_be_explained(shop):
    source = shop(status=500)
    assert [explain(source, request.key).status for request in (FIRST, SECOND)] == [200, 500]
    assert explain(source, THIRD.key).outcome == "exclude"
    answer = explain(source, "/api")
    assert answer.url == min(request.key for request in (FIRST, SECOND, THIRD))
    assert "2 other requests to this URL" in answer.notes[-1]


def test_diff_compares_each_request_with_itself(shop):
    diff = compare(shop(), shop("new.jsonl", text_hash="1"))
    assert (diff.changed, diff.unchanged) == ([SECOND.key], 3)


def test_a_report_has_each_request_and_none_of_its_secrets(shop, tmp_path):
    report = audit(shop(status=500))
    assert (report.url_count, report.page_count) == (4, 2)
    [broken] = report.findings["broken"].rows
    assert (broken[0], broken[5]) == (SECOND.key, [FIRST.key])
    write_report(report, tmp_path / "r.html")
    assert "hush" not in (tmp_path / "r.html").read_text()
