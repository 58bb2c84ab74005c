"""What a browser gets when a person opens an address, and a program when it calls the same."""

import re
from urllib.parse import urljoin

import pytest
import requests

BROWSER = {"Accept": "text/html,application/xhtml+xml,*/*;q=0.8"}


@pytest.mark.parametrize(
    ("path", "code", "words"),
    [
        ("/nowhere/<b>", 404, "GET /nowhere/&lt;b&gt;"),
        ("/static/none.js", 404, "Not found"),
        ("/sign-out", 405, "There is no GET /sign-out"),
        ("/api/crawls/gone/report", 404, "No crawl is named"),
        ("/api/crawls/gone/download?format=doc", 422, "jsonl"),
    ],
)
def test_an_error_is_a_page_for_a_person_and_json_for_a_program(api, path, code, words):
    page = api("GET", path, headers=BROWSER, code=code)
    assert page.headers["Content-Type"].startswith("text/html")
    assert words in page.text
    assert urljoin(page.url, re.search('<a href="(.*?)"', page.text)[1]) == f"{api.url}/"
    assert api("GET", path, code=code).json()["error"]


def test_a_refusal_and_an_outage_are_pages_too(api, real_redis):
    refusal = api("GET", "/", headers=BROWSER | {"Host": "other.test"}, code=403)
    assert "<h1>Not allowed</h1>" in refusal.text
    real_redis.kill()
    outage = api("GET", "/api/crawls/a/report", headers=BROWSER, code=503)
    assert "Cannot reach Redis" in outage.text


def test_any_address_asks_for_the_token_and_is_reached_after_it(start_server):
    server, path = start_server(token="the token"), "/api/crawls/a/download?format=csv"
    assert "Sign in to dcrawl" in server("GET", path, headers=BROWSER, code=401).text
    signed_in = requests.post(server.url + path, {"token": "the token"}, headers=BROWSER)
    assert (signed_in.url, signed_in.status_code) == (server.url + path, 404)
    assert "Bearer" in server("POST", path, data={"token": "the token"}, code=401).json()["error"]
