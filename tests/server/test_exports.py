import asyncio
import select
import socket
import tempfile

import pytest

from dcrawl._analysis.report.as_html import CONTENT_SECURITY_POLICY
from dcrawl._results.jsonl import to_lines
from dcrawl._server import exports
from tests.server.conftest import MARKUP
from tests.support.waiting import eventually


def test_why_the_report_and_the_download(api, crawled, shop, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    why = api.get("/api/crawls/shop/why", url="/gone")
    assert [step["url"] for step in why["path"]] == [shop.url(), shop.url("/gone")]
    assert api.get("/api/crawls/shop/why", url="mailto:a", code=422)["field"] == "url"

    report = api("GET", "/api/crawls/shop/report")
    assert CONTENT_SECURITY_POLICY in report.headers["Content-Security-Policy"]
    assert "/gone" in report.text
    assert MARKUP not in report.text
    saved = api("GET", "/api/crawls/shop/report/download")
    assert saved.content == report.content
    assert saved.headers["Content-Disposition"].endswith("shop-report.html")

    download = api("GET", "/api/crawls/shop/download")
    assert download.content == to_lines(list(crawled.pages()))
    assert download.headers["Content-Disposition"].endswith("shop.jsonl")
    assert api("GET", "/api/crawls/shop/download?format=csv").text.count(f"{shop.origin}/gone") > 0
    assert list(tmp_path.iterdir()) == []


def test_they_take_turns_leave_the_rest_alone_and_end_with_their_client(api, crawled, monkeypatch):
    running = []

    async def endless(order, folder):
        running.append(order)
        try:
            await asyncio.Event().wait()
        finally:
            running.remove(order)

    monkeypatch.setattr(exports, "_in_process", endless)
    clients = []
    for _ in range(exports.MAX_ACCEPTED + 1):
        clients.append(socket.create_connection(("127.0.0.1", api.port)))
        clients[-1].sendall(b"GET /api/crawls/shop/report HTTP/1.1\r\nHost: localhost\r\n\r\n")
    (refused,), _, _ = select.select(clients, [], [], 60)
    assert refused.recv(100).startswith(b"HTTP/1.1 429")
    assert len(running) == exports.MAX_RUNNING
    assert api.get("/api/crawls/shop")["state"] == "done"

    for client in clients:
        client.close()
    eventually(lambda: not running)


@pytest.mark.parametrize("route", ["pages", "download", "report", "why?url=/gone"])
def test_what_needs_forgotten_records_is_refused(api, crawled, route):
    next(crawled.batches(1, forget=True)).ack()
    refusal = api("GET", f"/api/crawls/shop/{route}", code=409).json()
    assert "forgotten" in refusal["error"]
