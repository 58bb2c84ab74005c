import json
import subprocess
import sys

from tests.report.support import audited, column, metadata, page, save, url
from tests.support.website import Answer, html, moved, plain


def test_a_crawl_in_redis_and_its_file_give_the_same_report(fleet, serve, tmp_path):
    site = serve({"/": html("/a", "/old"), "/a": html("/old"), "/old": moved("/gone")})
    fleet("submit", site.url(), "--name", "shop")
    fleet("worker", "--burst")
    fleet("export", "shop", "-o", "pages.jsonl")

    of_crawl = json.loads(fleet("report", "shop", "--json").stdout)
    assert column(of_crawl["broken"], "sources") == [[site.url("/"), site.url("/a")]]
    done = fleet("report", "pages.jsonl", "--json", "-o", "r.html", "--fail-on", "broken", code=3)
    assert json.loads(done.stdout) == of_crawl | {"source": "pages.jsonl"}
    assert site.url("/gone") in (tmp_path / "r.html").read_text()


def test_the_summary_reads_a_pipe_and_cannot_steer_a_terminal(dcrawl_cli, tmp_path):
    save(tmp_path / "pages.jsonl", page("/", "/\x1b[2J"), page("/\x1b[2J", status=404))
    text = dcrawl_cli("report", "/dev/stdin", input=(tmp_path / "pages.jsonl").read_text()).stdout
    assert f"{url('/')}\\x1b[2J  (404 Not Found)\n      on {url('/')}\n" in text
    assert "needs a crawl with --audit" in text


def test_fragments_fail_a_run_only_when_asked_to(dcrawl_cli, tmp_path):
    save(tmp_path / "full.jsonl", audited("/", "/#nowhere"), metadata=metadata(audit=True))
    dcrawl_cli("report", "full.jsonl", "--fail-on", "broken")
    dcrawl_cli("report", "full.jsonl", "--fail-on", "broken", "--fail-on", "fragments", code=3)

    save(tmp_path / "plain.jsonl", page("/"))
    assert "--audit" in dcrawl_cli("report", "plain.jsonl", "--fail-on=fragments", code=2).stderr


def test_a_report_never_costs_a_result_or_an_earlier_report(dcrawl_cli, tmp_path):
    (tmp_path / "pages.jsonl").write_text("no record\n")
    (tmp_path / "r.html").write_text("earlier")
    assert ".html" in dcrawl_cli("report", "pages.jsonl", "-o", "pages.jsonl", code=2).stderr
    assert "line 1" in dcrawl_cli("report", "pages.jsonl", "-o", "r.html", code=2).stderr
    assert (tmp_path / "r.html").read_text() == "earlier"


def test_an_empty_result_gives_a_report_that_says_so(dcrawl_cli, tmp_path):
    save(tmp_path / "pages.jsonl")
    assert "nothing was checked" in dcrawl_cli("report", "pages.jsonl", "-o", "r.html").stdout
    assert "no records" in dcrawl_cli("report", "pages.jsonl", "--fail-on=broken", code=1).stderr


def test_other_commands_do_not_load_the_report():
    heavy = {"jinja2", "dcrawl._analysis.report"}
    check = f"import sys, dcrawl._cli; assert not {heavy} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)


def test_a_full_audit_of_a_real_crawl(dcrawl_cli, serve):
    other = serve({"/members": Answer(status=403)}, address="127.0.0.2")
    home = f"""<title>Home</title><img src=/logo.png><a href="/a#caf%C3%A9">Coffee</a>
        <a href="/a#menu">Menu</a><a href="{other.url("/gone")}">Friends</a>
        <a href="{other.url("/members")}">Members</a><a href=/private>Private</a>"""
    site = serve(
        {
            "/": Answer(home),
            "/a": Answer("<h1 id=caf&eacute;>A</h1>"),
            "/orphan": html(),
            "/robots.txt": plain("User-agent: *\nDisallow: /private"),
            "/sitemap.xml": lambda _: plain(f"{site.url('/')}\n{site.url('/orphan')}"),
        }
    )
    options = "--audit", "--check-external", "--assets", "--sitemaps"
    dcrawl_cli("crawl", site.url(), "-o", "pages.jsonl", *options)
    report = json.loads(dcrawl_cli("report", "pages.jsonl", "--json").stdout)

    assert {row["url"]: row["link_texts"] for row in report["broken"]} == {
        site.url("/logo.png"): None,
        other.url("/gone"): ["Friends"],
    }
    assert column(report["unverified"]) == [other.url("/members")]
    assert column(report["broken_fragments"]) == [site.url("/a#menu")]
    assert column(report["orphans"]) == [site.url("/orphan")]
    assert column(report["unlisted"]) == [site.url("/a")]
    assert column(report["skipped"], "reason") == ["robots"]
    assert (report["needs"], report["caveats"]) == ({}, [])
