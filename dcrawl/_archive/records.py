"""Builds WARC 1.1 records, each as its own gzip member, and names the files that hold them."""

import gzip
import io
import itertools
import json
import re
import secrets
from collections.abc import Mapping
from datetime import UTC, datetime
from uuid import uuid4

from warcio import StatusAndHeaders, WARCWriter
from warcio.recordloader import ArcWarcRecord
from warcio.utils import Digester

from dcrawl._archive.heads import request_head, response_head
from dcrawl._transport import FetchResult, Wire
from dcrawl._version import __version__

# What the standard recommends as the size of a file.
FILE_BYTES = 10**9

CRAWL_ID_FIELD = "crawl-id"  # in a warcinfo record. Unlike a name, no other crawl has the same.

_VERSION = "WARC/1.1"
_FILE_NAME = re.compile(r"(.*-\d{14}-.*-[0-9a-f]{8})-\d{5,}\.warc\.gz")

# warcio's own gzip is fixed at level 9, which takes far longer to save very little.
_GZIP_LEVEL = 6


def new_record_id() -> str:
    return f"<urn:uuid:{uuid4()}>"


def records_of(response: FetchResult, wire: Wire, record_id: str) -> bytes:
    """The response's record, and then its request's."""
    request = response.request
    shared = {
        "WARC-Target-URI": request.url,
        "WARC-Date": f"{wire.started:%Y-%m-%dT%H:%M:%S.%fZ}",
        "WARC-IP-Address": wire.address,
    }
    response_fields = {"WARC-Record-ID": record_id, **shared, "WARC-Truncated": wire.truncated}
    request_fields = {"WARC-Record-ID": new_record_id(), **shared, "WARC-Concurrent-To": record_id}
    return _http_record("response", response_fields, response_head(response, wire), wire.body) + (
        _http_record("request", request_fields, request_head(request, wire), request.body or b"")
    )


def series_of(name: str) -> str | None:
    """Return what the names of a FileSeries have in common, or None for any other file."""
    match = _FILE_NAME.fullmatch(name)
    return match[1] if match else None


class FileSeries:
    """Gives unique names to the files that one worker writes for one crawl."""

    def __init__(
        self, crawl_name: str, worker_id: str, description: Mapping[str, object], crawl_id: str = ""
    ) -> None:
        crawl, worker = (re.sub(r"[^A-Za-z0-9_]+", "-", s)[:64] for s in (crawl_name, worker_id))
        self._stem = f"{crawl}-{datetime.now(UTC):%Y%m%d%H%M%S}-{worker}-{secrets.token_hex(4)}"
        self._serials = itertools.count()
        self._info = {
            "software": f"dcrawl/{__version__}",
            "format": "WARC File Format 1.1",
            "isPartOf": crawl_name,
            CRAWL_ID_FIELD: crawl_id,
            "worker": worker_id,
            "robots": "ignore" if description.get("ignore_robots") else "obey",
            "description": json.dumps(dict(description), default=str),
        }

    def next_file(self) -> tuple[str, bytes]:
        """A new name, and the warcinfo record to begin that file with."""
        name = f"{self._stem}-{next(self._serials):05}.warc.gz"
        builder = WARCWriter(None, warc_version=_VERSION)
        return name, _member(builder.create_warcinfo_record(name, self._info))


def _http_record(kind: str, fields: Mapping[str, str | None], head: bytes, body: bytes) -> bytes:
    """Build a record. The head goes in as raw bytes, since warcio would reformat a parsed one."""
    block = head + body
    digests = {"WARC-Payload-Digest": _digest(body), "WARC-Block-Digest": _digest(block)}
    named = {"WARC-Type": kind, **fields, **digests}
    headers = StatusAndHeaders("", [field for field in named.items() if field[1]], _VERSION)
    media_type = f"application/http; msgtype={kind}"
    return _member(
        ArcWarcRecord("warc", kind, headers, io.BytesIO(block), None, media_type, len(block))
    )


def _digest(data: bytes) -> str:
    digester = Digester("sha1")
    digester.update(data)
    return str(digester)


def _member(record: ArcWarcRecord) -> bytes:
    plain = io.BytesIO()
    WARCWriter(plain, gzip=False, warc_version=_VERSION).write_record(record)
    return gzip.compress(plain.getbuffer(), _GZIP_LEVEL, mtime=0)
