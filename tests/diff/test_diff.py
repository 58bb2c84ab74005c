import json

import pytest

from dcrawl._analysis.diff import compare
from dcrawl._model.status import SiteInfo
from dcrawl._results.metadata import Metadata
from dcrawl._zstd import zstd
from tests.explain.support import ORIGIN, crawled, page, result, url
from tests.support.website import Answer, html, moved, plain


@pytest.fixture
def diff(tmp_path):
    def run(old, new, before=None, **after):
        old = result(tmp_path / "old.jsonl", old, **before or {})
        return compare(old, result(tmp_path / "new.jsonl", new, **after))

    return run


def verdicts(found, origin=ORIGIN):
    """Of every page that is not unchanged."""
    listed = {url: kind for kind in ("added", "changed", "removed") for url in getattr(found, kind)}
    apart = {entry.url: f"{entry.missing_in}: {entry.reason}" for entry in found.not_compared}
    assert not listed.keys() & apart.keys()
    return {url.removeprefix(origin): verdict for url, verdict in (listed | apart).items()}


def chain(**middle):
    """/ leads to /a, which alone leads to /b and, by a redirect, to /c."""
    return [
        page("/", "/a"),
        page("/a", "/b", **middle),
        page("/b", "/old", parent="/a", depth=2),
        page("/old", to="/c", parent="/b", depth=3),
        page("/c", parent="/old", depth=3),
    ]


@pytest.mark.parametrize("answer", [{"status": 404}, {"status": 410}, {"to": "/"}])
def test_a_page_that_is_gone_takes_along_those_that_only_it_linked_to(diff, answer):
    whole, rest = chain(), [page("/", "/a"), page("/a", **answer)]
    assert verdicts(diff(whole, rest)) == dict.fromkeys(["/a", "/b", "/c"], "removed")
    assert verdicts(diff(rest, whole)) == dict.fromkeys(["/a", "/b", "/c"], "added")


@pytest.mark.parametrize(
    "answer", [{"error": "timeout"}, {"status": 503}, {"status": 429}, {"status": 403}]
)
def test_a_page_that_failed_and_those_behind_it_are_neither_removed_nor_added(diff, answer):
    whole, rest = chain(), [page("/", "/a"), page("/a", **answer)]
    for side, found in [("new", diff(whole, rest)), ("old", diff(rest, whole))]:
        behind = f"{side}: behind"
        assert verdicts(found) == {"/a": f"{side}: failed", "/b": behind, "/c": behind}


@pytest.mark.parametrize("cut", ["failed_request", "refused_request", "render_timeout"])
def test_a_page_that_was_half_rendered_has_not_changed(diff, cut):
    def rendered(text, **fields):
        return [page("/", rendered=True, text_hash=text, **fields)]

    whole, half = rendered("prices"), rendered("spinner", cut=cut)
    assert verdicts(diff(whole, half)) == {"/": "new: failed"}
    assert verdicts(diff(half, whole)) == {"/": "old: failed"}
    assert verdicts(diff(whole, rendered("prices", cut=cut))) == {}
    assert verdicts(diff(half, rendered("other prices", cut=cut))) == {"/": "changed"}


def test_a_failure_elsewhere_does_not_excuse_a_link_that_went(diff):
    old = [page("/", "/a", "/b"), page("/a"), page("/b")]
    new = [page("/", "/a"), page("/a", error="timeout")]
    assert verdicts(diff(old, new)) == {"/": "changed", "/a": "new: failed", "/b": "removed"}


@pytest.mark.parametrize(
    ("rest", "verdict"),
    [
        ([page("/a", cut="links")], "changed"),
        ([page("/a", script_shell=True)], "changed"),
        ([page("/a", to="/moved"), page("/moved", error="timeout", parent="/a")], "removed"),
        ([page("/a", to="/past-the-limit")], "removed"),
    ],
)
def test_other_pages_whose_links_were_not_seen(diff, rest, verdict):
    found = diff(chain(), [page("/", "/a"), *rest])
    assert verdicts(found) == {"/a": verdict, "/b": "new: behind", "/c": "new: behind"}


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"max_depth": 1}, "max_depth"),
        ({"max_pages": 2, "status": {"skipped": {"max_pages": 1}}}, "max_pages"),
        ({"exclude": "/b"}, "exclude"),
        (
            {"facts": {"site.test": SiteInfo(robots={ORIGIN: b"User-agent:*\nDisallow:/b"})}},
            "robots",
        ),
        ({"status": {"state": "cancelled", "queued": 1}}, "cancelled"),
    ],
)
def test_a_page_that_was_kept_out_is_not_removed(diff, settings, reason):
    found = diff(chain(), chain()[:2], **settings)
    assert verdicts(found) == {"/b": f"new: {reason}", "/c": "new: behind"}


def test_other_seeds_parameters_and_rendering_are_no_change(diff):
    old = [page("/", "/?sid=1", "/app"), page("/?sid=1"), page("/extra", parent=None)]
    old += [page("/app", "/route", rendered=True, text_hash="1"), page("/route", parent="/app")]
    before = {"seeds": ["/", "/extra"], "render": "auto"}
    found = diff(old, [page("/", "/", "/app"), page("/app")], before, ignore_param="sid")
    assert verdicts(found) == {
        "/?sid=1": "new: ignore_param",
        "/extra": "new: seed",
        "/app": "new: render",
        "/route": "new: behind",
    }
    assert found.notes == ["The crawls differ in --ignore-param, --render."]


@pytest.mark.parametrize(
    ("files", "counts", "verdict"),
    [
        (["/map.xml"], {"read": 1, "status_500": 1}, "removed"),
        (["/renamed.xml"], {"read": 1}, "removed"),
        (["/other.xml"], {"read": 1, "status_404": 1}, "new: sitemaps"),
        (["/map.xml"], {"malformed": 1}, "new: sitemaps"),
        ([], {}, "new: sitemaps"),
    ],
)
def test_a_page_known_from_a_sitemap_is_removed_only_if_that_was_read(diff, files, counts, verdict):
    old = [page("/"), page("/a", parent="/map.xml", depth=0)]
    facts = SiteInfo(sitemaps={url(file): zstd.compress(url("/").encode()) for file in files})
    after = {"facts": {"site.test": facts}, "status": {"sitemaps": counts}, "sitemaps": True}
    assert verdicts(diff(old, old[:1], {"sitemaps": True}, **after)) == {"/a": verdict}


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        ({"size": 1}, {"size": 2}, "changed"),
        ({"size": 1, "etag": '"a"'}, {"size": 1, "etag": '"b"'}, "changed"),
        ({"etag": '"a"', "last_modified": "1"}, {"etag": 'W/"a"', "last_modified": "2"}, None),
        ({"last_modified": "1"}, {"last_modified": "2"}, "changed"),
        ({"content_hash": "1", "etag": '"a"'}, {"content_hash": "1", "etag": '"b"'}, None),
        ({"content_hash": "1"}, {"content_hash": "2"}, "changed"),
        ({}, {}, "new: no_validator"),
    ],
)
def test_a_file_goes_by_what_its_records_have(diff, before, after, verdict):
    old, new = ([page("/", text_hash=None, **fields)] for fields in (before, after))
    assert verdicts(diff(old, new)).get("/") == verdict


def test_a_link_is_newly_broken_if_it_worked_before_or_is_new(diff):
    away, links = "https://other.test/", ["/was", "/still", "/hop", "/loop"]
    old = [page("/", "/a", away, *links), page("/a", "/was"), page("/was"), page("/hop")]
    old += [page("/still", status=404), page("/loop"), page(away, checked_as="external")]
    new = [page("/", "/a", away, *links), page("/a", "/was", "/still", assets=["/a.png"])]
    new += [page(path, status=404) for path in ("/was", "/still")]
    new += [page("/hop", to="/end"), page("/end", status=500), page("/loop", to="/loop")]
    new += [page(away, error="dns", checked_as="external")]
    new += [page("/a.png", status=404, checked_as="asset")]
    found = diff(old, new)
    assert [(b.url, b.status or b.error, b.sources) for b in found.broken] == [
        (away, "dns", [url("/")]),
        (url("/a.png"), 404, [url("/a")]),
        (url("/hop"), 500, [url("/")]),
        (url("/loop"), 301, [url("/")]),
        (url("/still"), 404, [url("/a")]),
        (url("/was"), 404, [url("/"), url("/a")]),
    ]
    assert verdicts(found).keys() == {"/a", "/was", "/hop", "/loop"}
    assert diff(new, new).broken == []


@pytest.mark.parametrize(
    "answer", [{"status": 429}, {"error": "too_large"}, {"status": 403, "checked_as": "external"}]
)
def test_what_only_a_crawler_meets_breaks_no_link(diff, answer):
    assert diff([page("/")], [page("/", "/a"), page("/a", **answer)]).broken == []


def test_a_chain_is_broken_where_the_report_says_so(diff):
    hops = [page(f"/{n}", to=f"/{n + 1}") for n in range(21)]
    [link] = diff([page("/")], [page("/", "/0", "/1"), *hops, page("/21")]).broken
    assert (link.url, link.sentence) == (url("/0"), "It redirects too many times.")


def test_a_link_that_the_old_crawl_did_not_see_through_is_not_newly_broken(diff):
    both = [page("/", "/a", "/hop"), page("/hop", to="/gone")]
    old = [*both, page("/a", error="timeout")]
    assert diff(old, [*both, page("/a", "/gone"), page("/gone", status=404)]).broken == []


def test_without_a_metadata_file_a_page_that_is_still_linked_is_not_removed(tmp_path):
    old = result(tmp_path / "old.jsonl", [page("/", "/a", "/b"), page("/a"), page("/b")])
    new = result(tmp_path / "new.jsonl", [page("/", "/a")])
    Metadata.path_for(new.path).unlink()
    assert verdicts(compare(old, new)) == {"/": "changed", "/a": "new: unknown", "/b": "removed"}


def test_a_real_site_from_one_night_to_the_next(serve):
    def article(text, nonce):
        return Answer(f"<script nonce={nonce}>go({nonce})</script><input value={nonce}><p>{text}")

    kept = ["/same", "/edited", "/gone", "/moved", "/flaky", "/private"]
    site = serve({"/": html(*kept, "/dropped"), "/flaky": html("/child"), "*": article("a", 1)})
    site.routes["/robots.txt"] = plain("")
    old = crawled(site.url())
    site.routes |= {
        "/robots.txt": plain("User-agent: *\nDisallow: /private"),
        "/": html(*kept, "/fresh"),
        "/edited": article("b", 2),
        "/gone": Answer(status=410),
        "/moved": moved("/same"),
        "/flaky": Answer(status=500),
        "*": article("a", 2),
    }
    found = compare(old, crawled(site.url()))
    assert verdicts(found, site.origin) == {
        "/fresh": "added",
        **dict.fromkeys(["/", "/edited"], "changed"),
        **dict.fromkeys(["/gone", "/moved", "/dropped"], "removed"),
        "/flaky": "new: failed",
        "/child": "new: behind",
        "/private": "new: robots",
    }
    assert [found.details[url] for url in found.changed] == ["links", "text"]
    assert [link.url for link in found.broken] == [site.url("/flaky"), site.url("/gone")]


def test_the_command(tmp_path, dcrawl_cli):
    result(tmp_path / "old.jsonl", [page("/", "/a", "/b"), page("/a"), page("/b")])
    new = [page("/", "/a", "/b", "/c\x1b"), page("/a", status=404), page("/c\x1b")]
    result(tmp_path / "new.jsonl", new, exclude="/b")
    assert dcrawl_cli("diff", "old.jsonl", "new.jsonl").stdout.replace(ORIGIN, "") == (
        "Added:\n  /c\\x1b\n\n"
        "Changed:\n  /  (links)\n\n"
        "Removed:\n  /a  (answered 404 Not Found)\n\n"
        "Newly broken links:\n  /a  It answered 404 Not Found.\n    on /\n\n"
        "Not compared:\n  In new.jsonl: It matches --exclude '/b'.\n    /b\n\n"
        "The crawls differ in --exclude.\n"
        "1 added, 1 changed, 1 removed, 0 unchanged, 1 not compared; 1 newly broken.\n"
    )
    found = json.loads(dcrawl_cli("diff", "old.jsonl", "new.jsonl", "--json").stdout)
    assert (found["changed"], found["removed"]) == ([url("/")], [url("/a")])
    assert "no file" in dcrawl_cli("diff", "old.jsonl", "nope.jsonl", code=2).stderr
