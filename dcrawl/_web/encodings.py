"""Which encoding a page is in (WHATWG HTML), and how to read and write it (WHATWG Encoding).

Encodings go by their WHATWG names in lower case, such as `windows-1252`.
"""

import codecs
import re
from collections.abc import Callable
from functools import cache, lru_cache

import webencodings

_BOMS = {"utf-8": b"\xef\xbb\xbf", "utf-16le": b"\xff\xfe", "utf-16be": b"\xfe\xff"}
_UNMARKED_UTF_16 = {b"<\0": "utf-16le", b"\0<": "utf-16be"}

# A declaration that could be read as ASCII is wrong if it names one of these.
_MISDECLARED = {"utf-16le": "utf-8", "utf-16be": "utf-8", "x-user-defined": "windows-1252"}

_PRESCAN_BYTES = 1024
_FLAGS = re.ASCII | re.IGNORECASE | re.DOTALL | re.VERBOSE
_ATTRIBUTE = re.compile(
    r"""[\s/]* ([^\s/>][^\s/>=]*) (?: \s*=\s* (?: "([^"]*)"? | '([^']*)'? | ([^\s>]*) ) )?""",
    _FLAGS,
)
# Comments and other tags are matched only to step over any `<meta` that they quote.
_MARKUP = re.compile(
    rf"""
      <!(?=--) .*? (?:-->|\Z)
    | <meta(?=[\s/]) (?P<attributes> (?:{_ATTRIBUTE.pattern})* ) [\s/]* (?P<closed> >)?
    | </?[a-z][^\s>]* (?:{_ATTRIBUTE.pattern})*
    | <[!/?] [^>]*
    """,
    _FLAGS,
)
# How most pages begin. To match that at one go is quicker than the prescan, and says the same.
_USUAL_OPENING = re.compile(
    rb"""\s* <!doctype\ html> \s* <html (?: \ [\w:-]+="[^"]*" )* > \s* <head> \s*
    <meta\ charset="utf-8" \ ?/?>""",
    _FLAGS,
)
_CHARSET_IN_CONTENT = re.compile(
    r"""charset \s*=\s* (?: "([^"]*)" | '([^']*)' | ([^\s;]*) )""", _FLAGS
)
_CHARSET_RULE = re.compile(r'@charset "([^"]*)";')
_XML_DECLARATION = re.compile(r"""<\?xml [^>]*? encoding \s*=\s* ["']([^"'>]*)["']""", _FLAGS)


def declared_encoding(body: bytes, header_label: str | None) -> str | None:
    """What the byte order mark says, else the header, else the first kilobyte of the page."""
    if declared := _marked(body) or encoding_named(header_label):
        return declared
    return "utf-8" if _USUAL_OPENING.match(body, 0, _PRESCAN_BYTES) else _prescan(_head(body))


def xml_encoding(body: bytes, header_label: str | None) -> str:
    """XML has no use for `meta`, and is never guessed at: what declares nothing is UTF-8."""
    return (
        _marked(body)
        or encoding_named(header_label)
        or _UNMARKED_UTF_16.get(body[:2])
        or _xml_declaration(_head(body).lstrip())
        or "utf-8"
    )


def text_encoding(body: bytes, header_label: str | None) -> str:
    """For plain text, which cannot declare its own encoding but by a byte order mark."""
    return _marked(body) or encoding_named(header_label) or guess_encoding(body)


def css_encoding(body: bytes, header_label: str | None, inherited: str | None) -> str:
    """A style sheet that declares nothing is in the encoding of the page or sheet that names it."""
    rule = _CHARSET_RULE.match(_head(body))
    declared = _marked(body) or encoding_named(header_label) or (rule and _named_in_page(rule[1]))
    return declared or _named_in_page(inherited) or "utf-8"


def json_encoding(body: bytes, header_label: str | None) -> str:
    """JSON is UTF-8 whatever the header says, unless it cannot be read as that."""
    return "utf-8" if is_utf8(body) and b"\0" not in body else text_encoding(body, header_label)


def guess_encoding(body: bytes) -> str:
    """For a page that declares nothing. Other text is seldom valid UTF-8 by chance."""
    return "utf-8" if is_utf8(body) else "windows-1252"


def is_utf8(body: bytes) -> bool:
    try:
        body.decode()
    except UnicodeDecodeError:
        return False
    return True


def meta_encoding(attribute: Callable[[str], str | None]) -> str | None:
    """What a `meta` element declares, if anything. `attribute` looks one up by name."""
    label = attribute("charset")
    if label is None and (attribute("http-equiv") or "").lower() == "content-type":
        match = _CHARSET_IN_CONTENT.search(attribute("content") or "")
        label = "".join(match.groups("")) if match else None
    return _named_in_page(label)


def to_utf8(body: bytes, encoding: str) -> bytes:
    """The page less its byte order mark. Faulty UTF-8 stays, for the reader to replace."""
    body = body.removeprefix(_BOMS.get(encoding, b""))
    if encoding == "utf-8":
        return body
    # Pages labelled GBK hold characters of its superset, and browsers read them.
    codec = _codec("gb18030" if encoding == "gbk" else encoding)
    return codec.decode(body, "replace")[0].encode()


def encode_for_query(text: str, encoding: str) -> bytes:
    """The bytes that stand for `text` in the query of a link, on a page in this encoding."""
    if encoding in ("utf-16le", "utf-16be", "replacement"):
        return text.encode()
    return _codec(encoding).encode(text, "dcrawl.query")[0]


def _escaped_references(error: UnicodeError) -> tuple[str, int]:
    """A character that the encoding lacks is sent as `&#9731;`, percent-encoded."""
    assert isinstance(error, UnicodeEncodeError)
    lacking = error.object[error.start : error.end]
    return "".join(f"%26%23{ord(character)}%3B" for character in lacking), error.end


codecs.register_error("dcrawl.query", _escaped_references)


def _marked(body: bytes) -> str | None:
    for encoding, bom in _BOMS.items():
        if body.startswith(bom):
            return encoding
    return None


def _head(body: bytes) -> str:
    return body[:_PRESCAN_BYTES].decode("latin-1")


def _prescan(head: str) -> str | None:
    for markup in _MARKUP.finditer(head):
        if markup["closed"]:
            attributes: dict[str, str] = {}
            for name, *value in _ATTRIBUTE.findall(markup["attributes"]):
                attributes.setdefault(name.lower(), "".join(value))
            if encoding := meta_encoding(attributes.get):
                return encoding
    return _xml_declaration(head)


def _xml_declaration(head: str) -> str | None:
    declaration = _XML_DECLARATION.match(head)
    return _named_in_page(declaration[1]) if declaration else None


@lru_cache(64)
def encoding_named(label: str | None) -> str | None:
    encoding = webencodings.lookup(label) if label else None
    return encoding.name if encoding else None


def _named_in_page(label: str | None) -> str | None:
    encoding = encoding_named(label)
    return _MISDECLARED.get(encoding, encoding) if encoding else None


@cache
def _codec(encoding: str) -> codecs.CodecInfo:
    codec: codecs.CodecInfo = webencodings.lookup(encoding).codec_info
    return _with_control_characters(codec) if encoding.startswith("windows-") else codec


def _with_control_characters(codec: codecs.CodecInfo) -> codecs.CodecInfo:
    """Fill a Windows code page's gaps below 0xA0 as browsers do, so queries keep such bytes."""
    undefined = "\ufffe"
    characters = "".join(
        codec.decode(bytes([byte]), "ignore")[0] or (chr(byte) if byte < 0xA0 else undefined)
        for byte in range(256)
    )
    table = codecs.charmap_build(characters)
    return codecs.CodecInfo(
        encode=lambda text, errors="strict": codecs.charmap_encode(text, errors, table),
        decode=lambda data, errors="strict": codecs.charmap_decode(data, errors, characters),
    )
