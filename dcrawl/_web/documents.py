"""Which responses are documents: PDF, Markdown or plain text."""

import re
from typing import Literal
from urllib.parse import unquote

DocumentKind = Literal["pdf", "markdown", "text"]

_BY_TYPE: dict[str | None, DocumentKind] = {
    **dict.fromkeys(("application/pdf", "application/x-pdf"), "pdf"),
    **dict.fromkeys(("text/markdown", "text/x-markdown"), "markdown"),
}
_BY_SUFFIX: dict[str, DocumentKind] = {"pdf": "pdf", "txt": "text"}
_BY_SUFFIX |= dict.fromkeys(("md", "markdown"), "markdown")
_GENERIC_TYPES = {None, "application/octet-stream", "binary/octet-stream", "application/unknown"}
_GENERIC_TYPES |= {"application/download", "application/x-download", "application/force-download"}
# Any other suffix says what a file is. These name only the program that sends it.
_SCRIPT_SUFFIXES = {"", "php", "asp", "aspx", "ashx", "jsp", "cgi", "cfm", "do", "action"}
_SUFFIX = re.compile(r"\.([a-z][a-z\d]{0,7}|7z)\Z")
_FILE_NAME = re.compile(r"""filename\*?\s*=\s*(?:"([^"]*)|([^;\s]*))""", re.IGNORECASE)
_PDF_OPENING = re.compile(rb"(?:\xef\xbb\xbf)?\s{0,1000}%PDF-\d")
_UTF_16_MARKS = b"\xff\xfe", b"\xfe\xff"


def suffix_of(url: str, content_disposition: str = "") -> str:
    """Return the suffix of the file's name in lower case, or "" if it has none."""
    named = _FILE_NAME.search(content_disposition)
    name = "".join(named.groups("")) if named else url.partition("?")[0]
    found = _SUFFIX.search(unquote(name).lower())
    return found[1] if found else ""


def declared_kind(media_type: str | None, suffix: str) -> DocumentKind | None:
    """Go by the type, and by the name where the type is generic."""
    if media_type == "text/plain":  # servers give this for any text, and for what they do not know
        return _BY_SUFFIX.get(suffix, "text")
    return _BY_SUFFIX.get(suffix) if media_type in _GENERIC_TYPES else _BY_TYPE.get(media_type)


def may_be_pdf(media_type: str | None, suffix: str) -> bool:
    """Whether only the body can tell."""
    return media_type in _GENERIC_TYPES and suffix in _SCRIPT_SUFFIXES


def is_pdf(body: bytes) -> bool:
    return _PDF_OPENING.match(body) is not None


def kind_of(media_type: str | None, suffix: str, body: bytes) -> DocumentKind | None:
    if is_pdf(body):
        return "pdf"
    kind = declared_kind(media_type, suffix)
    is_binary = b"\0" in body[:1024] and not body.startswith(_UTF_16_MARKS)
    return None if is_binary and kind != "pdf" else kind
