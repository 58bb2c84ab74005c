"""From what a handler yields to the items and requests that are stored."""

import asyncio
import dataclasses
import enum
import inspect
import itertools
import re
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pytest

from dcrawl import Follow, InvalidInput, Response, Spider
from dcrawl._model.follow import FollowRequest, split_key
from dcrawl._spider import run_handler, running

PAGE = Response("http://shop.test/a/b", "<h1>Tea</h1>")


def run(function, response=PAGE):
    spider = Spider("shop")
    spider.on_response(function)
    result = run_handler(spider, spider.handlers[0], response)
    return asyncio.run(result) if inspect.iscoroutine(result) else result


def given(output, response=PAGE):
    def handler(response):
        return output

    return run(handler, response)


def request(url="/api", **arguments):
    [follow] = given(Follow(url, **arguments)).follows
    return follow


def generator(response):
    yield from ({"n": 1}, None, Follow("c"))


def plain(response):
    return [{"n": 1}, Follow("c")]


async def coroutine(response):
    await asyncio.sleep(0)
    return generator(response)


async def async_generator(response):
    for value in await coroutine(response):
        yield value


def wrapper(response):
    return coroutine(response)


@pytest.mark.parametrize("handler", [generator, plain, coroutine, async_generator, wrapper])
def test_every_kind_of_function_is_a_handler(handler):
    result = run(handler)
    assert (result.items, result.follows) == ([{"n": 1}], [FollowRequest("http://shop.test/a/c")])


def test_a_handler_may_return_one_item_or_nothing():
    assert (given({"n": 1}).items, given(None).items) == ([{"n": 1}], [])
    with pytest.raises(InvalidInput, match="must give dicts, dataclasses or Follows, not str"):
        given("/next")


def test_what_is_yielded_is_copied_at_once():
    def handler(response):
        item, follow = {"seen": []}, Follow("/", meta={"seen": []})
        for n in range(2):
            item["seen"].append(n)
            follow.meta["seen"].append(n)
            yield from (item, follow)

    result = run(handler)
    assert result.items == [f.meta for f in result.follows] == [{"seen": [0]}, {"seen": [0, 1]}]


def test_dataclasses_and_common_values_become_plain():
    Price = dataclasses.make_dataclass("Price", ["amount"])
    Product = dataclasses.make_dataclass("Product", ["prices", "more"])
    shared = {"colour": enum.Enum("Colour", {"RED": "red"}).RED}
    times = date(2026, 1, 2), datetime(2026, 1, 2, 3, tzinfo=UTC), timedelta(seconds=90)
    result = given([Product((Price(Decimal("1.10")),), [shared, shared]), {"times": times}])
    assert result.item_types == ["Product", None]
    assert result.items == [
        {"prices": [{"amount": "1.10"}], "more": [{"colour": "red"}] * 2},
        {"times": ["2026-01-02", "2026-01-02T03:00:00+00:00", "PT90S"]},
    ]


def cycle():
    value = []
    value.append(value)
    return value


def doubled(times):
    return "x" * 1000 if times == 0 else [doubled(times - 1)] * 2


@pytest.mark.parametrize(
    ("make", "problem"),
    [
        (lambda: float("nan"), " is nan"),
        (lambda: Decimal("Infinity"), " is Infinity"),
        (lambda: b"x", " is of type bytes"),
        (lambda: {1}, " is of type set, which JSON cannot hold: make it a list"),
        (lambda: PAGE.css("h2"), " is a SelectorList: call .get()"),
        (lambda: {1: 2}, " has the key 1, which is not a string"),
        (lambda: "\ud83d", " has the lone surrogate '\\ud83d'"),
        (lambda: 2**63, " is an integer of more than 64 bits"),
        (cycle, "[0] contains itself"),
        (lambda: doubled(40), "[0]" * 29 + " is nested more than 32 deep"),
        (lambda: "é" * 2**23, " takes the item past 16,777,216 bytes"),
    ],
)
def test_a_value_that_cannot_be_stored_is_named_with_the_line_that_yielded_it(make, problem):
    def handler(response):
        yield {"name": "Tea", "offers": [{}, {"price": make()}]}

    with pytest.raises(InvalidInput) as caught:
        run(handler)
    assert str(caught.value).startswith(f"item['offers'][1]['price']{problem}")
    line = handler.__code__.co_firstlineno + 1
    assert caught.value.__notes__ == [f'Yielded in "{__file__}", line {line}']


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (None, "more than 100,000 items and Follows"),
        ({"text": "x" * 2**20}, f"more than {running.MAX_RESULT_BYTES:,} bytes"),
        (Follow("/", data=b"x" * 2**20), f"more than {running.MAX_RESULT_BYTES:,} bytes"),
        ({"tree": doubled(29)}, "takes the item past"),
    ],
    ids=["nothing", "items", "follows", "shared lists"],
)
def test_endless_output_ends(value, message):
    with pytest.raises(InvalidInput, match=message):
        given(itertools.repeat(value))


def test_a_follow_resolves_as_a_link_does():
    markup = '<meta charset="windows-1252"><BASE href="/shop/">'
    hrefs = " é?q=é#top ", "mailto:a@shop.test", "javascript:go()", "http://[", "//b.test"
    result = given(map(Follow, hrefs), Response("http://shop.test/", markup.encode()))
    urls = [follow.url for follow in result.follows]
    assert urls == ["http://shop.test/shop/%C3%A9?q=%E9", "http://b.test/"]


def test_a_follow_is_stored_with_the_name_of_its_handler():
    def listing(response):
        yield Follow("/", to=listing, meta={"on": date(2026, 1, 2)}, prefer=True)
        yield Follow("/", to="listing")

    first, second = run(listing).follows
    assert (first.handler, first.meta, first.prefer) == ("listing", {"on": "2026-01-02"}, True)
    assert second.handler == "listing"
    with pytest.raises(InvalidInput, match=r"'plain' is not a handler .* @spider.on_follow"):
        request(to=plain)


def test_a_body_implies_post_and_is_sent_in_the_order_given():
    form = request(data={"z": [1, "é"], "skipped": None, "a": "b c"})
    assert (form.method, form.body) == ("POST", b"z=1&z=%C3%A9&a=b+c")
    assert form.headers == {"Content-Type": "application/x-www-form-urlencoded"}
    json = request(json={"z": 1, "a": None}, method="put", headers={"content-type": "a/b+json"})
    assert (json.method, json.body) == ("PUT", b'{"z":1,"a":null}')
    assert json.headers == {"Content-Type": "a/b+json"}
    assert (request(json={}).method, request(data="é").body) == ("POST", "é".encode())


def test_requests_are_the_same_if_method_url_and_body_are():
    assert request(json={"a": {"x": 1, "y": 2}}).key == request(json={"a": {"y": 2, "x": 1}}).key
    assert request(data={"a": 1, "b": 2}).key == request(data={"b": 2, "a": 1}, prefer=True).key
    different = [
        *(request(data={"a": values}) for values in ([1, 2], [2, 1])),
        *(request(json=values) for values in ([1, 2], [2, 1])),
        *(request(method=method) for method in ("GET", "POST", "DELETE")),
    ]
    assert len({follow.key for follow in different}) == len(different)
    assert [split_key(f.key) for f in different] == [(f.url, f.request_hash) for f in different]
    assert request().key == "http://shop.test/api"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"url": None}, "URL is None: did a selector match nothing?"),
        ({"url": 7}, "URL must be a string, not int"),
        ({"url": PAGE.css("a")}, "URL is a SelectorList"),
        ({"to": 7}, "to= takes a handler"),
        ({"meta": []}, "meta must be a dict"),
        ({"meta": {"page": PAGE}}, "meta['page'] is of type Response"),
        ({"meta": {"a": "x" * 2**16}}, "meta['a'] takes the meta past 65,536 bytes"),
        ({"headers": {"X-A": "secret\r\nX-B: c"}}, "the header X-A has a line break"),
        ({"headers": {"X A": "b"}}, "'X A' is not the name of a header"),
        ({"headers": {"X-A": 1}}, "the header X-A must be a string"),
        ({"headers": {"Content-Length": "1"}}, "cannot be set"),
        ({"method": "GET /"}, "method must be one of"),
        ({"method": "GET", "data": "a"}, "a GET has no body"),
        ({"data": "a", "json": {}}, "data or json, not both"),
        ({"data": {"a": {"b": 1}}}, "data['a'] is nested"),
        ({"data": ["a"]}, "data must be a dict, a list of pairs"),
        ({"data": b"x" * (2**20 + 1)}, "data is larger than 1,048,576 bytes"),
        ({"json": {"a": {1}}}, "json['a'] is of type set"),
    ],
)
def test_a_follow_that_cannot_be_stored_is_refused_when_it_is_made(arguments, message):
    with pytest.raises(InvalidInput, match=re.escape(message)) as caught:
        Follow(**{"url": "/", **arguments})
    assert "secret" not in str(caught.value)
