"""Hand-made responses, and a strict reader of WARC files."""

import gzip
import io
from dataclasses import dataclass
from datetime import UTC, datetime

import fsspec
from warcio import ArchiveIterator

from dcrawl._transport import FetchResult, Wire
from dcrawl._transport.heads import combine, parse_fields
from tests.transport.support import make_request

HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n"


def response(body=b"hello", head=HEAD, **changes):
    wire = {
        "started": datetime(2020, 1, 2, 3, 4, 5, tzinfo=UTC),
        "address": "127.0.0.1",
        "request": b"GET / HTTP/1.1\r\nHost: site.test\r\n\r\n",
        "is_decoded": False,
        "truncated": None,
    }
    return FetchResult(
        make_request("http://site.test/", "curl"),
        elapsed=0,
        status=200,
        headers=combine(parse_fields(head)),
        wire=Wire(head=head, body=body, **wire | changes),
    )


@dataclass
class Record:
    fields: dict
    block: bytes
    content: bytes  # as a replay tool decodes it


def names_in(location):
    store, folder = fsspec.url_to_fs(str(location))
    store.invalidate_cache()
    return sorted(path.rpartition("/")[2] for path in store.find(folder))


def records_in(location, kind="response"):
    """Of every WARC file there, each of which must be whole and have true digests."""
    store, folder = fsspec.url_to_fs(str(location))
    return [
        record
        for name in names_in(location)
        if name.endswith(".warc.gz")
        for record in _read(name, store.cat_file(f"{folder}/{name}"))
        if record.fields["WARC-Type"] == kind
    ]


def ids_in(location):
    return [record.fields["WARC-Record-ID"] for record in records_in(location)]


def _read(name, data):
    gzip.decompress(data)  # which, unlike warcio, refuses a torn end
    unparsed = ArchiveIterator(io.BytesIO(data), no_record_parse=True)
    blocks = [record.raw_stream.read() for record in unparsed]
    records = []
    parsed = ArchiveIterator(io.BytesIO(data), check_digests="raise")
    for record, block in zip(parsed, blocks, strict=True):
        content = record.content_stream().read()
        assert record.rec_headers.protocol == "WARC/1.1"
        assert record.digest_checker.passed
        records.append(Record(dict(record.rec_headers.headers), block, content))
    warcinfos = [r for r in records if r.fields["WARC-Type"] == "warcinfo"]
    assert warcinfos == records[:1]
    assert warcinfos[0].fields["WARC-Filename"] == name
    return records
