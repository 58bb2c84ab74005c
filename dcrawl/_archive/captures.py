"""Reads WARC files back: which crawl wrote one, and what an index says of each response."""

import base64
import contextlib
import io
import json
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple
from urllib.parse import quote, unquote_plus, urlencode

from warcio import ArchiveIterator
from warcio.recordloader import ArcWarcRecord

from dcrawl._archive.records import CRAWL_ID_FIELD
from dcrawl._web.mime import media_type
from dcrawl._web.urls import hostname_of, origin_of

_WWW = re.compile(r"\Awww\d*\.")
_READ_BYTES = 16 * 1024  # which unpack to at most 16 MB
_KEPT_BYTES = 2**20  # of a record: its headers, and the body of a request
_LONGEST_BODY_IN_KEY = 4096
_PLAIN_IN_QUERY = "!$%&()*+,/:;=?@[]"


class Capture(NamedTuple):
    """One response in a WARC file."""

    record_id: str
    url: str
    key: str  # by which replay tools look it up
    date: str  # in ISO 8601
    is_failure: bool  # an error, or cut short
    fields: dict[str, object]  # the rest of its line in a CDXJ index


def crawl_id_in(file: BinaryIO, size: int) -> str | None:
    """Return the id in the file's first record. Files of dcrawl 0.1.0 have none."""
    _, _, warcinfo = next(_members(file, size), (0, 0, b""))
    found = re.search(rf"^{CRAWL_ID_FIELD}: (\S+)", warcinfo.decode(errors="replace"), re.M)
    return found[1] if found else None


def captures_in(file: BinaryIO, name: str, size: int) -> Iterator[Capture]:
    """Yield the responses in the first `size` bytes, to which a worker may be adding more."""
    response = None
    for offset, length, start in _members(file, size):
        record = next(ArchiveIterator(io.BytesIO(start)))
        if record.rec_type == "response":
            response = record, {"offset": offset, "length": length, "filename": name}
        elif record.rec_type == "request" and response:  # it follows its response
            yield _capture(*response, record)
            response = None


def _members(file: BinaryIO, size: int) -> Iterator[tuple[int, int, bytes]]:
    """Yield the offset, length and first bytes of each gzip member, or raise at a damaged one.

    warcio would read on past the damage.
    """
    offset, unread, data = 0, size, b""
    while offset < size:
        member, start = zlib.decompressobj(wbits=31), b""
        with contextlib.suppress(zlib.error):
            while not member.eof:
                if not data:
                    data = file.read(min(_READ_BYTES, unread))
                    unread -= len(data)
                if not data:
                    break
                start += member.decompress(data)[: _KEPT_BYTES - len(start)]
                data = member.unused_data
        if not member.eof:
            raise ValueError(f"it is damaged after byte {offset:,}")
        end = size - unread - len(data)
        yield offset, end - offset, start
        offset = end


def _capture(response: ArcWarcRecord, place: dict[str, object], request: ArcWarcRecord) -> Capture:
    field, head = response.rec_headers.get_header, response.http_headers
    url, status = field("WARC-Target-URI"), head.get_statuscode()
    mime = media_type(head.get_header("Content-Type")) or "unk"
    fields = {"url": url, "mime": mime, "status": status, "digest": field("WARC-Payload-Digest")}
    asked = url
    if (method := request.http_headers.protocol) != "GET":
        kind = media_type(request.http_headers.get_header("Content-Type"))
        query = _body_as_query(kind, request.raw_stream.read())
        fields |= {"method": method, "requestBody": query}
        asked += f"{'&' if '?' in url else '?'}__wb_method={method}{query and '&'}{query}"
    is_failure = status >= "400" or field("WARC-Truncated") is not None
    record_id, date = field("WARC-Record-ID"), field("WARC-Date")
    return Capture(record_id, url, surt_of(asked), date, is_failure, fields | place)


def surt_of(url: str) -> str:
    """Return a URL's sort key as ReplayWeb.page computes it, such as `com,example)/a?b=1&c=2`."""
    origin, host = origin_of(url), hostname_of(url)
    path, _, query = url.removeprefix(origin).lower().partition("?")
    port = origin.partition("://")[2].removeprefix(host)
    names = ",".join(reversed(_WWW.sub("", host).split(".")))
    return f"{names}{port}){path}{query and '?'}{'&'.join(sorted(query.split('&')))}"


def _body_as_query(kind: str | None, body: bytes) -> str:
    """Return the parameters by which replay tools tell apart the POSTs to one URL."""
    query = f"__wb_post_data={base64.b64encode(body).decode()}" if body else ""
    with contextlib.suppress(ValueError, RecursionError):
        if kind == "application/x-www-form-urlencoded":
            query = unquote_plus(body.decode())
        elif kind in ("application/json", "text/plain"):
            query = urlencode(list(_leaves("", json.loads(body), Counter())))
    return quote(query[:_LONGEST_BODY_IN_KEY], safe=_PLAIN_IN_QUERY)


def _leaves(name: str, value: object, seen: Counter[str]) -> Iterator[tuple[str, str]]:
    """Yield the plain values in JSON, each under its own key, which is numbered if it repeats."""
    if isinstance(value, dict | list):
        for key, child in value.items() if isinstance(value, dict) else ((name, v) for v in value):
            yield from _leaves(key, child, seen)
    else:
        seen[name] += 1
        text = value if isinstance(value, str) else json.dumps(value)
        yield f"{name}.{seen[name]}_" if seen[name] > 1 else name, text
