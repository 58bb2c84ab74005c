"""What a query parameter is for, as far as its name tells."""

import re
from enum import Enum, auto
from functools import lru_cache
from urllib.parse import unquote


class Role(Enum):
    SUBJECT = auto()  # says what the page is about: `id`, `title`, `topic_id`
    FILTER = auto()  # narrows or orders a list: `color`, `sort`
    DATE = auto()
    PAGING = auto()
    INCIDENTAL = auto()  # carried along from link to link: `lang`, `sid`
    UNKNOWN = auto()


FILTER_WORDS = (
    "attr attribute attributes availability brand brands color colors colour colours dir f facet "
    "facets filter filters fq gender manufacturer material order orderby price rating refinement "
    "size sizes sort sortby stock style tag tags"
)
_WORDS = {
    Role.FILTER: FILTER_WORDS,
    Role.SUBJECT: "article code doc file id isbn item keyword name next p path product q query "
    "redirect referer referrer return returnto returnurl sku slug story t target term thread "
    "title topic u url user uuid word",
    Role.DATE: "ano anno annee caldate date datum day enddate jahr mes mois monat month startdate "
    "week year yr",
    Role.PAGING: "limit offset page paged pg start",
    Role.INCIDENTAL: "action controller currency format hl jsessionid lang language locale option "
    "phpsessid ref sessionid sid source task",
}
_ROLES = [(role, set(words.split())) for role, words in _WORDS.items()]
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


@lru_cache(maxsize=1024)
def role_of(name: str) -> Role:
    """Guess the role from the words in the name. The first role wins, so `brand_id` is a filter."""
    words = [word.lower() for word in _WORD.findall(unquote(name))]
    if "utm" in words or "session" in words:  # even `utm_term` and `session_id`
        return Role.INCIDENTAL
    return next((role for role, known in _ROLES if not known.isdisjoint(words)), Role.UNKNOWN)
