"""Which of a page's requests would change a site, or count as a visit."""

import json
from urllib.parse import urlencode

import pytest

from dcrawl._web.trackers import is_tracker_host, is_tracker_path
from dcrawl._web.writes import is_write

API = "https://site.test/graphql"
BOTH = "query Read { a } mutation Change { b }"


def multipart(name, value):
    return f'--x\r\nContent-Disposition: form-data; name="{name}"\r\n\r\n{value}\r\n--x--\r\n'


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ({"query": "{ mutation { id } }"}, False),
        ({"query": 'query mutation($a: In = {b: "} mutation {"}) { c }'}, False),
        ({"query": "# mutation {\nquery { a }"}, False),
        ({"query": "mutation rates in mice"}, False),
        ({"query": {"match": "mutation {"}}, False),
        ({"query": BOTH, "operationName": "Read"}, False),
        ({"operationName": "ListQuery", "extensions": {}}, False),
        ("[" * 100_000, False),
        ("q=mutation", False),
        ({"query": "mutation{a}"}, True),
        ({"query": "fragment F on T { a }\n# note\nmutation M($a: Int) @live { ...F }"}, True),
        ({"query": BOTH, "operationName": "Change"}, True),
        ([{"query": "{ a }"}, {"query": "mutation { b }"}], True),
        ({"operationName": "LikeMutation", "extensions": {}}, True),
        ("mutation { a }", True),
        (urlencode({"query": "mutation { a }"}), True),
        (multipart("operations", '{"query": "mutation { a }"}'), True),
        (multipart("_method", "PUT"), True),
        ("id=1&_method=delete", True),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_post_is_a_read_unless_its_body_says_otherwise(body, expected):
    text = body if isinstance(body, str) else json.dumps(body)
    assert is_write("POST", API, {}, text.encode()) == expected


def test_a_method_a_header_or_a_query_can_make_a_write():
    methods = "GET", "HEAD", "OPTIONS", "POST", "PUT", "patch", "DELETE"
    assert [m for m in methods if is_write(m, API, {}, None)] == ["PUT", "patch", "DELETE"]
    assert is_write("POST", API, {"x-http-method-override": "DELETE"}, None)
    assert not is_write("POST", API, {"x-http-method-override": "GET"}, None)
    assert is_write("GET", f"{API}?query=mutation%7Ba%7D", {}, None)


def test_a_tracker_is_known_by_its_domain():
    assert is_tracker_host("https://region1.google-analytics.com./g")
    assert not is_tracker_host("https://notdoubleclick.net/")
    assert not is_tracker_host("https://cdn.test/doubleclick.net")


@pytest.mark.parametrize(
    ("method", "path", "body", "expected"),
    [
        ("GET", "/stats/matomo.php?idsite=1", None, True),
        ("POST", "/cdn-cgi/rum?", b"{}", True),
        ("POST", "/collect", None, True),
        ("POST", "/api/event", b'{"n":"pageview"}', True),
        ("POST", "/api/event", b'{"id":7}', False),
        ("GET", "/collect", None, False),
        ("POST", "/collections?next=/collect", None, False),
    ],
)
def test_a_site_that_collects_visits_itself_is_known_by_the_path(method, path, body, expected):
    assert is_tracker_path(method, f"https://site.test{path}", body) == expected
