"""A shop with a form login, sessions that expire and a listing paged by POST, and its spider."""

import json
import secrets
import threading
from urllib.parse import parse_qs

from tests.support.website import Answer, html, moved, plain

SPIDER = r"""
import dcrawl

spider = dcrawl.Spider("shop", version="3")

@spider.login
def login(session, origin):
    token = session.get(f"{origin}/login").text
    session.post(f"{origin}/login", data={"user": "me", "csrf": token})

@spider.on_response(r"^/api/list")
def listing(response):
    for row in response.json()["products"]:
        yield dcrawl.Follow(row["url"], to=product, prefer=True, meta={"rank": row["rank"]})
    if cursor := response.json()["next"]:
        yield dcrawl.Follow("/api/list", json={"after": cursor})

@spider.on_response(r"^/p/\d+", statuses=[200, 302])
def product(response):
    if response.status == 302:
        raise dcrawl.LoginExpired
    if "captcha" in response.text:
        raise dcrawl.Retry(after=30)
    yield {"name": response.css("h1::text").get(), "rank": response.meta.get("rank")}

@spider.allow
def allow(url):
    return "/blog/" not in url

@spider.on_request
def sign(request):
    request.headers["X-Key"] = key_for(request.url)

def key_for(url):
    return str(len(url))
"""


class Shop:
    def __init__(self, serve, products, per_page, session_requests):
        self.products, self.per_page, self.session_requests = products, per_page, session_requests
        self.tokens = {}  # of the login forms, by visitor
        self.requests_left = {}  # by session
        self.stalls_at = None  # a function of the Hit; requests wait from the first that it picks
        self.is_stalled = threading.Event()
        self._goes_on = threading.Event()
        self._lock = threading.Lock()
        self.site = serve({"/robots.txt": plain("User-agent: *\nDisallow: /login"), "*": self._any})

    @property
    def items(self):
        return [{"name": f"Product {n}", "rank": n} for n in range(self.products)]

    def stall(self, picks):
        self.is_stalled.clear()
        self._goes_on.clear()
        self.stalls_at = picks

    def go_on(self):
        self.stalls_at = None
        self._goes_on.set()

    def _any(self, hit):
        if (picks := self.stalls_at) and (self.is_stalled.is_set() or picks(hit)):
            self.is_stalled.set()
            self._goes_on.wait(60)
        if hit.headers["X-Key"] != str(len(self.site.url(hit.target))):
            return Answer(status=400)
        cookie = hit.headers.get("Cookie")
        with self._lock:
            if hit.target == "/login":
                return self._form() if hit.method == "GET" else self._log_in(cookie, hit.body)
            if self.requests_left.get(cookie, 0) == 0:
                return Answer(status=302, headers={"Location": "/login", "Set-Cookie": "sid="})
            self.requests_left[cookie] -= 1
        if hit.target == "/api/list":
            return self._listing(json.loads(hit.body)["after"] if hit.method == "POST" else 0)
        if hit.target.startswith("/p/"):
            return self._product(int(hit.target.removeprefix("/p/")))
        return html("/api/list", "/logout", "/blog/1") if hit.target == "/" else html()

    def _form(self):
        visitor, token = f"sid={secrets.token_hex()}", secrets.token_hex()
        self.tokens[visitor] = token
        form = f'<form method="post"><input type="hidden" name="csrf" value="{token}"></form>'
        return Answer(form, headers={"Content-Type": "text/html", "Set-Cookie": visitor})

    def _log_in(self, visitor, body):
        if self.tokens.pop(visitor, "no token") not in parse_qs(body.decode())["csrf"][0]:
            return Answer(status=403)
        self.requests_left[session := f"sid={secrets.token_hex()}"] = self.session_requests
        answer = moved("/", 303)
        answer.headers["Set-Cookie"] = f"{session}; HttpOnly"
        return answer

    def _listing(self, start):
        end = min(start + self.per_page, self.products)
        rows = [{"url": f"/p/{n}", "rank": n} for n in range(start, end)]
        body = json.dumps({"products": rows, "next": end if end < self.products else None})
        return Answer(body, headers={"Content-Type": "application/json"})

    def _product(self, n):
        return Answer(f"<h1>Product {n}</h1>{html(f'/p/{n // 2}', f'/category/{n % 5}').body}")
