import pytest
from hypothesis import given

from dcrawl._web.mime import charset, is_page, may_be_page, media_type
from tests.web.strategies import jumbles


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        (None, (None, None)),
        ("html; charset=utf-8", (None, None)),
        ("text/ html", (None, None)),
        ("text/h\xe9ml", (None, None)),
        (" Text/HTML ;CharSet=GBK ", ("text/html", "GBK")),
        ('text/html; charset="g\\bk"junk', ("text/html", "gbk")),
        ('text/html; note="a,b;charset=big5"; charset=gbk', ("text/html", "gbk")),
        ("text/html; flag; charset=; charset=gbk; charset=big5", ("text/html", "gbk")),
        ("text/html; charset =gbk", ("text/html", None)),
        ("text/html; charset=gbk, text/html", ("text/html", "gbk")),
        ("text/plain; charset=gbk, text/html, */*, junk", ("text/html", None)),
    ],
)
def test_parsing_a_header(header, expected):
    assert (media_type(header), charset(header)) == expected


@given(jumbles("text/html", "A/B", ";", ",", "charset", "=", '"', "\\", " "))
def test_a_media_type_parses_as_itself(header):
    assert media_type(media_type(header)) == media_type(header)


@pytest.mark.parametrize("header", ["text/html", "application/xhtml+xml; charset=utf-8"])
def test_a_declared_page_is_one_whatever_it_holds(header):
    assert may_be_page(header)
    assert is_page(header, b"%PDF-")


@pytest.mark.parametrize("header", ["text/plain", "image/svg+xml", "application/octet-stream"])
def test_another_declared_type_is_never_a_page(header):
    assert not may_be_page(header)
    assert not is_page(header, b"<html>")


@pytest.mark.parametrize("header", [None, "", "junk", "*/*", "application/unknown"])
def test_an_unknown_type_is_sniffed(header):
    assert may_be_page(header)
    for body in (b"\n <!DOCTYPE html>", b"<A href=/>", b"<!-- note -->"):
        assert is_page(header, body)
    for body in (b"", b"see <html>", b"<?xml?>", b"<audio>", b" " * 2000 + b"<html>"):
        assert not is_page(header, body)
