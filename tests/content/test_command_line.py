from tests.support.website import Answer

GUIDE = """<!doctype html><html lang="en"><title>Guide</title><nav><a href="/app">App</a></nav>
<main><h1 id="top">Guide</h1><p>See <a href="/gone#why">this</a>.</p>
<pre><code class="language-sh">make all</code></pre></main><footer>Acme</footer>"""
SHELL = '<!doctype html><div id="root"></div><script src="/app.js"></script>'


def crawl(dcrawl_cli, serve, *options):
    guide = Answer(GUIDE, headers={"Content-Type": "text/html", "X-Robots-Tag": "noindex"})
    site = serve({"/": guide, "/app": Answer(SHELL)})
    dcrawl_cli("crawl", site.url(), "-o", "pages.jsonl", *options)
    records = dcrawl_cli.records("pages.jsonl")
    return site, {record["url"].removeprefix(site.origin): record for record in records}


def test_docs_into_a_folder_of_markdown(dcrawl_cli, serve):
    site, pages = crawl(dcrawl_cli, serve, "--content", "markdown")
    expected = f"# Guide\n\nSee [this]({site.url('/gone#why')}).\n\n```sh\nmake all\n```"
    assert pages["/"]["markdown"] == expected
    assert "markdown" not in pages["/gone"]

    dcrawl_cli("export", "pages.jsonl", "-o", "docs/")
    files = [file.read_text() for file in (dcrawl_cli.folder / "docs").rglob("*.md")]
    assert sum(expected in text for text in files) == 1


def test_fields_audit_facts_and_assets(dcrawl_cli, serve):
    site, pages = crawl(dcrawl_cli, serve, "--extract", "menu=nav a@href", "--audit", "--assets")
    assert pages["/"]["extracted"] == {"menu": [site.url("/app")]}
    assert pages["/app"]["extracted"] == {"menu": []}
    assert pages["/"]["audit"]["robots"] == ["noindex"]
    assert pages["/app"]["assets"] == [site.url("/app.js")]


def test_a_plain_crawl_flags_shells_and_keeps_no_content(dcrawl_cli, serve):
    _, pages = crawl(dcrawl_cli, serve)
    assert pages["/app"]["script_shell"] is True
    assert not {"script_shell", "markdown", "audit"} & set(pages["/"])
