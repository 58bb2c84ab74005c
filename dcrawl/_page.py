"""The record of one URL."""

from msgspec import Struct


# Redis stores these fields by position: a new one goes at the end, with a default.
class Page(Struct, gc=False):
    """What a crawl learnt of one fetched or failed URL. See docs/results.md for each field."""

    url: str
    status: int | None = None
    error: str | None = None
    depth: int = 0
    parent: str | None = None
    content_type: str | None = None
    encoding: str | None = None
    size: int | None = None
    title: str | None = None
    links: list[str] = []
    redirect_to: str | None = None
    content_hash: str | None = None
    duplicate_of: str | None = None
    etag: str | None = None
    last_modified: str | None = None
    fetched_at: str = ""
    elapsed: float = 0.0
    attempts: int = 0
    worker: str = ""
    cut: str | None = None
    nofollow: list[str] = []
