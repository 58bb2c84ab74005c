"""What a page's file holds: YAML front matter, and the content."""

import json
import re
from collections.abc import Sequence

from msgspec.structs import asdict

from dcrawl._model.page import Page, is_empty_shell
from dcrawl._results.folder.names import SUFFIXES
from dcrawl._results.formats.records import without_controls
from dcrawl._web.content_hash import without_noise

# A JSON value is YAML too, once these are escaped: YAML forbids them, or breaks lines at them.
_NOT_RAW_IN_YAML = re.compile(r"[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_MODIFIED = re.compile(r"(?<=\nmodified:).*")


def document_of(page: Page) -> tuple[str, bytes] | None:
    """Return the file's suffix and bytes, if the page has content."""
    for field, suffix in SUFFIXES.items():
        if getattr(page, field) is not None:
            return suffix, text_of(page, field).encode()
    return None


def text_of(page: Page, field: str) -> str:
    """Return the file for one format. Text shows no link or image, so a hash stands for those."""
    content_hash = page.hashes.get("content") if page.hashes and field == "text" else None
    body = without_controls(getattr(page, field)).rstrip("\n")
    return f"{front_matter_of(page, content_hash)}{body}\n"


def essence_of(text: str, ignore_param: Sequence[str]) -> str:
    """Return a file's text without what may differ though its page has not changed."""
    front_matter, end, body = text.partition("\n---\n")
    return without_noise(_MODIFIED.sub("", front_matter) + end + body, ignore_param)


def front_matter_of(page: Page, content_hash: str | None = None) -> str:
    """Leave out what differs between crawls of an unchanged page, such as its time or depth."""
    optional = {
        "description": page.audit and page.audit.description,
        "language": page.audit and page.audit.language,
        **_metadata_of(page),
        "script_shell": is_empty_shell(page),
        "extracted": page.extracted,
        "site": page.meta and page.site,
        "meta": page.meta,
        "hash": content_hash,
    }
    fields = {"url": page.url, "title": page.title} | {k: v for k, v in optional.items() if v}
    lines = "".join(f"{name}: {_yaml(value)}\n" for name, value in fields.items())
    return f"---\n{lines}---\n\n"


def _metadata_of(page: Page) -> dict[str, object]:
    """Leave out the JSON-LD, which often has counts and times that change with each request."""
    fields = asdict(page.metadata) if page.metadata else {}
    return {name: value for name, value in fields.items() if name != "json_ld"}


def _yaml(value: object) -> str:
    text = _NOT_RAW_IN_YAML.sub(_escaped, json.dumps(value, ensure_ascii=False))
    return text.replace("---", "--\\u002d")  # many readers end the front matter at any `---`


def _escaped(character: re.Match[str]) -> str:
    return f"\\u{ord(character[0]):04x}"
