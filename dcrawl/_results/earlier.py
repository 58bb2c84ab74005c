"""What an export may replace: only an untouched export of its crawl, and none with more content."""

import hashlib
from collections.abc import Iterator

from msgspec.structs import replace

from dcrawl._model.errors import DcrawlError, InvalidInput
from dcrawl._model.outcomes import may_be_superseded
from dcrawl._model.page import CONTENT_FIELDS, Page, key_of
from dcrawl._results.files import holds_something
from dcrawl._results.formats import sitemap
from dcrawl._results.jsonl import read_lines, to_lines
from dcrawl._results.metadata import Metadata
from dcrawl._results.target import Format, Target

_REMEDY = "add --overwrite to replace it"


def digest_of(target: Target) -> str:
    """Return a digest of the target's file, and of its parts if it is a large sitemap."""
    parts = sitemap.parts_of(target.path) if target.format is Format.SITEMAP else ()
    digest = hashlib.sha256()
    for path in target.path, *parts:
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()


def digest_to_overwrite(target: Target) -> str | None:
    """Return the digest of the file that converting the working file would replace, if any."""
    return digest_of(target) if target.is_converted and holds_something(target.path) else None


def refuse_if_edited(target: Target) -> None:
    """Raise InvalidInput if converting the working file would replace what is not its own."""
    working = Metadata.read(target.working_file)
    # A folder has no digest: it guards each of its files.
    if not (working and (digest := digest_to_overwrite(target))) or digest == working.overwrites:
        return
    earlier = Metadata.read(target.path)
    if not (earlier and earlier.shares_a_crawl_with(working)):
        problem = f"is not the result of {target.working_file}"
    elif not target.is_read_back and earlier.digest not in (None, digest):
        problem = "has changed since dcrawl wrote it"
    else:
        return
    raise InvalidInput(f"{target} {problem}, and would be replaced: rename it first")


def has_lasting_content(page: Page) -> bool:
    """Whether it has content that no retry can take away."""
    has_content = any(getattr(page, field) is not None for field in CONTENT_FIELDS)
    return has_content and not may_be_superseded(page)


def _hashes(pages: list[Page]) -> Iterator[int]:
    """Hash each record but for its `depth` and `parent`, which an added seed may change."""
    pathless = [replace(page, depth=0, parent=None) for page in pages]
    return map(hash, to_lines(pathless).splitlines())


class EarlierResult:
    """Whatever is at a target. Each check raises InvalidInput if that must be kept.

    `overwrite` allows all but one thing: to replace a result of the same crawl with one that lacks
    some of its content, or has only its items, since it may be the only copy.
    """

    def __init__(self, target: Target, new: Metadata | None, overwrite: bool) -> None:
        self._target = target
        self._new = new
        self._overwrite = overwrite
        self._exists = holds_something(target.path)
        try:
            earlier = Metadata.read(target.path) if self._exists else None
        except DcrawlError:
            if not overwrite:
                raise
            earlier = None
        is_related = new and earlier and earlier.shares_a_crawl_with(new)
        self._of_same_crawl = earlier if is_related else None
        self._items = earlier.items if earlier and earlier.holds_items else None
        self._is_read_back = target.is_read_back and not self._items

    def check_untouched(self) -> None:
        if self._of_same_crawl and self._target.items and not self._items:
            raise InvalidInput(
                f"{self._target} holds this crawl's records: give the items another file"
            )
        if self._overwrite or not self._exists:
            return
        if self._items and self._items != self._target.items:
            raise InvalidInput(f"{self._target} holds other rows than these: {_REMEDY}")
        # After a retry of either, the file may have better records than the new ones.
        if not (self._new and self._of_same_crawl and self._of_same_crawl.is_of(self._new.status)):
            raise InvalidInput(f"{self._target} exists: {_REMEDY}")
        path = self._target.path
        if self._of_same_crawl.digest:
            is_untouched = self._of_same_crawl.digest == digest_of(self._target)
        else:
            # A file that was appended to has no digest, nor has one of the first release. Either
            # `checking` compares its records, or it must be older than its metadata file.
            described_at = Metadata.path_for(path).stat().st_mtime_ns
            is_untouched = self._is_read_back or path.stat().st_ctime_ns <= described_at
        if not is_untouched:
            raise self._changed()

    def check_drained(self) -> None:
        """Go by the counts of drained records, which tell before any record is read."""
        earlier, new = self._of_same_crawl, self._new
        is_poorer = (
            new and earlier and new.records_without_content > earlier.records_without_content
        )
        if is_poorer and self._target.holds_content:
            raise self._has_more_content()

    def checking(self, batches: Iterator[list[Page]]) -> Iterator[list[Page]]:
        """Pass the new records on, and raise after the last if the file has more than they do."""
        earlier = self._of_same_crawl
        if earlier is None or not self._target.holds_content:
            yield from batches
            return
        # Both hold hashes, from which those of the new records are taken away.
        lines, with_content = self._read_back(earlier) if self._is_read_back else (set(), set())
        count = 0
        for batch in batches:
            if lines:
                siteless = [replace(page, site=None) for page in batch]  # as 0.1.0 wrote them
                lines.difference_update(_hashes(batch + siteless))
            keys = [hash(key_of(page)) for page in batch if has_lasting_content(page)]
            with_content.difference_update(keys)
            count += len(keys)
            yield batch
        if with_content or count < earlier.records_with_content:
            raise self._has_more_content()
        if lines:
            raise InvalidInput(
                f"{self._target} has records that differ from the new ones: {_REMEDY}"
            )

    def _read_back(self, earlier: Metadata) -> tuple[set[int], set[int]]:
        """Return the lines that must come again, and the keys that must come with content."""
        lines: set[int] = set()
        with_content, count = set(), 0
        try:
            for page, line in read_lines(self._target.path):
                count += 1
                is_as_written = line.removesuffix(b"\n") + b"\n" == to_lines([page])
                if not (is_as_written and may_be_superseded(page)):
                    lines.update(_hashes([page]) if is_as_written else [hash(line)])
                if has_lasting_content(page):
                    with_content.add(hash(key_of(page)))
        except InvalidInput:
            if not self._overwrite:
                raise self._changed() from None
        if self._overwrite:
            return set(), with_content
        status = earlier.status
        is_whole = earlier.sites and status and status.state == "done" and not earlier.digest
        if is_whole and status and count < status.finished:
            raise self._changed()
        return lines, with_content

    def _changed(self) -> InvalidInput:
        return InvalidInput(f"{self._target} may have changed since dcrawl wrote it: {_REMEDY}")

    def _has_more_content(self) -> InvalidInput:
        return InvalidInput(
            f"{self._target} may hold content that this export lacks: export to another file"
        )
