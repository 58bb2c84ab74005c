"""From the bytes of a text file to its lines, whichever program saved it."""

import codecs
import re

from dcrawl._model.errors import InvalidInput

_BOMS = {  # the first starts like the third
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_NOT_TEXT = {
    b"PK\x03\x04": "is a spreadsheet or a zip archive; save it as CSV or plain text",
    b"\xd0\xcf\x11\xe0": "is an Excel or Word file; save it as CSV or plain text",
    b"{\\rtf": "is rich text; save it as plain text",
    b"%PDF-": "is a PDF, not plain text",
    b"SQLite format 3": "is a database, not plain text",
    b"\x1f\x8b": "is compressed with gzip; unpack it first",
    b"BZh91AY": "is compressed with bzip2; unpack it first",
    b"\xfd7zXZ": "is compressed with xz; unpack it first",
    b"\x28\xb5\x2f\xfd": "is compressed with zstd; unpack it first",
}
_SAMPLE_BYTES = 4096
_BINARY = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")


def read_lines(data: bytes, name: str) -> list[str]:
    """Bytes that are not UTF-8 stay as lone surrogates, for the caller to make sense of."""
    for magic, problem in _NOT_TEXT.items():
        if data.startswith(magic):
            raise InvalidInput(f"{name} {problem}")
    wide = _wide_encoding(data[:_SAMPLE_BYTES])
    text = data.decode(wide, "replace") if wide else data.decode(errors="surrogateescape")
    text = text.rstrip("\0\x1a")  # padding, and the end-of-file mark of DOS
    sample = text[:_SAMPLE_BYTES]
    if len(_BINARY.findall(sample)) > 2 + len(sample) // 20:  # a stray one spoils only its line
        raise InvalidInput(f"{name} is not a text file")
    # Files that were joined have a byte order mark in the middle.
    return text.replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n").split("\n")


def _wide_encoding(sample: bytes) -> str | None:
    for bom, encoding in _BOMS.items():
        if sample.startswith(bom):
            return encoding
    # In UTF-16, every ASCII character has a zero byte, and always on the same side.
    even, odd = sample[0::2].count(0), sample[1::2].count(0)
    if abs(even - odd) * 8 > len(sample):
        return "utf-16-be" if even > odd else "utf-16-le"
    return None
