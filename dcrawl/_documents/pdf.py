"""Reads a PDF's lines and properties with PDFium."""

import ctypes
import math
import re
import time
import zlib
from collections.abc import Iterator
from contextlib import closing

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from dcrawl._documents import Converted, UnreadableDocument, head_of
from dcrawl._documents.layout import TextLine, to_html
from dcrawl._documents.running_heads import without_running_heads

MAX_CHARACTERS = 4_000_000
MAX_SECONDS = 10  # of CPU time, after which no further page is begun

_LINE = re.compile(r"\S[^\r\n]*")
_BROKEN_WORD = "\ufffe"  # stands for the hyphen and line break in a word that PDFium has joined
_FIXED_PITCH = 1  # a font's flag, which most PDFs do not set
_FIXED_PITCH_NAME = re.compile(rb"mono(?!type)|monl|courier|consol|menlo|cm\w*tt|sftt", re.I)
_PACKED_STREAM = re.compile(
    rb"/Filter\s*+/FlateDecode.{0,300}?stream\r?\n(?!\s*+endstream)(.*?)(?:endstream|\Z)", re.DOTALL
)
_CHECKED_BYTES = 1024 * 1024  # of each stream
_DATE = re.compile(r"(?:D:)?(\d{8})(?:(\d{6})(Z|[+-]\d\d'?\d\d)?)?")


def convert_pdf(body: bytes) -> Converted:
    try:
        pdf = pdfium.PdfDocument(body)
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise UnreadableDocument("document_encrypted", "the PDF is encrypted") from None
        raise UnreadableDocument("document_damaged", "it is damaged, or is no PDF") from None
    with closing(pdf):
        pages, cut = _read_pages(pdf)
        if _lacks_its_end(pdf, body) or (not all(pages) and _has_broken_stream(pdf, body)):
            cut = "damaged_pages"
        if not any(pages):
            raise _why_empty(cut)
        title, html = to_html(without_running_heads(pages))
        return Converted(_head(pdf, title) + html, cut=cut)


def _read_pages(pdf: pdfium.PdfDocument) -> tuple[list[list[TextLine]], str | None]:
    """Return each page's lines, and the `cut` if some are missing."""
    pages: list[list[TextLine]] = []
    cut, room, deadline = None, MAX_CHARACTERS, time.process_time() + MAX_SECONDS
    for number in range(len(pdf)):
        if room < 0 or time.process_time() > deadline:
            return pages, "too_much_content"
        try:
            with closing(pdf[number]) as page:
                pages.append(lines := list(_lines_of(page.get_textpage())))
                is_cover = number in (0, len(pdf) - 1)
                if not (lines or is_cover) and any(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])):
                    cut = cut or "scanned_pages"
            room -= sum(len(line.text) for line in lines)
        except pdfium.PdfiumError:
            cut = "damaged_pages"
    return pages, cut


def _lacks_its_end(pdf: pdfium.PdfDocument, body: bytes) -> bool:
    return b"%%EOF" not in body[-2048:] and not raw.FPDF_DocumentHasValidCrossReferenceTable(pdf)


def _has_broken_stream(pdf: pdfium.PdfDocument, body: bytes) -> bool:
    """Tell a blank page from one that cannot be unpacked, which PDFium gives as blank too."""
    if raw.FPDF_GetSecurityHandlerRevision(pdf) >= 0:  # its streams are encrypted
        return False
    for stream in _PACKED_STREAM.finditer(body):
        unpacker = zlib.decompressobj()
        try:
            unpacker.decompress(stream[1], _CHECKED_BYTES)
        except zlib.error:
            return True
    return False


def _why_empty(cut: str | None) -> UnreadableDocument:
    if cut == "damaged_pages":
        return UnreadableDocument("document_damaged", "the PDF is damaged")
    if cut == "too_much_content":
        return UnreadableDocument("document_too_complex", "no text was found within the time limit")
    return UnreadableDocument("document_no_text", "the PDF has no text, as when it is a scan")


def _lines_of(page: pdfium.PdfTextPage) -> Iterator[TextLine]:
    x, y, matrix = ctypes.c_double(), ctypes.c_double(), raw.FS_MATRIX()
    for found in _LINE.finditer(page.get_text_range(errors="replace")):
        text = found[0].rstrip()
        first, middle, last = (
            raw.FPDFText_GetCharIndexFromTextIndex(page, found.start() + offset)
            for offset in (0, len(text) - len(text[len(text) // 2 :].lstrip()), len(text) - 1)
        )
        raw.FPDFText_GetCharOrigin(page, first, x, y)
        left, top = x.value, y.value
        raw.FPDFText_GetCharOrigin(page, last, x, y)
        raw.FPDFText_GetMatrix(page, middle, matrix)
        size = abs(raw.FPDFText_GetFontSize(page, middle)) * math.hypot(matrix.c, matrix.d)
        is_code = all(_has_fixed_pitch(page, at) for at in (first, middle, last))
        size = round(size, 1) if 1 <= size < 1000 else 1
        yield TextLine(text.replace(_BROKEN_WORD, ""), left, x.value, top, y.value, size, is_code)


def _has_fixed_pitch(page: pdfium.PdfTextPage, index: int) -> bool:
    name, flags = ctypes.create_string_buffer(128), ctypes.c_int()
    raw.FPDFText_GetFontInfo(page, index, name, len(name), flags)
    return bool(flags.value & _FIXED_PITCH or _FIXED_PITCH_NAME.search(name.value))


def _head(pdf: pdfium.PdfDocument, first_heading: str) -> str:
    def entry(key: str) -> str:
        try:
            return str(pdf.get_metadata_value(key)).strip()
        except UnicodeError:
            return ""

    metas = {"author": entry("Author"), "description": entry("Subject")}
    for name, key in ("dcterms.created", "CreationDate"), ("dcterms.modified", "ModDate"):
        if date := _DATE.match(entry(key)):
            day, clock, zone = date.groups("")
            metas[name] = f"{day}T{clock}{zone}".replace("'", "") if clock else day
    return head_of(entry("Title") or first_heading, metas)
