"""A request that a spider has asked for, in the form in which it is stored."""

import contextlib
import json
from typing import Any

from msgspec import Struct
from xxhash import xxh3_128_hexdigest

JSON_TYPE = "application/json"
FORM_TYPE = "application/x-www-form-urlencoded"
METHOD_KEEPING_REDIRECTS = 307, 308


class FollowRequest(Struct, omit_defaults=True, gc=False):
    url: str  # absolute and normalised
    method: str = "GET"
    body: bytes | None = None
    headers: dict[str, str] = {}  # with the body's Content-Type
    handler: str | None = None  # its name in the spider
    meta: dict[str, Any] | None = None
    prefer: bool = False
    # For the GET to which a POST has redirected at its own URL, what stands for that POST.
    # The page shows something else then, so it is another request than the GET before.
    after_post: str | None = None
    # Set if it was read from a table, which has no headers or bodies: its `request_hash`, or "".
    known_hash: str | None = None

    @property
    def request_hash(self) -> str | None:
        """What tells this request from others to the same URL. None for a usual GET."""
        if self.known_hash:
            return self.known_hash
        if self.method == "GET":
            return self.after_post and xxh3_128_hexdigest(f"GET after {self.after_post}".encode())
        return xxh3_128_hexdigest(f"{self.method} {self.url} ".encode() + self._sorted_body())

    @property
    def key(self) -> str:
        return request_key(self.url, self.request_hash)

    def _sorted_body(self) -> bytes:
        """Return the body with its fields in order of name. It is sent in the spider's order."""
        body = self.body or b""
        content_type = self.headers.get("Content-Type", "").lower()
        if content_type.startswith(FORM_TYPE):
            return b"&".join(sorted(body.split(b"&"), key=lambda field: field.partition(b"=")[0]))
        if "json" in content_type:
            with contextlib.suppress(ValueError, RecursionError):
                return json.dumps(json.loads(body), sort_keys=True).encode()
        return body


def request_key(url: str, request_hash: str | None) -> str:
    """Return what identifies a request in a crawl. A hash never begins as a route does."""
    return f"{url}#{request_hash}" if request_hash else url


def split_key(key: str) -> tuple[str, str | None]:
    """Return the URL and the request hash of a key."""
    url, _, request_hash = key.partition("#")
    return (key, None) if request_hash.startswith(("/", "!")) else (url, request_hash or None)
