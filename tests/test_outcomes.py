"""The tables of outcomes, and the rules that read them."""

from typing import get_args

import pytest

from dcrawl._model import outcomes
from dcrawl._model.page import Page
from dcrawl._model.status import Reason
from dcrawl._transport.messages import Failure

RULES = {
    "transient": outcomes.is_transient,
    "failed": outcomes.has_failed,
    "server": outcomes.is_server_failure,
    "refusal": outcomes.is_refusal,
    "gone": outcomes.is_gone,
    "broken": outcomes.is_broken,
    "visitors": outcomes.is_broken_for_visitors,
}


def rules_met_by(answer):
    return " ".join(name for name, rule in RULES.items() if rule(answer))


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        (200, ""),
        (301, ""),
        (403, "failed refusal broken visitors"),
        (404, "gone broken visitors"),
        (408, "transient failed server broken visitors"),
        (410, "gone broken visitors"),
        (429, "transient failed server refusal broken"),
        (501, "failed server broken visitors"),
        (503, "transient failed server broken visitors"),
        ("dns", "transient failed broken visitors"),
        ("decoding", "failed broken visitors"),
        ("proxy", "transient failed broken"),
        ("unreadable", "failed broken"),
        ("of_a_later_version", "failed broken"),
    ],
)
def test_a_record_and_the_key_that_counts_it_mean_the_same(code, expected):
    page = Page("http://a.test/", **{"status" if isinstance(code, int) else "error": code})
    assert rules_met_by(page) == rules_met_by(code) == rules_met_by(str(code)) == expected


def test_a_record_without_a_status_or_an_error_is_fine():
    assert rules_met_by(Page("http://a.test/")) == ""


def test_a_status_counts_for_visitors_even_if_the_body_could_not_be_read():
    assert rules_met_by(Page("http://a.test/", 404, "too_large")) == "failed gone broken visitors"
    assert rules_met_by(Page("http://a.test/", 200, "too_large")) == "failed broken"


def test_another_site_may_turn_away_only_crawlers():
    statuses = 401, 403, 404, 500, 999
    broken = [code for code in statuses if outcomes.is_broken_for_visitors(code, is_foreign=True)]
    assert broken == [404, 500]


def test_the_tables_have_every_declared_code():
    assert set(get_args(Failure)) <= outcomes.ERRORS.keys()
    assert list(outcomes.CRAWL_FAILURES) == list(get_args(Reason))


def test_a_code_of_a_later_version_is_taken_for_a_gap():
    assert outcomes.skip_reason_of("new") == ("gap", "new", "new")
    assert outcomes.is_sitemap_gap("new")
