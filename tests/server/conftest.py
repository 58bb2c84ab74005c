import threading

import pytest
import requests

from dcrawl import Coordinator, Spider, Worker
from dcrawl._server.listening import listen, make_server
from dcrawl._server.settings import Settings
from tests.support.browser import chromium
from tests.support.waiting import eventually
from tests.support.website import Answer, Raw, html, moved

MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script>"


class Server:
    """The real server on a thread, and a client for it."""

    def __init__(self, settings):
        listener = listen(settings, 0)
        self.port = listener.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self._server = make_server(settings)
        self._thread = threading.Thread(target=self._server.run, args=([listener],))
        self._thread.start()
        eventually(lambda: self._server.started)

    def __call__(self, method, path, json=None, *, code=200, **settings):
        response = requests.request(
            method, self.url + path, json=json, allow_redirects=False, timeout=60, **settings
        )
        assert response.status_code == code, response.text
        return response

    def get(self, path, *, code=200, **query):
        return self("GET", path, code=code, params=query).json()

    def close(self):
        self._server.should_exit = True
        self._thread.join()


@pytest.fixture
def start_server(real_redis):
    servers = []

    def start(redis_url=real_redis.url, **settings):
        servers.append(Server(Settings(redis_url, **settings)))
        return servers[-1]

    yield start
    for server in servers:
        server.close()


@pytest.fixture
def api(start_server):
    return start_server()


@pytest.fixture
def coordinator(real_redis):
    return Coordinator(real_redis.url)


@pytest.fixture
def work(real_redis):
    """Call it to finish all running crawls."""
    return lambda: Worker(real_redis.url).run(burst=True)


@pytest.fixture
def shop(serve):
    """36 URLs: 33 that are fine, a redirect, a 404 and one that does not speak HTTP."""
    items = [f"/item/{number}" for number in range(30)]
    routes = {item: html(title=f"Item {number}") for number, item in enumerate(items)}
    return serve(
        routes
        | {
            "/": html("/odd", "/old", "/gone", "/torn", "/cart", *items, title="Shop"),
            "/odd": html(title=MARKUP),
            "/old": moved("/"),
            "/gone": Answer(status=404),
            "/torn": Raw([b"not HTTP\r\n\r\n"]),
            "/cart": html(title="Your Basket"),
        }
    )


@pytest.fixture
def crawled(coordinator, shop, work):
    crawl = coordinator.submit(shop.url(), name="shop", retries=0)
    work()
    return crawl


@pytest.fixture
def spun(coordinator, serve, real_redis):
    """A spider's crawl, with 13 items from two pages, and a page on which it raises."""
    spider = Spider("shop")

    @spider.on_response
    def parse(response):
        for number in range({"": 12, "caf%C3%A9": 1}[response.url.rpartition("/")[2]]):
            yield {"id": 2**60 + number, "name": MARKUP}

    cafe = Answer(f"<title>Cafe</title><main><p>Some words</p>{MARKUP}</main>")
    site = serve({"/": html("/caf%C3%A9", "/bad"), "*": cafe})
    crawl = coordinator.submit(site.url(), name="spun", spider=spider, content=["markdown", "html"])
    Worker(real_redis.url, spider=spider).run(burst=True)
    return crawl


@pytest.fixture(scope="package")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """Its test fails on a script error, a breach of the policy, or a request to elsewhere."""
    faults = []
    with browser.new_context() as context:
        page = context.new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Failed to load" in line.text or faults.append(line.text))
        page.on("request", lambda sent: "//127.0.0.1:" in sent.url or faults.append(sent.url))
        page.on("dialog", lambda box: box.accept() if box.type == "confirm" else faults.append(box))
        yield page
    assert faults == []
