"""What counts as a change of a page's content. `diff` and a folder's update both go by this.

A worker gives each record with content a hash of each part that a reader of the page would notice.
The main content is hashed as Markdown, whichever formats the crawl keeps, and the hashes stay in
the record when its content is drained.
"""

from functools import cache
from pathlib import Path

import msgspec
from msgspec.structs import replace
from xxhash import xxh3_64_hexdigest

from dcrawl._model.options import Options, options_that
from dcrawl._model.page import Page
from dcrawl._web.content_hash import content_hash_of, hash_of

Hashes = dict[str, str]

SHAPING_CONTENT = options_that(lambda option: option.shapes_content)
_PACKAGE = Path(__file__).parents[1]
# The files that decide what content a response gives, and how that is hashed.
_EXTRACTOR = (
    *("_content/**/*.py", "_content/**/*.json", "_documents/*.py", "_parsing/document.py"),
    *(f"_web/{name}.py" for name in ("changes", "document", "encodings", "html", "links")),
    *(f"_web/{name}.py" for name in ("content_hash", "params", "sessions", "urls")),
)


def method_of(options: Options) -> str:
    """Return a hash of all that decides what is taken for a page's content, other than the page."""
    return hash_of([_extractor(), *(sorted(getattr(options, name)) for name in SHAPING_CONTENT)])


@cache
def _extractor() -> list[str]:
    """Hash the code itself: a new version may leave it alone, and it may change within one."""
    paths = (path for pattern in _EXTRACTOR for path in sorted(_PACKAGE.glob(pattern)))
    return [xxh3_64_hexdigest(path.read_bytes()) for path in paths]


def hashes_of(page: Page, content_hash: str, method: str, options: Options) -> Hashes:
    """Return the hashes of a record. They cover all that its file in a folder has of the page."""
    parts: dict[str, object] = {"title": page.title}
    if page.cut == "too_much_content":  # a change may lie beyond the cut
        parts["text"] = (page.encoding and page.text_hash) or page.content_hash
    if page.audit:
        parts["description"], parts["language"] = page.audit.description, page.audit.language
    if page.metadata:  # many sites put the time of the request or of their last build in these
        parts["metadata"] = replace(page.metadata, modified=None, json_ld=[])
    if page.extracted is not None:  # only the matches of the same rules can be compared
        parts[f"extracted:{hash_of(sorted(options.extract))}"] = sorted(page.extracted.items())
    written = {name: msgspec.json.encode(part).decode() for name, part in parts.items()}
    hashes = {name: content_hash_of(text, options.ignore_param) for name, text in written.items()}
    if page.content_type == "application/pdf" and page.content_hash:
        hashes["file"] = page.content_hash  # another PDF library may read the same file differently
    return {"method": method, **hashes, "content": content_hash}


def hashes_of_unhashed(page: Page, options: Options) -> Hashes | None:
    """Hash the Markdown of a record of dcrawl 0.1.0, which shows where a later one has the same."""
    if page.markdown is None:
        return None
    return hashes_of(page, content_hash_of(page.markdown, options.ignore_param), "", options)


def has_method(*hashes: Hashes | None) -> bool:
    """Whether a worker has made any of these."""
    return any(each and each.get("method") for each in hashes)


def changed_parts(old: Hashes | None, new: Hashes | None) -> list[str] | None:
    """Return the parts that the site has changed, or None if the hashes cannot tell.

    They cannot if one record has none, or if they differ and were not made in the same way.
    """
    if not (old and new and has_method(old, new)):
        return None
    if "file" in new and old.get("file") == new["file"]:
        return []
    differing = [name for name in new if name != "file" and old.get(name, new[name]) != new[name]]
    if "method" in differing:
        return [] if differing == ["method"] else None
    return [name.partition(":")[0] for name in differing]
