"""How two records of one page differ."""

from dcrawl._analysis.graph import Node
from dcrawl._model.page import Page
from dcrawl._web.changes import changed_parts
from dcrawl._web.etags import is_same_version


def changes(old: Node, new: Node, compares_links: bool) -> list[str] | None:
    """Return the parts that differ, or None if the records have nothing to compare.

    The content decides where it can be compared, and otherwise the whole page or file.
    """
    before, after = old.page, new.page
    if (parts := changed_parts(before.hashes, after.hashes)) is not None:
        return parts
    if before.content_type != after.content_type:
        return ["type"]
    has_same_links = not compares_links or set(old.links) == set(new.links)
    if before.text_hash and after.text_hash:
        is_same = {
            "title": before.title == after.title,
            "text": before.text_hash == after.text_hash,
            "links": has_same_links,
        }
        return [part for part in is_same if not is_same[part]]
    return _changes_of_file(before, after) if has_same_links else ["links"]


def _changes_of_file(before: Page, after: Page) -> list[str] | None:
    """Compare by the most reliable field that both records have."""
    if before.content_hash and after.content_hash:
        return [] if before.content_hash == after.content_hash else ["body"]
    has_sizes = before.size is not None and after.size is not None
    if has_sizes and before.size != after.size:
        return ["size"]
    if before.etag and after.etag:
        return [] if is_same_version(before.etag, after.etag) else ["etag"]
    if before.last_modified and after.last_modified:
        return [] if before.last_modified == after.last_modified else ["last_modified"]
    return [] if has_sizes or before.status is None else None  # an html_parser gives links alone
