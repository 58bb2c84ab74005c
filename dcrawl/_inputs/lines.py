"""Decodes a user's text file into lines."""

from typing import TYPE_CHECKING

from dcrawl._model.errors import InvalidInput

if TYPE_CHECKING:
    from charset_normalizer import CharsetMatch

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
# Excel (new and old), rich text, PDF, SQLite and gzip, which may all decode as Windows-1252.
_OTHER_FORMATS = (b"PK\3\4", b"\xd0\xcf\x11\xe0", b"{\\rtf", b"%PDF-", b"SQLite ", b"\x1f\x8b")


def read_lines(data: bytes, name: str) -> tuple[list[str], str]:
    """Return the file's lines and its encoding. `name` is for messages."""
    from charset_normalizer import from_bytes  # slow to load, and most crawls read no file

    # The library rates a reading by how much it looks like prose, which URLs and cookies do not.
    # So its threshold is off, and the readings are ranked by `_rank`.
    readings = from_bytes(data, cp_isolation=_ENCODINGS, threshold=float("inf"))
    if not readings or data.startswith(_OTHER_FORMATS):
        raise InvalidInput(
            f"{name} is not a text file in UTF-8, UTF-16 or Windows-1252;"
            " save it as CSV or plain text, without gzip or other compression"
        )
    best = max(readings, key=_rank)
    # Joined files have a byte order mark in the middle, and DOS ends a file with Ctrl-Z.
    text = str(best).replace("\ufeff", "").rstrip("\0\x1a")
    return text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), best.encoding


def _rank(reading: "CharsetMatch") -> tuple[bool, float]:
    """Prefer the encoding of a byte order mark, then the one in which URL punctuation is densest.

    A wrong encoding loses those characters, or spreads the same text over more characters.
    """
    text = str(reading)
    return reading.bom, sum(map(text.count, ".:/\n")) / (len(text) or 1)
