import pytest
import webencodings
from hypothesis import given
from hypothesis import strategies as st

from dcrawl._web.encodings import declared_encoding, encode_for_query, guess_encoding, to_utf8
from tests.web.strategies import jumbles

ENCODINGS = sorted(set(webencodings.LABELS.values()))
META = b"<meta charset=koi8-r>"


@pytest.mark.parametrize(
    ("body", "header_label", "encoding"),
    [
        (b"\xef\xbb\xbf" + META, "gbk", "utf-8"),
        (b"\xfe\xff", "gbk", "utf-16be"),
        (META, "Latin1", "windows-1252"),
        (META, "utf-16", "utf-16le"),
        (META, "rot13", "koi8-r"),
        (b"<p>", None, None),
    ],
)
def test_the_mark_beats_the_header_which_beats_the_page(body, header_label, encoding):
    assert declared_encoding(body, header_label) == encoding


@pytest.mark.parametrize(
    ("body", "encoding"),
    [
        (b"<META/CharSet = ' sjis '>", "shift_jis"),
        (b"<meta content='text/html;charset = \"gbk\"' http-equiv=Content-Type>", "gbk"),
        (b"<meta content='text/html; charset=gbk'>", None),
        (b"<meta charset=gbk charset=big5>", "gbk"),
        (b"<meta charset=junk>" + META, "koi8-r"),
        (b"<meta charset=utf-16>", "utf-8"),
        (b"<meta charset=x-user-defined>", "windows-1252"),
        (b"<metal charset=gbk>", None),
        (b"<meta charset=gbk", None),
        (b"<!-- > <meta charset=gbk> -->" + META, "koi8-r"),
        (b"<!-->" + META, "koi8-r"),
        (b"<p title='> <meta charset=gbk>'>" + META, "koi8-r"),
        (b'<?xml version="1.0" encoding="EUC-KR"?>', "euc-kr"),
        (b" " * 1024 + META, None),
    ],
)
def test_declarations_in_the_first_kilobyte(body, encoding):
    assert declared_encoding(body, None) == encoding


@given(jumbles("<meta ", "<p ", "<!--", "-->", ">", "charset=", "gbk", "'", '"', "/", max_size=30))
def test_no_markup_hides_a_declaration_before_it_or_yields_an_unknown_encoding(markup):
    tail = markup.encode(errors="replace")
    assert declared_encoding(META + tail, None) == "koi8-r"
    assert declared_encoding(tail, None) in [None, *ENCODINGS]


def test_an_undeclared_page_is_utf_8_if_it_can_be():
    assert guess_encoding("café".encode()) == "utf-8"
    assert guess_encoding(b"caf\xe9") == "windows-1252"


@pytest.mark.parametrize(
    ("body", "encoding", "text"),
    [
        (b"\xef\xbb\xbfa", "utf-8", "a"),
        ("\ufeffж".encode("utf-16-le"), "utf-16le", "ж"),
        (b"\x80\x81", "windows-1252", "€\x81"),
        (b"\xd2", "windows-1253", "\ufffd"),
        ("😀".encode("gb18030"), "gbk", "😀"),
        (b"\x87\x40\x81<", "shift_jis", "①\ufffd<"),
    ],
)
def test_decoding(body, encoding, text):
    assert to_utf8(body, encoding) == text.encode()


@given(st.binary(), st.text())
def test_every_encoding_takes_any_input(body, text):
    for encoding in ENCODINGS:
        assert isinstance(to_utf8(body, encoding), bytes)
        assert isinstance(encode_for_query(text, encoding), bytes)
