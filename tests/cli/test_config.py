"""--config."""

import pytest

from dcrawl._coordinator.client import Client
from tests.support.website import html

SEED = "http://127.0.0.1:1/"


@pytest.fixture
def submit(fleet, real_redis):
    """Submit with this text as `conf/crawl.toml`, and return the crawl."""
    (fleet.folder / "conf").mkdir()

    def submit(text, *arguments, encoding="utf-8"):
        (fleet.folder / "conf/crawl.toml").write_text(text, encoding)
        name = fleet("submit", "--config", "conf/crawl.toml", *arguments).stdout.strip()
        return Client(real_redis.url).get(name)

    return submit


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_values_variables_and_paths(fleet, submit, encoding):
    fleet.env |= {"DCRAWL_KEY": "a${b}", "DCRAWL_PAGES": "7"}
    (fleet.folder / "conf/list.csv").write_text(f"id,url\n1,{SEED}\n")
    text = """
        name = "weekly"
        input = "list.csv"
        keep = ["id"]
        max_pages = "${DCRAWL_PAGES}"
        exclude = ['\\.pdf$', "café$${x}"]
        sitemaps = true
        rate = 2
        warc = "archive"
        output = "only for crawl.jsonl"
        [headers]
        X-Key = "${DCRAWL_KEY}"
    """
    crawl = submit(text.replace("\n", "\r\n"), encoding=encoding)
    options = crawl.options()
    assert (crawl.name, crawl.seeds(), options.keep) == ("weekly", [SEED], ("id",))
    assert (options.max_pages, options.rate, options.sitemaps) == (7, 2, True)
    assert (options.exclude, options.header) == ((r"\.pdf$", "café${x}"), ("X-Key: a${b}",))
    assert options.warc == str(fleet.folder / "conf/archive")


def test_the_command_line_wins(submit):
    text = 'input = "gone.csv"\nkeep = "id"\nexclude = ["a"]\nuser = "${UNSET}"\nconcurrency = 2'
    crawl = submit(text, SEED, "--exclude", "b", "--user", "me:pw", "--concurrency", 8)
    options = crawl.options()
    assert (options.exclude, options.user, options.concurrency) == (("b",), "me:pw", 8)


def test_a_flag_is_turned_off(submit):
    text = f'urls = "{SEED}"\nsitemaps = true\naudit = true\nwait = true'
    options = submit(text, "--no-sitemaps", "--no-wait").options()
    assert (options.sitemaps, options.audit) == (False, True)


def test_other_commands_take_only_the_redis(fleet, real_redis, submit):
    fleet.env["DCRAWL_REDIS_URL"] = "not a URL"
    submit(f'urls = "{SEED}"\nname = "x"\nredis = "{real_redis.url}"\noutput = "out.jsonl"')
    assert SEED in fleet("export", "x", "--seeds", "--config", "conf/crawl.toml").stdout


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("max-pages = 1", "'max-pages' is not an option; did you mean max_pages?"),
        ("max_pages = 'hunter2'", "max_pages must be a whole number"),
        ("max_pages = true", "max_pages must be a whole number"),
        ("max_pages = 0", "max_pages must be a whole number, 1 or more"),
        ("rate = '${DCRAWL_KEY}'", "rate must be a number"),
        ("sitemaps = 1", "sitemaps must be true or false"),
        ("urls = [1]", "urls must be a string or a list of strings"),
        ("name = ['hunter2']", "name must be a string"),
        ("rq_jobs = 0", "rq_jobs must be a whole number"),
        ("scope = '${DCRAWL_KEY}'", "scope must be one of"),
        ("exclude = '${DCRAWL_KEY}'", "exclude is not valid"),
        ("proxy = 'hunter2://x'", "proxy must be a URL"),
        ("user = 'me:${UNSET}'", "user needs the environment variable UNSET"),
        ("user = 'me:${hunter2'", "user has a ${"),
        ("user = me:hunter2", "is not valid TOML"),
    ],
)
def test_an_error_names_the_file_and_the_key_but_no_value(dcrawl_cli, line, problem):
    dcrawl_cli.env |= {"DCRAWL_KEY": "hunter2(", "DCRAWL_REDIS_URL": "redis://127.0.0.1:1"}
    (dcrawl_cli.folder / "c.toml").write_text(line)
    said = dcrawl_cli("submit", "--config", "c.toml", code=2).stderr
    assert said.startswith("dcrawl: c.toml")
    assert problem in said
    assert "hunter2" not in said


def test_a_secret_reaches_the_site_and_no_file(dcrawl_cli, serve, tmp_path):
    site = serve({"/": html("/")})
    dcrawl_cli.env["KEY"] = "hunter2"
    text = f'urls = ["{site.url()}"]\nheader = "X-Key: ${{KEY}}"\noutput = "out.jsonl"'
    (tmp_path / "c.toml").write_text(f"{text}\noverwrite = true")
    said = dcrawl_cli("crawl", "--config", "c.toml", "--resume").stderr
    assert site.log[-1].headers["X-Key"] == "hunter2"
    assert len(dcrawl_cli.records("out.jsonl")) == 1
    assert "hunter2" not in said + "".join(path.read_text() for path in tmp_path.iterdir())

    dcrawl_cli("get", site.url(), "--config", "c.toml")
    assert [hit.headers["X-Key"] for hit in site.log if hit.target == "/"] == ["hunter2"] * 2
