from contextlib import suppress

import pytest
from hypothesis import given

from dcrawl._inputs.cookie_file import read_cookie_file
from dcrawl._model.errors import InvalidInput
from dcrawl._web.cookies import Cookie
from tests.web.strategies import jumbles

FILE = """# Netscape HTTP Cookie File

.Site.test\tTRUE\t/\tFALSE\t0\tid\tcafé au lait
#HttpOnly_localhost:8000\tfalse\t/app\tTRUE\t1900000000.5\tempty\t
::1\tFALSE\t/\tFALSE\t\ta\t1
"""


@pytest.mark.parametrize(
    "data",
    [
        FILE.encode(),
        FILE.partition("\n\n")[2].encode("utf-8-sig"),
        FILE.replace("\n", "\r\n").encode("utf-16"),
        FILE.replace("\t\t", "\t0\t").replace("\t", "   ").encode(),
    ],
    ids=["as curl writes it", "no header", "from Windows", "from a terminal"],
)
def test_a_cookie_file(data):
    assert read_cookie_file(data, "jar") == [
        Cookie("id", "caf\xc3\xa9 au lait", "site.test", host_only=False),
        Cookie("empty", "", "localhost", "/app", secure=True, expires=1900000000.5, http_only=True),
        Cookie("a", "1", "[::1]"),
    ]


def test_a_value_that_is_not_utf_8_keeps_its_bytes():
    [cookie] = read_cookie_file(b"a.test\tFALSE\t/\tFALSE\t0\tid\tcaf\xe9\x80", "jar")
    assert cookie.value == "caf\xe9\x80"


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("id=secret", "7 fields"),
        ("secret/\tTRUE\t/\tFALSE\t0\ta\tb", "domain"),
        ("a.test\tsecret\t/\tFALSE\t0\ta\tb", "TRUE or FALSE"),
        ("a.test\tTRUE\tsecret\tFALSE\t0\ta\tb", "path"),
        ("a.test\tTRUE\t/\tFALSE\tsecret\ta\tb", "expiry"),
        ("a.test\tTRUE\t/\tFALSE\t0\ta\tsecret\x1b", "cannot be sent"),
    ],
)
def test_a_bad_line_is_named_but_not_quoted(line, problem):
    with pytest.raises(InvalidInput, match=f"^jar, line 2: .*{problem}") as caught:
        read_cookie_file(f"# note\n{line}".encode(), "jar")
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize("data", [b'[\n  {"name": "a"}]', b'[{"name": "a"}]', b'{"cookies": []}'])
def test_json_is_told_apart(data):
    with pytest.raises(InvalidInput, match=r"jar is JSON.*Netscape"):
        read_cookie_file(data, "jar")


@given(jumbles("a.test", "\tTRUE\t/\tFALSE\t0\t", "\t", "\n", "#HttpOnly_", "[", ":", "a"))
def test_any_text_is_read_or_refused(text):
    with suppress(InvalidInput):
        read_cookie_file(text.encode(errors="surrogatepass"), "jar")
