"""Declaring a spider, and the choice of handler."""

import functools
import re

import pytest

from dcrawl import InvalidInput, Retry, Spider
from dcrawl._spider import OutgoingRequest


def chosen(spider, path, status=200, name=None):
    handler = spider.handler_for(f"http://shop.test{path}", status, name)
    return handler and handler.name


@pytest.fixture
def spider():
    return Spider("shop", version=3)


def test_the_first_handler_that_matches_path_and_status_is_chosen(spider):
    @spider.on_response(r"^/p/\d+$", statuses=[200, 302])
    @spider.on_response(re.compile("^/ITEM", re.IGNORECASE))
    def product(response): ...

    @spider.on_response("/menü|shop")
    def menu(response): ...

    @spider.on_response(statuses=404)
    def missing(response): ...

    assert chosen(spider, "/p/1?x=1") == chosen(spider, "/p/1", 302) == "product"
    assert chosen(spider, "/item") == "product"
    assert chosen(spider, "/men%C3%BC", 204) == "menu"
    assert chosen(spider, "/p/1", 404) == "missing"
    assert chosen(spider, "/?shop") is chosen(spider, "/item", 302) is None


def test_a_follow_gets_the_handler_that_it_names_and_no_other(spider):
    @spider.on_follow
    def review(response): ...

    @spider.on_follow(statuses=[404])
    def gone(response): ...

    @spider.on_response
    def anything(response): ...

    assert (chosen(spider, "/"), chosen(spider, "/", 404)) == ("anything", None)
    assert chosen(spider, "/", name="review") == "review"
    assert (chosen(spider, "/", 404, "gone"), chosen(spider, "/", 200, "gone")) == ("gone", None)
    with pytest.raises(InvalidInput, match="'renamed' is not a handler of the spider shop@3"):
        chosen(spider, "/", name="renamed")


def test_decorated_functions_stay_callable(spider):
    def function(first, second=None): ...

    decorators = spider.on_response(), spider.on_follow, spider.login, spider.allow
    assert {decorate(function) for decorate in (*decorators, spider.on_request)} == {function}


def test_two_handlers_cannot_share_a_name(spider):
    def make():
        def parse(response): ...

        return parse

    spider.on_response("/a")(make())
    with pytest.raises(InvalidInput, match="already has a handler named 'parse'"):
        spider.on_response("/b")(make())


async def is_allowed(url): ...


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda s: Spider("a@b"), "a spider's name must be"),
        (lambda s: Spider("a", version=1.5), "a spider's version must be"),
        (lambda s: s.on_response(lambda response: None), "define it with def"),
        (lambda s: s.on_response(functools.partial(is_allowed)), "define it with def"),
        (lambda s: s.on_response(lambda self, response: None), r"must take \(response\)"),
        (lambda s: s.on_response("("), "'\\(' is not a regular expression"),
        (lambda s: s.on_response(["/a"]), "must be a regular expression"),
        (lambda s: s.on_response("^https://shop.test/p"), "searched in a URL's path"),
        (lambda s: s.on_response(statuses="2xx"), "must be HTTP statuses"),
        (lambda s: s.on_response(statuses=[]), "must be HTTP statuses"),
        (lambda s: s.allow(is_allowed), "cannot be async"),
        (lambda s: s.allow(s.allow(lambda url: True)), "only one allow function"),
        (lambda s: s.login(lambda session: None), r"must take \(session, origin\)"),
        (lambda s: Retry(after="soon"), "after must be a number"),
    ],
)
def test_a_mistake_is_named_where_it_is_made(spider, mistake, message):
    with pytest.raises(InvalidInput, match=message):
        mistake(spider)


def test_only_the_headers_and_proxy_of_a_request_can_be_set():
    request = OutgoingRequest("http://shop.test/", headers={"User-Agent": "a"})
    request.headers["user-agent"], request.proxy = "b", "proxy.test:3128"
    assert (list(request.headers.values()), request.proxy) == (["b"], "http://proxy.test:3128")
    with pytest.raises(AttributeError, match="not url"):
        request.url = "http://other.test/"
    with pytest.raises(InvalidInput, match="proxy must be a URL"):
        request.proxy = "ftp://proxy.test"
