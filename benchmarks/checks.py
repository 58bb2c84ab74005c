"""A figure counts only if the crawler did all of the work."""

from collections.abc import Collection, Sequence, Set
from pathlib import Path

from benchmarks.bench import Failure
from benchmarks.nginx import Request


def same_pages(who: str, requests: Sequence[Request], expected: Set[str] | None) -> frozenset[str]:
    """Returns the paths that were requested."""
    found = frozenset(request.path for request in requests)
    if expected is not None and found != expected:
        missed, extra = _some(expected - found), _some(found - expected)
        raise Failure(f"{who} found other pages: {missed} missed, {extra} extra")
    return found


def once_each(requests: Sequence[Request], pages: int) -> None:
    if len(requests) != pages:
        raise Failure(f"dcrawl made {len(requests):,} requests for {pages:,} pages")


def all_recorded(who: str, records: Path, pages: int) -> None:
    with records.open("rb") as lines:
        count = sum(1 for _ in lines)
    if count != pages:
        raise Failure(f"{who} wrote {count:,} records for {pages:,} pages")


def _some(paths: Collection[str]) -> str:
    return f"{len(paths):,} (such as {min(paths)})" if paths else "none"
