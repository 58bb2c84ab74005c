"""Tells web addresses from the other text in a seed list.

On the command line any word may be a host. In a list, most words are titles, names and numbers.
"""

import re

_SCHEME = re.compile(r"https?:/", re.IGNORECASE)
_BARE_HOST = re.compile(
    r"""(?: // )? (?: [^\s/:@]++ : [^\s/@]*+ @ )?
    (?: (?: [\w-]++ \. )+ (?: [^\W\d_]{2,} | xn--[\w-]+ ) \.?
      | \d{1,3} (?: \.\d{1,3} ){3} | \[ [\da-f.]*+ : [\da-f:.]++ \]
      | localhost | [a-z][\w-]*+ (?= :\d{2,5} (?!\d) )
    ) (?: :\d+ )? (?= [/?\#] | \Z )""",
    re.IGNORECASE | re.VERBOSE,
)
# None of these endings is a top-level domain.
_FILE_NAME = re.compile(
    r"[^/]*\.(?:aspx?|css|csv|docx?|gif|html?|jpe?g|js|json|pdf|php|png|svg|tsv|txt|xlsx?|xml)",
    re.IGNORECASE,
)
_PADDING = " \t\f\xa0\u200b\u200e\u200f\u3000"
_QUOTE_PAIRS = {'""', "''", "<>", "``", "\u201c\u201d", "\u2018\u2019", "\u201e\u201c", "\xab\xbb"}


def unwrap(text: str) -> str:
    """Strip the white space and quotes around `text`."""
    text = text.strip(_PADDING)
    return (
        text[1:-1].strip(_PADDING) if len(text) > 1 and text[0] + text[-1] in _QUOTE_PAIRS else text
    )


def has_scheme(text: str) -> bool:
    return _SCHEME.match(text) is not None


def is_address(text: str) -> bool:
    """Whether `text` starts with a scheme, dotted name, IP address, `localhost` or `name:port`."""
    if has_scheme(text):
        return True
    is_other = text[:7].lower() == "mailto:" or _FILE_NAME.fullmatch(text)
    return not is_other and _BARE_HOST.match(text) is not None
