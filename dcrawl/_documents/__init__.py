"""Turns a PDF, Markdown or plain text into simple HTML, which is then read like a page."""

import importlib.util
from typing import NamedTuple

PDF_EXTRA = "PDFs need pypdfium2: pip install '.[pdf]' in dcrawl's clone"


class Converted(NamedTuple):
    html: str
    markdown: str | None = None  # the document's own, which no conversion could improve
    cut: str | None = None


class UnreadableDocument(Exception):
    """Its arguments are the record's `error` and `error_detail`."""


def can_read_pdf() -> bool:
    return importlib.util.find_spec("pypdfium2") is not None
