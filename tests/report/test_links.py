import pytest

from tests.report.support import (
    audited,
    column,
    failed,
    metadata,
    moved,
    page,
    report_on,
    url,
    urls,
)

ELSEWHERE = "https://elsewhere.example/"


def test_a_broken_link_lists_every_page_that_holds_it_with_its_text():
    report = report_on(
        audited("/", "/a", ("/gone#part", "Prices")),
        audited("/a", "/gone"),
        page("/gone", status=404),
    )
    assert report["broken"] == [
        {
            "url": url("/gone"),
            "redirects_to": [],
            "status": 404,
            "error": None,
            "problem": "404 Not Found",
            "sources": urls("/", "/a"),
            "link_texts": ["Prices", None],
        }
    ]


def test_a_link_is_broken_if_its_redirects_end_badly():
    report = report_on(
        page("/", "/old", "/a"),
        page("/a", "/old"),
        moved("/old", "/newer"),
        moved("/newer", "/gone"),
        page("/gone", status=410),
    )
    [row] = report["broken"]
    assert (row["url"], row["status"], row["sources"]) == (url("/old"), 410, urls("/", "/a"))
    [chain] = report["redirects"]
    assert (chain["kind"], chain["redirects_to"]) == ("chain", urls("/newer", "/gone"))


def test_each_way_into_a_loop_is_broken():
    report = report_on(
        page("/", "/in", "/b", "/self"),
        moved("/in", "/a"),
        moved("/a", "/b"),
        moved("/b", "/a"),
        moved("/self", "/self"),
    )
    assert column(report["broken"]) == urls("/b", "/in", "/self")
    assert set(column(report["broken"], "error")) == {"redirect_loop"}
    assert set(column(report["redirects"], "kind")) == {"loop"}


@pytest.mark.parametrize(("hops", "errors"), [(20, []), (21, ["too_many_redirects"])])
def test_a_chain_is_broken_where_browsers_give_up(hops, errors):
    chain = [moved(f"/{n}", f"/{n + 1}") for n in range(hops)]
    assert column(report_on(page("/", "/0"), *chain, page(f"/{hops}"))["broken"], "error") == errors


@pytest.mark.parametrize(
    ("target", "section"),
    [
        (page(ELSEWHERE, status=404, checked_as="external"), "broken"),
        (page(ELSEWHERE, status=401, checked_as="external"), "unverified"),
        (page(ELSEWHERE, status=403, checked_as="external"), "unverified"),
        (page(ELSEWHERE, status=429, checked_as="external"), "unverified"),
        (page(ELSEWHERE, status=999, checked_as="external"), "unverified"),
        (page(ELSEWHERE, status=403, checked_as="asset"), "unverified"),
        (failed(ELSEWHERE, "dns", checked_as="external"), "broken"),
        (failed(ELSEWHERE, "private_address", checked_as="external"), "unverified"),
        (moved(ELSEWHERE, ELSEWHERE + "unfollowed", checked_as="external"), "unverified"),
        (page("/x", status=403), "broken"),
        (page("/x", status=403, checked_as="asset"), "broken"),
        (page("/x", status=500), "broken"),
        (page("/x", status=429), "unverified"),
        (page("/x", error="too_large"), "unverified"),
        (failed("/x", "timeout"), "broken"),
        (failed("/x", "site_down"), "unverified"),
        (failed("/x", "worker_lost"), "unverified"),
        (page("/x", status=204), None),
        (page("/x", status=None), None),
    ],
)
def test_only_a_fault_of_the_link_counts_as_broken(target, section):
    report = report_on(page("/", target.url), target)
    found = [key for key in ("broken", "unverified", "redirects") if report[key]]
    assert found == ([section] if section else [])


def test_assets_sitemap_entries_and_seeds_can_be_broken():
    report = report_on(
        page("/", assets=urls("/logo.png")),
        page("/logo.png", status=404, checked_as="asset"),
        page("/listed", status=404, depth=0, parent=url("/sitemap.xml")),
        failed("/seed", "connect", depth=0, parent=None),
    )
    assert {row["url"]: row["sources"] for row in report["broken"]} == {
        url("/logo.png"): urls("/"),
        url("/listed"): urls("/sitemap.xml"),
        url("/seed"): [],
    }


@pytest.mark.parametrize("ending", [None, metadata("running"), metadata("cancelled")])
def test_what_was_not_fetched_is_not_broken(ending):
    report = report_on(audited("/", "/later#part", "/old"), moved("/old", "/new"), metadata=ending)
    assert report["broken"] == report["broken_fragments"] == report["unverified"] == []
    assert column(report["skipped"], "urls") == [urls("/later", "/new")]
    assert any("orphans false" in caveat for caveat in report["caveats"])


@pytest.mark.parametrize(
    ("fragment", "works"),
    [
        *[(name, True) for name in ("here", "", "top", "TOP", "caf%C3%A9", "50%25", "a%20b")],
        *[(name, True) for name in ("!/route", "/route", ":~:text=word", "here:~:text=word")],
        *[(name, False) for name in ("nowhere", "Here", "nowhere:~:text=word", "%ff", "here#")],
    ],
)
@pytest.mark.parametrize("target", ["/", "/a", "/old"])
def test_fragments(fragment, works, target):
    ids = ["here", "café", "50%", "a%20b"]
    href = f"{target}#{fragment}"
    report = report_on(audited("/", href, ids=ids), audited("/a", ids=ids), moved("/old", "/a"))
    assert column(report["broken_fragments"]) == ([] if works else urls(href))


@pytest.mark.parametrize(
    "target",
    [
        page("/a", content_type="application/pdf"),
        page("/a", status=404),
        audited("/a", fields={"cut": "too_much_content"}),
        audited("/a", fields={"script_shell": True}),
    ],
)
def test_a_fragment_is_not_judged_where_the_ids_are_unknown(target):
    assert report_on(audited("/", "/a#part"), target)["broken_fragments"] == []


def test_a_fragment_is_found_behind_an_ignored_parameter():
    ending = metadata(ignore_param=["utm_*"])
    report = report_on(audited("/", "/a?utm_source=x#part"), audited("/a"), metadata=ending)
    assert column(report["broken_fragments"]) == urls("/a#part")
