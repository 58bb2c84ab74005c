"""A resumed crawl ends like an unbroken one, for random sites, options and stopping points.

Records are only ever appended, so the first lines of a result are what a kill would have left.
Set DCRAWL_RESUME_CASES for a longer run.
"""

import json
import os
import random
import re
import signal

import pytest

from dcrawl._cli.solo import SoloRun
from dcrawl._inputs.seed_list import parse_rows
from dcrawl._results.metadata import Metadata
from tests.support.website import Answer, html, moved, plain

CASES = range(int(os.environ.get("DCRAWL_RESUME_CASES", "4")))
SIZE = 14
OPTIONS = {
    "sitemaps": [True],
    "max_depth": [1, 2, 3],
    "max_pages": [6, 500],
    "max_redirects": [1, 2],
    "scope": ["origin", "subdomains", "prefix"],
    "exclude": [("/1\\d",)],
    "include": [("/\\d$",)],
    "ignore_param": [("ref",)],
    "nofollow": [True],
    "ignore_robots": [True],
    "skip_duplicates": [True],
    "content": [("markdown",)],
    "audit": [True],
    "check_external": [True],
    "assets": [True],
    "since": ["earlier.jsonl"],
    "concurrency": [1],
}
# These depend on timing, or on which of two pages was fetched first.
UNSTABLE = "fetched_at", "elapsed", "worker", "attempts", "parent", "depth", "duplicate_of"


def urlset(urls):
    return plain(f"<urlset>{''.join(f'<url><loc>{url}</loc></url>' for url in urls)}</urlset>")


def cacheable(answer):
    answer.headers["ETag"] = '"1"'
    return lambda hit: Answer(status=304) if hit.headers["If-None-Match"] else answer


def for_members(answer):
    return lambda hit: answer if hit.headers["Cookie"] else Answer("members only", 403)


def random_site(rng, host):
    """Return the routes of a proxy. The seed may lead to the `www.` twin, and may set a cookie."""
    base = f"http://www.{host}" if rng.random() < 0.5 else f"http://{host}"
    has_cookie = rng.random() < 0.4
    others = ["/no", "/gone", "/fails", "/r1", "/copy-a", "/copy-b", "/2?ref=a", "/a/a/a/a/a/a/a/a"]
    others += ["http://far.test/", "http://far.test/gone", "http://far.test/fails"]
    routes = {}
    for n in range(SIZE):
        links = [f"/{rng.randrange(SIZE)}" for _ in range(2)] + rng.sample(others, 2)
        page = html(*links, title=n)
        page.body += f'<p>Page {n}<img src="/{n % 3}.png"><a rel=nofollow href="/shy">x</a>'
        routes[f"/{n}"] = for_members(page) if has_cookie and n % 2 else cacheable(page)
    home = html("/0", "/1", "/2")
    home.headers |= {"Set-Cookie": "member=1"} if has_cookie else {}
    routes |= {
        "/home": home,
        "/robots.txt": plain("User-agent: *\nDisallow: /no"),
        "/sitemap.xml": urlset(f"{base}/{path}" for path in ("listed", "4", "12")),
        "/listed": html("/6"),
        "/fails": Answer("oops", 501),
        "/r1": moved("/r2"),
        "/r2": moved("/r3"),
        "/r3": moved("/behind"),
        "/copy-a": html("/from-copy"),
        "/copy-b": html("/from-copy"),
        "/0.png": plain("image"),
    }
    routes = {base + path: answer for path, answer in routes.items()}
    far = {"http://far.test/": html(), "http://far.test/fails": Answer("oops", 501)}
    return routes | far | {f"http://{host}/": moved(f"{base}/home")}


@pytest.fixture
def crawl(capfd, monkeypatch):
    """Runs `dcrawl crawl` here, in a folder. Gives its records and its summary."""
    monkeypatch.setattr(signal, "signal", lambda *_: None)

    def run(folder, result, seeds, options, resume=False):
        monkeypatch.chdir(folder)
        SoloRun(result).crawl(parse_rows(seeds) if seeds else [], options, resume=resume)
        summary = capfd.readouterr().err.replace(str(result), "FILE")
        records = [json.loads(line) for line in result.read_text().splitlines()]
        stable = [{k: v for k, v in record.items() if k not in UNSTABLE} for record in records]
        summary = summary[summary.index("Crawled ") :]
        return sorted(stable, key=lambda r: r["url"]), re.sub(r" in [\d.]+ s", "", summary)

    return run


@pytest.mark.parametrize("case", CASES)
def test_a_resumed_crawl_ends_like_an_unbroken_one(case, crawl, serve, tmp_path, monkeypatch):
    rng = random.Random(case)
    hosts = ["one.test", "two.test"][: rng.choice([1, 1, 2])]
    proxy = serve({url: a for host in hosts for url, a in random_site(rng, host).items()})
    seeds = [f"http://{host}/" for host in hosts]
    options = {name: rng.choice(values) for name, values in OPTIONS.items() if rng.random() < 0.3}
    options["proxy"] = proxy.origin
    if "since" in options:
        crawl(tmp_path, tmp_path / options["since"], seeds, options | {"since": None})

    elsewhere = tmp_path / "elsewhere"
    elsewhere.mkdir()
    result, metadata_file = elsewhere / "out.jsonl", elsewhere / "out.jsonl.dcrawl.json"
    checkpoints, write = [], Metadata.write

    def write_and_keep(metadata, path):
        write(metadata, path)
        checkpoints.append(metadata_file.read_bytes())

    monkeypatch.setattr(Metadata, "write", write_and_keep)
    records, summary = crawl(tmp_path, result, seeds, options)

    for _ in range(2):
        lines = result.read_text().splitlines(keepends=True)
        result.write_text("".join(lines[: rng.randint(0, len(lines))]))
        metadata_file.write_bytes(checkpoints[-2])  # the last one before the end
        resumed, resumed_summary = crawl(elsewhere, result, [], {}, resume=True)
        if options.get("max_pages") == 6:  # which pages come first is a race in any crawl
            pages = [[r for r in run if "checked_as" not in r] for run in (records, resumed)]
            assert len({page["url"] for page in pages[1]}) == len(pages[1]) == len(pages[0])
        else:
            assert resumed == records, options
            assert resumed_summary == summary, options
