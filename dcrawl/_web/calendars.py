"""Recognises the pages of a calendar, whose next and previous links never end.

A calendar's pages share a key: their URL without its dates. An archive by date looks much the same
but must be crawled in full. So if a URL could be either, only unlikely years get a small budget.
"""

import re
from datetime import date

from dcrawl._web.roles import Role, role_of
from dcrawl._web.urls import origin_of

CALENDAR_BUDGET = 3_000
ARCHIVE_BUDGET = 20_000  # a page a day for 54 years
UNLIKELY_YEARS_BUDGET = 1_500
_LIKELY_YEARS = range(1900, date.today().year + 2)

_CALENDAR = re.compile(r"[ck]alend(?!ars(?:&|$))|(?<![a-z])i?cal(?![a-z])")
_LIKE_A_CALENDAR = re.compile(r"agenda|availab|booking|event|reserv|schedul|termin|veranstalt")
_ARCHIVE = re.compile(r"archiv|article|blog|histor|issue|news|post|stor[iy]")
_VIEW = re.compile(r"(?<=[/=])(?:day|week|month|year|list|agenda)(?![^/&])")

# Years 1700 to 2299: enough to use up any budget, and no more, since ids look like years too.
_YEAR = r"(?:1[7-9]|2[0-2])\d\d"
_MONTH, _DAY = r"(?:0?[1-9]|1[0-2])", r"(?:0?[1-9]|[12]\d|3[01])"
_SEP = r"(?:[-/._]|%2f)"
_SOME_YEAR = re.compile(_YEAR)
_DATE = re.compile(
    rf"""(?<!\d) (?: {_YEAR} {_SEP} (?: {_MONTH} {_SEP} {_DAY} | (?=\d\d){_MONTH} | w\d\d? )
                   | {_DAY} {_SEP} {_DAY} {_SEP} {_YEAR} ) (?!\d)""",
    re.VERBOSE,
)
# Forms that only count where the URL says that it is a calendar.
_LOOSE_DATE = re.compile(
    rf"""(?<=calendar/) -?\d{{1,4}} (?: /\d\d? ){{0,2}} (?![^/])
       | (?<=/) {_YEAR} (?: (?=\d\d){_MONTH} (?:\d\d)? | [-/]\d\d? ){{0,2}} (?![^/.])
       | (?: (?<=/month/) | (?<=/week/) | (?<=/day/) ) \d+
       | (?<=/) (?:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec) [a-z]{{0,6}} (?=[-/]|$)""",
    re.VERBOSE,
)
_LOOSE_NAMES = {"y", "m", "d", "w", "mo", "time", "timestamp", "ts", "start", "end", "offset"}
_NAME = re.compile(r"[?&]([^?&=]*)")
_ENDS_IN_DATE = re.compile(r"\*(?:/|/index)?(?:\.[a-z]+)?$")


def calendar_of(url: str) -> tuple[str, int] | None:
    """Return the key and page budget of the calendar that `url` belongs to, if any."""
    if not _may_have_a_date(url):
        return None
    origin = origin_of(url)
    path, _, query = url[len(origin) :].partition("?")
    path, target = path.lower(), url[len(origin) :].lower()
    is_calendar = _CALENDAR.search(origin + target) is not None

    dated_path = _DATE.sub("*", path)
    if is_calendar:
        dated_path = _LOOSE_DATE.sub("*", dated_path)
    dated_query, has_subject = _without_dates(query, is_calendar)
    in_path, in_query = dated_path != path, dated_query is not None
    if not (in_path or in_query):
        return None

    key = "calendar " + origin + _VIEW.sub("*", f"{dated_path}?{dated_query or query}".rstrip("?"))
    is_archive = _ARCHIVE.search(target) is not None
    if is_calendar or (_LIKE_A_CALENDAR.search(target) and not is_archive):
        return key, CALENDAR_BUDGET
    if has_subject or not (in_query or _ENDS_IN_DATE.search(dated_path)):
        return None  # one article, with the date on which it appeared
    if in_query and not is_archive:
        return key, CALENDAR_BUDGET
    year = _SOME_YEAR.search(target)
    if year and int(year[0]) in _LIKELY_YEARS:
        return key, ARCHIVE_BUDGET
    return f"{key} in unlikely years", UNLIKELY_YEARS_BUDGET


def _may_have_a_date(url: str) -> bool:
    """A quick test that most URLs fail."""
    lower = url.lower()
    if "cal" in lower:
        return True
    if "?" in url:
        return bool(_SOME_YEAR.search(url)) or Role.DATE in map(role_of, _NAME.findall(url))
    # Many a number looks like a year, but outside a calendar only a whole date counts.
    return bool(_SOME_YEAR.search(url) and ("kalend" in lower or _DATE.search(lower)))


def _without_dates(query: str, is_calendar: bool) -> tuple[str | None, bool]:
    """Return the query without its dates (None if it has none), and whether it names a subject."""
    pairs = [pair.partition("=") for pair in query.split("&")]
    is_loose = is_calendar or {"y", "m"} <= {name for name, _, _ in pairs}
    kept = set()
    has_date = has_subject = False
    for name, _, value in pairs:
        role = role_of(name)
        if role is Role.SUBJECT:
            has_subject = True
        elif value and (
            role is Role.DATE or (is_loose and name in _LOOSE_NAMES) or _DATE.match(value.lower())
        ):
            has_date = True
            continue
        if role is not Role.INCIDENTAL:
            kept.add(f"{name}={value}")
    return "&".join(["*", *sorted(kept)]) if has_date else None, has_subject
