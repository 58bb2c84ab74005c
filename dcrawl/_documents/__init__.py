"""Turns a PDF, Markdown or plain text into simple HTML, which is then read like a page."""

import importlib.util
from html import escape
from typing import NamedTuple

from dcrawl._words import needs_extra

PDF_EXTRA = needs_extra("reading PDFs", "pdf", "pypdfium2")


class Converted(NamedTuple):
    html: str
    cut: str | None = None


class UnreadableDocument(Exception):
    """Its arguments are the record's `error` and `error_detail`."""


def can_read_pdf() -> bool:
    return importlib.util.find_spec("pypdfium2") is not None


def head_of(title: str, metas: dict[str, str]) -> str:
    elements = (f'<meta name="{name}" content="{escape(text)}">' for name, text in metas.items())
    return f"<title>{escape(title)}</title>{''.join(elements)}<body>"
