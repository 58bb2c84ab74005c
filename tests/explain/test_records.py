"""`why` on made-up records, for what a real crawl does only by chance."""

import pytest

from dcrawl import InvalidInput
from dcrawl._analysis.routes import Link
from dcrawl._analysis.setup import Setup
from dcrawl._analysis.skips import SkipRules
from dcrawl._analysis.why import explain
from dcrawl._model.status import SiteInfo
from dcrawl._results.metadata import Metadata
from dcrawl._zstd import zstd
from tests.explain.support import ORIGIN, page, result, url


@pytest.fixture
def saved(tmp_path):
    return lambda *pages, **settings: result(tmp_path / "pages.jsonl", pages, **settings)


def path_of(explanation):
    return " ".join(f"{step.via}:{step.url.removeprefix(ORIGIN)}" for step in explanation.path)


def test_the_path_is_the_shortest_and_a_redirect_adds_no_click(saved):
    source = saved(
        page("/", "/a", "/old"),
        page("/a", "/b"),
        page("/b", "/c", parent="/a", depth=2),
        page("/c", "/d", parent="/b", depth=3),
        page("/old", to="/older"),
        page("/older", to="/new", parent="/old"),
        page("/new", "/c", parent="/older"),
        max_depth=2,
    )
    answer = explain(source, "/c")
    assert path_of(answer) == "seed:/ link:/old redirect:/older redirect:/new link:/c"
    assert (answer.outcome, answer.status, answer.linked_from) == ("crawled", 200, 2)
    assert explain(source, "/d").sentence == "It is 3 clicks from a seed, past --max-depth 2."


def test_no_path_leads_over_a_link_that_was_not_followed(saved):
    source = saved(
        page("/", "/a", "/copy", "/far", nofollow=["/far"]),
        page("https://other.test/", "/far", parent=None),
        page("/copy", "/far", duplicate_of=url("/a")),
        page("/a", "/b"),
        page("/b", "/far", parent="/a", depth=2),
        page("/far", parent="/b", depth=3),
        seeds=["/", "https://other.test/"],
        nofollow=True,
        skip_duplicates=True,
    )
    assert path_of(explain(source, "/far")) == "seed:/ link:/a link:/b link:/far"


def test_a_sitemap_is_a_short_cut_even_if_a_link_came_first(saved):
    listed = SiteInfo(sitemaps={url("/map.xml"): zstd.compress(url("/a").encode())})
    source = saved(page("/", "/a"), page("/a"), facts={"site.test": listed}, sitemaps=True)
    assert path_of(explain(source, "/a")) == "None:/map.xml sitemap:/a"


def test_a_link_that_could_be_followed_outweighs_a_nearer_one_marked_nofollow(saved):
    pages = page("/", "/a", "/x", nofollow=["/x"]), page("/a", "/x")
    answer = explain(saved(*pages, nofollow=True, max_depth=1), "/x")
    assert (answer.outcome, path_of(answer)) == ("max_depth", "seed:/ link:/a link:/x")


def test_where_two_reasons_are_possible_both_are_given(saved):
    day = "/calendar?year=2030&month=1"
    skipped = {"max_pages": 1, "endless": 1}
    source = saved(page("/", "/a", day), max_pages=1, status={"skipped": skipped})
    plain, dated = explain(source, "/a"), explain(source, day)
    assert (plain.outcome, plain.or_else) == ("max_pages", ())
    assert (dated.outcome, dated.or_else) == ("endless", ("max_pages",))
    assert dated.sentence.startswith("Either ")


@pytest.mark.parametrize(
    ("status", "outcome"),
    [
        ({"state": "running", "queued": 1}, "queued"),
        ({"state": "paused", "in_flight": 1}, "queued"),
        ({"state": "cancelled", "queued": 1}, "cancelled"),
        ({"skipped": {"robots": 1}}, "robots"),
        ({"skipped": {"exclude": 1}}, "exclude"),  # which `adjust` has lifted since
        ({}, "unknown"),
    ],
)
def test_a_url_that_no_rule_refuses(saved, status, outcome):
    assert explain(saved(page("/", "/a"), status=status), "/a").outcome == outcome


def test_without_a_metadata_file_no_rule_is_guessed(saved):
    source = saved(page("/", "/a", "/b", "/c", nofollow=["/c"]), page("/a"), exclude="b")
    Metadata.path_for(source.path).unlink()
    answers = [explain(source, path) for path in ("/a", "/b", "/c", "/d")]
    assert [a.outcome for a in answers] == ["crawled", "unknown", "nofollow", "not_linked"]
    assert path_of(answers[1]) == "seed:/ link:/b"
    assert ".dcrawl.json" in answers[1].sentence


def test_a_path_that_the_records_break_off_is_said_to(saved):
    answer = explain(saved(page("/"), page("/b", parent="/a", depth=2)), "/b")
    assert (answer.outcome, path_of(answer)) == ("crawled", "link:/b")
    assert "Records are missing" in answer.notes[0]


@pytest.mark.parametrize(
    "typed", ["site.test/a", " HTTP://me:pw@SITE.test:80/x/../a#top", "site.test/a?UTM_x=1"]
)
def test_the_url_is_taken_as_a_person_types_it(saved, typed):
    source = saved(page("/", "http://site.test/a"), page("http://site.test/a"), ignore_param="utm*")
    assert explain(source, typed).url == "http://site.test/a"


@pytest.mark.parametrize(
    ("typed", "path"),
    [
        ("docs/a", "/docs/a"),
        ("./docs/a", "/docs/a"),
        ("a.html?b=1", "/a.html?b=1"),
        ("\u00a0/docs/a\u00a0", "/docs/a"),
        ("caf\u00e9", "/caf%C3%A9"),
        ("/cafe\u0301", "/caf%C3%A9"),
        ("site.test/cafe\u0301", "/caf%C3%A9"),
    ],
)
def test_a_path_needs_no_slash_and_either_form_of_an_accent(saved, typed, path):
    answer = explain(saved(page("/", path), page(path)), typed)
    assert (answer.outcome, answer.url, answer.notes) == ("crawled", url(path), [])


def test_a_path_is_looked_for_on_every_host(saved):
    others = ["http://intranet/a", "https://other.test/a"]
    source = saved(page("/", *others), *map(page, others))
    answer = explain(source, "/a")
    assert answer.url == others[0]
    assert f"This path is also that of 1 other URL, such as {others[1]}." in answer.notes
    assert explain(source, "intranet/a").url == others[0]


@pytest.mark.parametrize("typed", ["", "mailto:a@site.test", "http://"])
def test_what_is_no_url_is_refused(saved, typed):
    with pytest.raises(InvalidInput, match="not a valid"):
        explain(saved(page("/")), typed)


@pytest.mark.parametrize(
    "typed",
    [
        "/docs",
        "/Docs/",
        "/docs/index.html",
        "/docs/?page=1",
        "/%64ocs/",
        "http://site.test/docs/",
        "https://www.site.test/docs/",
    ],
)
def test_a_near_spelling_is_pointed_out(saved, typed):
    answer = explain(saved(page("/", "/docs/"), page("/docs/")), typed)
    assert (answer.outcome, answer.near) == ("not_linked", [url("/docs/")])


def test_an_unlinked_url_is_told_what_else_stands_in_its_way(saved):
    pages = (
        page("/", "/slow", "/app"),
        page("/slow", error="timeout"),
        page("/app", script_shell=True),
    )
    source = saved(*pages, exclude=["zip", "^.*pdf$"])
    assert explain(source, "/a.pdf").notes == [
        "A link would not have been followed either. It matches --exclude '^.*pdf$'."
    ]
    unread, shells, sitemaps = explain(source, "/a").notes
    assert ("could not be read" in unread, "--render" in shells) == (True, True)
    assert "--sitemaps" in sitemaps


def test_a_redirect_is_followed_to_its_end(saved):
    source = saved(
        page("/", "/a", "/loop", "/out"),
        page("/a", to="/b"),
        page("/b", status=404, parent="/a"),
        page("/loop", to="/round"),
        page("/round", to="/loop", parent="/loop"),
        page("/out", to="https://other.test/"),
    )
    assert explain(source, "/a").notes == [
        f"That leads to {ORIGIN}/b, which answered 404 Not Found."
    ]
    assert "in a loop" in explain(source, "/loop").notes[0]
    assert "not crawled. It is off the site" in explain(source, "/out").notes[0]


def test_a_failure_comes_with_its_cause(saved):
    source = saved(page("/", error="unreadable", error_detail="KeyError: 'a'"))
    assert explain(source, "/").notes == ["The cause: KeyError: 'a'"]


def test_an_edited_record_is_refused_in_a_line(saved):
    with pytest.raises(InvalidInput, match="has a record of 'junk'"):
        explain(saved(page("junk")), "/a")


def test_the_skip_rules_answer_from_the_metadata_alone(saved):
    robots = SiteInfo(robots={ORIGIN: b"User-agent: *\nDisallow: /a # secret\n"})
    source = saved(facts={"site.test": robots}, max_depth=1, status={"skipped": {"max_depth": 1}})
    rules = SkipRules(Setup(source.metadata()))
    assert rules.why_skipped(Link(url("/a"), depth=2)).sentence == (
        f"Line 2 of {ORIGIN}/robots.txt forbids it: Disallow: /a"
    )
    assert rules.why_skipped(Link(url("/b"), depth=2)).code == "max_depth"
    assert rules.why_skipped(Link(url("/b"))).code == "max_depth"
    assert rules.why_skipped(Link(url("/b"), depth=1)) is None


def test_a_url_that_only_a_checked_one_redirects_to(saved):
    source = saved(
        page("/", assets=["/old.png"]),
        page("/old.png", to="/new.png", checked_as="asset"),
        assets=True,
    )
    path = explain(source, "/new.png").path
    assert [(step.url, step.via) for step in path[1:]] == [
        (url("/old.png"), "asset"),
        (url("/new.png"), "redirect"),
    ]
