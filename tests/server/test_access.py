import re
import socket

import pytest

from dcrawl._server import sign_in
from dcrawl._server.messages import MAX_BODY_BYTES

TOKEN = "the-token"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
SEED = "http://127.0.0.1:9/"  # never requested: no test here starts a worker
PUBLIC = "8.8.8.8"


def session_of(server, token=TOKEN, **headers):
    signed_in = server("POST", "/", data={"token": token}, headers=headers, code=303)
    return signed_in.headers["Set-Cookie"]


def test_with_a_token_everything_but_healthz_needs_it(start_server, coordinator):
    coordinator.submit(SEED, name="a")
    server = start_server(token=TOKEN)
    documented = server("GET", "/openapi.json", headers=BEARER).json()["paths"]
    routes = [(method, path.format(name="a")) for path in documented for method in documented[path]]
    routes += [("get", path) for path in ("/", "/static/main.js", "/openapi.json", "/healthz/x")]
    routes.remove(("get", "/healthz"))
    for method, path in routes:
        assert server(method, path, code=401).headers["WWW-Authenticate"] == "Bearer"
    for wrong in "Bearer", "Bearer the-toke", "Bearer the-token2", "Bearer é", f"Basic {TOKEN}":
        server("GET", "/metrics", headers={"Authorization": wrong}, code=401)
    server("GET", f"/metrics?token={TOKEN}", code=401)
    server("GET", "/metrics", headers=BEARER)
    assert server.get("/healthz") == {"status": "ok"}


def test_a_sign_in_holds_on_any_server_with_that_token_until_it_expires(start_server, monkeypatch):
    first, second, other = (start_server(token=token) for token in (TOKEN, TOKEN, "another"))
    assert "Set-Cookie" not in first("POST", "/", data={"token": "wrong"}, code=401).headers
    balancer = {"Host": "crawl.test"}
    cookie, *attributes = session_of(first, **balancer).split("; ")
    assert TOKEN not in cookie
    assert {"HttpOnly", "SameSite=lax"} <= set(attributes)
    assert "Secure" not in attributes
    assert "Path=/" not in attributes  # or dashboards under two prefixes would share it
    assert session_of(other, "another", **balancer).split("=")[0] != cookie.split("=")[0]

    second("GET", "/api/crawls", headers=balancer | {"Cookie": cookie})
    other("GET", "/api/crawls", headers=balancer | {"Cookie": cookie}, code=401)
    for altered in cookie.replace("=", "=9"), cookie[:-1], re.sub("=.*", "=é", cookie):
        first("GET", "/api/crawls", headers=balancer | {"Cookie": altered}, code=401)
    monkeypatch.setattr(sign_in, "LIFETIME", -1)
    first("GET", "/api/crawls", headers={"Cookie": session_of(first).split(";")[0]}, code=401)


def test_without_a_token_only_loopback_names_are_answered(api):
    for host in "localhost", f"LOCALHOST:{api.port}", "127.0.0.1:1", "[::1]:8000", "a.localhost":
        api("GET", "/api/crawls", headers={"Host": host})
    for host in "other.test", "localhost.other.test", "127.0.0.1.other.test", "a@localhost", "":
        assert "Host" in api("GET", "/api/crawls", headers={"Host": host}, code=403).text


@pytest.mark.parametrize("token", [None, TOKEN])
def test_another_page_cannot_drive_it(start_server, coordinator, token):
    crawl = coordinator.submit(SEED, name="a")
    server = start_server(token=token)
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate"}
    for headers in [
        {"Origin": "http://other.test"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": f"{server.url}.other.test"},
        {"Sec-Fetch-Site": "same-site"},
        link,
    ]:
        server("POST", "/api/crawls/a/cancel", headers=BEARER | headers, code=403)
        server("GET", "/api/crawls/a/report", headers=BEARER | headers, code=403)
        server("POST", "/", data={"token": TOKEN}, headers=headers, code=403)
    assert crawl.status().state == "running"
    server("GET", "/", headers=BEARER | link)
    server("POST", "/api/crawls/a/cancel", headers=BEARER | {"Origin": server.url})


def test_a_link_opens_only_a_report_and_only_in_a_tab(start_server, coordinator):
    coordinator.submit(SEED, name="a")
    server, report = start_server(token=TOKEN), "/api/crawls/a/report"
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate", "Accept": "text/html"}
    link |= {"Sec-Fetch-Dest": "document"}
    for path in report, "/api/crawls/unknown/report":
        assert "Sign in" in server("GET", path, headers=link, code=401).text
    for path in "/api/crawls", "/api/crawls/a/download", f"{report}/download":
        server("GET", path, headers=BEARER | link, code=403)
    for unseen in {"Sec-Fetch-Dest": "iframe"}, {"Sec-Purpose": "prefetch"}:
        server("GET", report, headers=BEARER | link | unseen, code=403)
    server("POST", report, data={"token": TOKEN}, headers=link, code=403)


def test_it_works_behind_a_proxy_that_speaks_tls(start_server, coordinator):
    coordinator.submit(SEED, name="a")
    server = start_server(token=TOKEN)
    for proxied in (
        {"Host": "crawl.test"},
        {"X-Forwarded-Host": "crawl.test"},
        {"Sec-Fetch-Site": "same-origin"},
    ):
        headers = proxied | {"Origin": "https://crawl.test"}
        cookie, *attributes = session_of(server, **headers).split("; ")
        assert "Secure" in attributes
        server("POST", "/api/crawls/a/pause", headers=headers | {"Cookie": cookie})


def test_bodies_are_limited_also_when_chunked(start_server):
    server = start_server(token=TOKEN)
    headers = BEARER | {"Content-Type": "application/json"}
    whole = f'{{"urls": ["{SEED}"]}}'.encode().ljust(MAX_BODY_BYTES)
    server("POST", "/api/crawls", data=whole, headers=headers, code=201)
    server("POST", "/api/crawls", data=whole + b" ", headers=headers, code=413)
    server("POST", "/api/crawls", data=iter([whole, b" "]), headers=headers, code=413)
    server("POST", "/", data=iter([b"token=", b"a" * 20_000]), code=413)


def test_every_answer_has_a_strict_policy(api):
    for path, code in ("/", 200), ("/static/main.js", 200), ("/api/crawls", 200), ("/docs", 404):
        headers = api("GET", path, code=code).headers
        assert headers["Content-Security-Policy"].startswith("default-src 'none';")
        assert "unsafe" not in headers["Content-Security-Policy"]
        assert headers["X-Content-Type-Options"] == "nosniff"


def test_added_seeds_reach_no_private_address_and_get_no_login(start_server, coordinator):
    server, seed = start_server(public_only=True), "http://127.0.0.1/"
    coordinator.submit(seed, name="plain")
    coordinator.submit(seed, name="secret", user="me:secret")
    for name, cause in ("plain", "is private"), ("secret", "login"):
        body = {"urls": ["http://127.0.0.2/"]}
        assert cause in server("POST", f"/api/crawls/{name}/seeds", body, code=422).text
        assert coordinator.get(name).status().sites == 1


def test_public_only_refuses_private_seeds_and_proxies(start_server, coordinator, monkeypatch):
    server = start_server(public_only=True)
    names = {"127.0.0.1": ["127.0.0.1"], "out.test": [PUBLIC], "in.test": [PUBLIC, "10.0.0.1"]}

    def resolve(host, port, *_, **__):
        if host not in names:
            raise socket.gaierror
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (ip, port)) for ip in names[host]]

    def submit(code, **body):
        return server("POST", "/api/crawls", {"urls": ["out.test"]} | body, code=code).json()

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    spellings = "127.0.0.1", "127.1", "0x7f.1", "2130706433", "%31%32%37.0.0.1", "[::ffff:7f00:1]"
    for host in *spellings, "[::1]", "10.0.0.1", "localhost.", "a.localhost", "in.test":
        assert submit(422, urls=["out.test", f"http://{host}/"])["field"] == "urls"
        assert submit(422, proxy=f"socks5://a:b@{host}:1080")["field"] == "proxy"
    for proxy in "unknown.test:1", r"http://in.test\@out.test", r"http://out.test\@in.test":
        assert submit(422, proxy=proxy)["field"] == "proxy"
    one_is_private = {"proxy": ["out.test:3128", "in.test:3128"]}
    assert submit(422, **one_is_private)["field"] == "proxy"
    assert coordinator.crawls() == []
    path = f"/api/crawls/{submit(201)['name']}"
    assert server("PATCH", path, one_is_private, code=422).json()["field"] == "proxy"
    adjusted = server("PATCH", path, {"proxy": ["a:hush@out.test:1", "out.test:2"]})
    assert adjusted.json()["secrets"] == ["proxy"]
    assert "hush" not in adjusted.text

    for body in {"public_only": False}, {"proxy": "out.test:3128"}, {"urls": ["unknown.test"]}:
        assert coordinator.get(submit(201, **body)["name"])._crawl.options().public_only
