import zlib

import pytest

import dcrawl
from dcrawl._model.content import ContentRequest
from dcrawl._parsing.document import parse_document
from dcrawl._parsing.messages import ParseJob
from tests.content.support import URL
from tests.support.pdf import IMAGE, LOCKED, line, pdf
from tests.support.waiting import eventually
from tests.support.website import Answer, html
from tests.support.workers import working

PDF, GENERIC = "application/pdf", "application/octet-stream"
TIDES = pdf(line("Tides follow the moon."))


def read(kind, body):
    request = ContentRequest(("markdown", "text", "html"), (), False, False, "", "", metadata=True)
    return parse_document(ParseJob(URL, None, content=request, document=kind), body)


def site_with(serve, files):
    answers = {
        path: Answer(body, headers={"Content-Type": kind}) for path, (kind, body) in files.items()
    }
    return serve({"/": html(*files), **answers})


def test_a_pdf_has_headings_paragraphs_and_code():
    page = [
        line("Tides", 700, size=20),
        line("They follow the moon, and so they come about fifty", 670),
        line("minutes later each *day*.", 658),
        line("if high:", 630, font="C"),
        line("sail", 618, x=96, font="C"),
    ]
    parsed = read("pdf", pdf(b"".join(page), line("The end.")))
    assert parsed.document.title == "Tides"
    assert parsed.content.markdown == (
        "# Tides\n\nThey follow the moon, and so they come about fifty minutes later each"
        " \\*day\\*.\n\n```\nif high:\n    sail\n```\n\nThe end."
    )


@pytest.mark.parametrize(
    ("margins", "kept"),
    [
        (["1", "2", "- 3 -"], []),
        (["Tides"] * 3, ["Tides"]),
        ([f"Page {n} of 3" for n in (1, 2, 3)], ["Page 1 of 3"]),
        (["Invoice 71", "Invoice 72", "Invoice 73"], None),
        (["17", "5", "230"], None),
        (["Tides"] * 2, None),
    ],
)
def test_page_numbers_and_running_heads_go(margins, kept):
    pages = [line("Ebb") + line("Flood", 688) + line(text, 40) for text in margins]
    parts = read("pdf", pdf(*pages)).content.text.split("\n\n")
    assert [part for part in parts if part != "Ebb\nFlood"] == (margins if kept is None else kept)
    assert parts.count("Ebb\nFlood") == len(margins)


def test_the_numbered_titles_of_slides_stay():
    slides = [line(f"Step {n}", 750, size=20) + line("Wait for the flood.") for n in (1, 2, 3)]
    assert read("pdf", pdf(*slides)).content.markdown.count("# Step ") == 3


def test_a_pdf_with_scans_among_its_pages_is_cut_but_a_cover_is_no_loss():
    assert read("pdf", pdf(line("a"), IMAGE, line("b"))).content.cut == "scanned_pages"
    assert read("pdf", pdf(IMAGE, line("a"), b"", line("b"))).content.cut is None


def test_a_page_that_cannot_be_unpacked_does_not_pass_as_blank():
    whole, stream = pdf(line("a"), line("b")), zlib.compress(line("b"))
    content = read("pdf", whole.replace(stream, b"x" * len(stream))).content
    assert (content.text, content.cut) == ("a", "damaged_pages")


def test_a_long_pdf_is_read_up_to_the_limit(monkeypatch):
    monkeypatch.setattr("dcrawl._documents.pdf.MAX_CHARACTERS", 5)
    content = read("pdf", pdf(line("First page"), line("Second page"))).content
    assert (content.text, content.cut) == ("First page", "too_much_content")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_markdown_reads_alike_however_it_was_saved(encoding):
    source = "# Café\n\n- [x] $a_b$, [more](more.md) <script>x()</script>"
    saved = f"---\nauthor: Ann\n---\n{source}\n".replace("\n", "\r\n").encode(encoding)
    parsed = read("markdown", saved)
    assert (
        parsed.content.markdown == "# Café\n\n- [x] $a_b$, [more](https://example.com/docs/more.md)"
    )
    assert (parsed.document.title, parsed.content.metadata.author) == ("Café", "Ann")
    assert parsed.document.links == ["https://example.com/docs/more.md"]
    assert "script" not in parsed.content.html


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("![a][r]\n\n[r]: ../a.png", "![a](https://example.com/a.png)"),
        ("<img src=/a onerror=x()> <a href=javascript:x()>b</a>", "![](https://example.com/a) b"),
        ("a\n\n<style>p {}</style>\n\n<!-- never closed", "a"),
        ("The <title> of List<String>", r"The \<title> of List\<String>"),
        ("> [!WARNING]\n> Hot.", "> [!WARNING]\n> Hot."),
        (r"$a * b * \{c\}$", r"$a * b * \{c\}$"),
        ("$5 *or* $6", "$5 *or* $6"),
        ("a[^1]\n\n[^1]: Ibid.", "a[^1]\n\n[^1\\]: Ibid."),
        ("    <Book>\n      a", "```\n<Book>\n  a\n```"),
        (
            "<Tabs>\n  <Tab a>\n    Run:\n    ```js\n    <Map>\n      b\n    ```\n"
            "  </Tab>\n</Tabs>",
            "\\<Tabs>\n\n\\<Tab a>\n\nRun:\n\n```js\n<Map>\n  b\n```\n\n\\</Tab>\n\n\\</Tabs>",
        ),
    ],
)
def test_markdown_keeps_its_meaning_but_no_raw_html(source, expected):
    assert read("markdown", source.encode()).content.markdown == expected


def test_front_matter_may_have_folded_values_and_lists():
    source = b"---\ndescription: >-\n  Of\n  tides\nauthor:\n  - Ann\n  - 'Bo'\n---\nEbb"
    metadata = read("markdown", source).content.metadata
    assert (metadata.description, metadata.author) == ("Of tides", "Ann, Bo")


def test_an_open_fence_is_closed():
    assert read("markdown", b"~~~~sh\nmake\n").content.markdown == "```sh\nmake\n```"


def test_plain_text_keeps_its_lines_and_is_never_markup():
    content = read("text", b"<b>a</b>\x1b\n  # b\n").content
    assert (content.text, content.markdown) == ("<b>a</b>\n  # b", "```\n<b>a</b>\n  # b\n```")


@pytest.mark.parametrize("sitemaps", [False, True])
def test_documents_are_known_by_type_name_or_content(serve, sitemaps):
    files = {
        "/typed": (PDF, TIDES),
        "/named.pdf": (GENERIC, TIDES),
        "/download?id=1": (GENERIC, TIDES),
        "/mislabelled": ("text/html", TIDES),
        "/notes.md": ("text/plain", "Tides follow the *moon*."),
        "/NOTES": ("text/plain", "Tides follow the moon."),
        "/binary": ("text/plain", b"\0\1"),
        "/large": (GENERIC, b"x" * 20_000),
        "/large.zip": (GENERIC, b"x" * 20_000),
        "/large-pdf": (GENERIC, TIDES + b" " * 20_000),
    }
    site = site_with(serve, files)
    options = {"content": "text", "documents": True, "max_bytes": 10_000, "sitemaps": sitemaps}
    pages = {
        page.url.removeprefix(site.origin): page for page in dcrawl.crawl(site.url(), **options)
    }
    assert [pages[path].text for path in files] == ["Tides follow the moon."] * 6 + [None] * 4
    assert {path: page.error for path, page in pages.items() if page.error} == {
        "/large-pdf": "too_large"
    }


def test_each_unreadable_pdf_has_one_record_and_shows_in_the_verdict(serve):
    files = {
        "/damaged": (PDF, TIDES[:100]),
        "/encrypted": (PDF, pdf(line("Secret"), trailer=LOCKED)),
        "/no_text": (PDF, pdf(IMAGE)),
        "/too_complex": (PDF, pdf(b"q " * 10_000_000)),
        "/fine": (PDF, TIDES),
    }
    site = site_with(serve, files)
    crawl = dcrawl.crawl(site.url(), content="text", documents=True)
    assert sorted((page.url, page.error) for page in crawl if page.error) == [
        (site.url(path), f"document_{path[1:]}") for path in list(files)[:4]
    ]
    assert crawl.status().verdicts == {"partial": 1}


def test_since_reuses_a_document_only_if_it_was_read(dcrawl_cli, serve):
    def answer(hit):
        status = 304 if hit.headers["If-None-Match"] else 200
        return Answer(TIDES if status == 200 else b"", status, {"Content-Type": PDF, "ETag": '"1"'})

    url = serve({"/": answer}).url()
    dcrawl_cli("crawl", url, "--content", "text", "-o", "1.jsonl")
    dcrawl_cli(
        "crawl", url, "--content", "text", "--documents", "--since", "1.jsonl", "-o", "2.jsonl"
    )
    options = {"documents": True, "since": dcrawl_cli.folder / "2.jsonl"}
    [same] = dcrawl.crawl(url, content="text", **options)
    [other] = dcrawl.crawl(url, content="markdown", **options)
    assert (same.not_modified, same.text) == (True, "Tides follow the moon.")
    assert (other.not_modified, other.markdown) == (False, "Tides follow the moon.")


def test_the_summary_counts_what_was_left_unread(dcrawl_cli, serve):
    files = {"/a": (PDF, TIDES), "/b.md": (GENERIC, "b"), "/c.zip": (GENERIC, "c")}
    result = dcrawl_cli("crawl", site_with(serve, files).url(), "--content", "text")
    assert "Left 2 documents unread: --documents" in result.stderr


def test_a_crawl_is_refused_without_content_or_the_extra(monkeypatch):
    with pytest.raises(dcrawl.InvalidInput, match="--content"):
        dcrawl.crawl(URL, documents=True)
    monkeypatch.setattr("dcrawl._documents.can_read_pdf", lambda: False)
    with pytest.raises(dcrawl.DcrawlError, match=r"\[pdf\]"):
        dcrawl.crawl(URL, documents=True, content="text")


def test_a_worker_without_the_extra_leaves_the_crawl_and_says_why(real_redis, monkeypatch, caplog):
    monkeypatch.setattr("dcrawl._documents.can_read_pdf", lambda: False)
    coordinator = dcrawl.Coordinator(real_redis.client)
    crawl = coordinator.submit("http://127.0.0.1:9/", content="text", documents=True)
    with working(real_redis.client):
        eventually(lambda: "[pdf]" in caplog.text)
    assert crawl.status().finished == 0
