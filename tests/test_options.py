"""The options' traits, and their stored form."""

import json
from pathlib import Path

import pytest

from dcrawl import UnsupportedCrawl
from dcrawl._model.declaration import declare
from dcrawl._model.options import CRAWL_VERSION, Options, options_that


class NewerOptions(Options, frozen=True, kw_only=True):
    shiny: bool = declare(False, "From a later dcrawl.", crawl_version=CRAWL_VERSION + 1)


def options_of_the_first_release():
    metadata = Path(__file__).parent / "formats/result-1/pages.jsonl.dcrawl.json"
    return json.loads(metadata.read_text())["options"].keys()


def test_the_options_that_choose_pages_keep_their_order():
    """A folder export's ledger holds a hash of their values, in this order."""
    assert options_that(lambda option: option.chooses_pages) == [
        *("scope", "include", "exclude", "ignore_param", "sitemaps", "nofollow"),
        *("ignore_robots", "skip_duplicates", "render"),
    ]


def test_a_url_is_a_secret_only_with_a_login():
    assert Options.parse({"proxy": "p.test:1", "warc": "s3://bucket/a@b"}).secrets() == []
    given = {"proxy": "a:b@p.test:1", "warc": "ftp://a:b@f.test/", "cookies": "jar"}
    assert Options.parse(given).secrets() == ["cookies", "proxy", "warc"]


@pytest.mark.parametrize(
    "given",
    [
        {},
        {"rate": 2, "content": "text", "extract": {"h": "h1"}, "proxy": "socks5://p.test:1"},
        {"header": "User-Agent: my\tbot\u00a0", "cookies": "/no/such/file", "exclude": "a+"},
    ],
)
def test_stored_options_read_back_the_same(given):
    options = Options.parse(given)
    assert json.loads(options.to_stored()).keys() == options_of_the_first_release()
    assert Options.from_stored(options.to_stored()) == options
    assert options.crawl_version == 1


def test_a_newer_option_counts_only_when_it_is_used():
    assert NewerOptions().crawl_version == 1
    assert Options.from_stored(NewerOptions().to_stored()) == Options()
    used = NewerOptions(shiny=True)
    assert used.crawl_version == CRAWL_VERSION + 1
    assert NewerOptions.from_stored(used.to_stored()) == used
    with pytest.raises(UnsupportedCrawl, match="--shiny"):
        Options.from_stored(used.to_stored())


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("api_key", "hush"),
        ("render", "lazily"),
        ("content", ["text", "pdf"]),
        ("exclude", ["(?<hush"]),
        ("concurrency", None),
        ("proxy", "masque://hush@p.test"),
        ("proxy", ["http://a:hush@p.test", "masque://p.test"]),
    ],
)
def test_an_unknown_option_or_value_is_named_and_not_shown(name, value):
    with pytest.raises(UnsupportedCrawl, match=r"^[^\n]*: upgrade dcrawl$") as raised:
        Options.from_stored(json.dumps({name: value}))
    assert f"--{name.replace('_', '-')}" in str(raised.value)
    assert "hush" not in str(raised.value)
