"""`dcrawl.testing.run`."""

import json
import socket

import pytest

import dcrawl

HOME = "https://shop.example/"


@pytest.fixture(autouse=True)
def _no_network(monkeypatch):
    for name in "connect", "connect_ex":
        monkeypatch.setattr(socket.socket, name, None)
    monkeypatch.setattr(socket, "getaddrinfo", None)


def items_of(records):
    return [item for record in records for item in record.items or ()]


@pytest.mark.parametrize("home", [HOME, "http://localhost:1/", "http://127.0.0.1:1/"])
def test_it_serves_each_kind_of_page(spider, home):
    pages = {
        home.rstrip("/"): "".join(f'<a href="/{name}">' for name in "abcde") + "<h1>Thé</h1>",
        home + "robots.txt": "User-agent: *\nDisallow: /e",
        home + "a": {"name": "Thé"},
        home + "b": dcrawl.Response(home + "b", status=301, headers={"Location": "/f"}),
        home + "c": b'<?xml version="1.0"?><Name>Cup</Name>',
    }

    @spider.on_response
    def page(response):
        is_json = response.headers["Content-Type"] == "application/json"
        name = (
            response.json()["name"] if is_json else response.xpath("//h1|/Name").css("::text").get()
        )
        yield {"name": name, **response.args}

    records = dcrawl.testing.run(spider, home, pages, args={"lang": "fr"})

    statuses = {record.url.removeprefix(home): record.status for record in records}
    assert statuses == {"": 200, "a": 200, "b": 301, "c": 200, "d": 404, "f": 404}
    assert sorted(item["name"] for item in items_of(records)) == ["Cup", "Thé", "Thé"]
    assert items_of(records)[0]["lang"] == "fr"


def test_a_function_answers_by_the_request(spider):
    def api(request):
        number = json.loads(request.body)["page"] if request.method == "POST" else 0
        body = json.dumps({"page": number, "cookie": request.headers.get("Cookie")})
        return dcrawl.Response(request.url, body, headers={"Set-Cookie": f"last={number}"})

    @spider.on_response
    def listing(response):
        yield (data := response.json())
        if data["page"] < 2:
            yield dcrawl.Follow("/", json={"page": data["page"] + 1})

    records = dcrawl.testing.run(spider, [HOME], {HOME: api})

    assert [item["cookie"] for item in items_of(records)] == [None, "last=0", "last=1"]


def test_no_retry_is_waited_for(spider):
    busy = dcrawl.Response(HOME, status=503, headers={"Retry-After": "300"})
    answers = iter([busy, "captcha", "tea"])

    @spider.on_response
    def home(response):
        if response.text == "captcha":
            raise dcrawl.Retry(after=3600)
        yield {"name": response.text}

    [record] = dcrawl.testing.run(spider, HOME, {HOME: lambda _: next(answers)}, max_time=30)

    assert (record.attempts, record.items) == (3, [{"name": "tea"}])


def test_a_handlers_exception_is_in_its_record_and_in_the_log(spider, caplog):
    @spider.on_response
    def home(response):
        yield {"rank": response.meta["rank"]}

    [record] = dcrawl.testing.run(spider, HOME, {HOME: "tea"})

    assert record.error_detail.startswith("home raised KeyError at test_testing.py, line ")
    assert 'yield {"rank": response.meta["rank"]}' in caplog.text


def test_the_login_is_answered_from_the_pages_too(spider):
    @spider.login
    def log_in(session, origin):
        session.post(f"{origin}/login", data={"user": "me"})

    @spider.on_response
    def home(response):
        yield response.json()

    def login_page(request):
        return dcrawl.Response(request.url, headers={"Set-Cookie": request.body.decode()})

    pages = {HOME + "login": login_page, HOME: lambda sent: {"cookie": sent.headers.get("Cookie")}}

    assert items_of(dcrawl.testing.run(spider, HOME, pages)) == [{"cookie": "user=me"}]


@pytest.mark.parametrize(
    ("pages", "error", "words"),
    [
        ([HOME], dcrawl.InvalidInput, "must map URLs"),
        ({"/a": ""}, dcrawl.InvalidInput, "no absolute URL"),
        ({HOME: 404}, dcrawl.InvalidInput, "must be a body or a Response, not int"),
        ({HOME: lambda request: request.headers["X-Key"]}, KeyError, "x-key"),
    ],
)
def test_mistakes_in_the_pages_are_raised(spider, pages, error, words):
    with pytest.raises(error, match=words):
        dcrawl.testing.run(spider, HOME, pages)
