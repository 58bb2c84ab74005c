"""Which crawls take a redirect to a login page for a lost login."""

import pytest

import dcrawl
from tests.support.website import Answer, html


@pytest.mark.parametrize(
    ("login", "error"),
    [({}, None), ({"user": "a:b"}, None), ({"header": "Cookie: id=1"}, "login_required")],
)
def test_only_a_login_that_can_end_is_lost(serve, login, error):
    to_login = Answer(status=302, headers={"Location": "/login"})
    site = serve({"/": html("/shop"), "/shop": to_login, "/login": html()})
    errors = {page.url: page.error for page in dcrawl.crawl(site.url(), **login)}
    assert errors[site.url("/shop")] == error
