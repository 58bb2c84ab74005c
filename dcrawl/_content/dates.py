"""Turns a date, as pages and PDFs write it, into ISO 8601."""

import re
from datetime import date, datetime
from email.utils import parsedate_to_datetime

_MONTHS = "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]*\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_YEAR = r"(?P<year>\d{4})"
# A date such as 03/04/2025 is left out, since nothing tells its day from its month.
_WRITTEN_DAYS = [
    re.compile(rf"(?<![a-z\d]){pattern}(?!\d)", re.ASCII | re.IGNORECASE)
    for pattern in (
        rf"{_YEAR}[-/.年](?P<month>\d\d?)[-/.月]{_DAY}",
        rf"{_MONTH} {_DAY},? {_YEAR}",
        rf"{_DAY}[ -](?:of )?{_MONTH},?[ -]{_YEAR}",
        rf"(?P<day>\d\d?)\.(?P<month>\d\d?)\.{_YEAR}",
    )
]
_YEAR_OR_MONTH = re.compile(r"[12]\d{3}(?:-(?:0[1-9]|1[0-2]))?", re.ASCII)
_IN_MAIL_FORMAT = re.compile(r".* \d{4} \d\d:\d\d(?::\d\d)? (?:GMT|UTC?|[+-]\d{4})")
_PLACEHOLDERS = "0", "1970-01-01"  # how a date begins that a system gives for "unknown"


def iso_8601(written: str) -> str | None:
    """Return the date, with its time and offset if it has them, or None if it is no date."""
    written = " ".join(written[:200].split())
    if _YEAR_OR_MONTH.fullmatch(written):
        return written
    for parse in date.fromisoformat, _moment, _written_day:
        try:
            found = parse(written).isoformat()
        except (ValueError, OverflowError):
            continue
        return None if found.startswith(_PLACEHOLDERS) else found
    return None


def _moment(written: str) -> datetime:
    if _IN_MAIL_FORMAT.fullmatch(written):
        return parsedate_to_datetime(written)
    return datetime.fromisoformat(written.replace(" UTC", "Z")).replace(microsecond=0)


def _written_day(written: str) -> date:
    for pattern in _WRITTEN_DAYS:
        if found := pattern.search(written):
            name = found["month"].lower()
            month = int(name) if name.isdecimal() else _MONTHS.index(name) + 1
            return date(int(found["year"]), month, int(found["day"]))
    raise ValueError(written)
