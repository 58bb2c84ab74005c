"""A list of seeds: one to a line, or a column of a spreadsheet's export."""

import re
from dataclasses import dataclass

from dcrawl._inputs.addresses import is_address, unwrap
from dcrawl._inputs.lines import read_lines
from dcrawl._inputs.table import url_cells
from dcrawl._model.errors import InvalidInput, hide_password
from dcrawl._web.urls import hostname_of, parse_seed

MAX_SEED_LIST_BYTES = 256 * 1024 * 1024

_LONGEST_QUOTE = 200
_NOT_A_URL = "is not a valid http or https URL"
_ONE_WORD = re.compile(r"[^\s,;]+")
_TRAILING_COMMENT = re.compile(r"\s#")
_BETWEEN_ADDRESSES = re.compile(r"[,;]?\s+|[,;](?=https?://)")
# One space may be part of a file's name, but not after a slash or a comma, and two never are.
_BREAKS_A_URL = re.compile(r"[\x00-\x1f\x7f-\x9f\ufffd]|[/,;\s]\s")
_HOSTNAME = re.compile(r"[\w.-]+|\[.*\]")  # the URL parser also lets commas and quotes pass

# What the URL parser leaves as it is: no capitals in the host, nothing to escape or decode, no
# segment that may be a dot, and a port that is no scheme's default.
_NAME = r"(?: [a-z0-9]++ (?: -[a-z0-9]++ )*+ \. )++ [a-z]{2,}+"
_OCTET = r"(?: 1?[1-9]?\d | 10\d | 2[0-4]\d | 25[0-5] )"
_PLAIN = re.compile(
    rf"""(?: (?P<scheme> https?:// )
        (?: {_NAME} | {_OCTET} (?: \.{_OCTET} ){{3}} ) (?: : (?: [1-9]\d{{3}} | [1-5]\d{{4}} ) )?
      | {_NAME} (?<! \.localhost ) )
    (?P<path> (?: / (?: [\w~-] [\w.~%-]*+ )? )++ (?: \? [\w.~%=&+/-]*+ )? )?""",
    re.ASCII | re.VERBOSE,
)
_LONGEST_PLAIN = 500


@dataclass(slots=True)
class SeedList:
    urls: list[str]
    problems: list[str]  # one for each entry that was left out


def read_seed_list(data: bytes, name: str, url_column: str | None = None) -> SeedList:
    """Read the seeds, and note each bad entry. `name` is for messages.

    Raises InvalidInput if the file is not text, or if its column of URLs is unclear.
    """
    lines, encoding = read_lines(data, name)

    urls: dict[str, None] = {}
    problems = []
    for number, text in url_cells(lines, name, url_column):
        if url := plain_seed(text):
            urls[url] = None
            continue
        seeds = list(map(_seed, _addresses(text)))
        if encoding == "cp1252" and _is_garbled(text):
            problem = "is in an unknown encoding; save the file as UTF-8"
        elif all(seeds):
            urls.update(dict.fromkeys(filter(None, seeds)))
            continue
        else:
            problem = _NOT_A_URL
        problems.append(f"{name}, line {number}: {_quote(text, lines[number - 1])} {problem}")
    return SeedList(list(urls), problems)


def plain_seed(text: str) -> str | None:
    """Normalise an entry that needs no parser, as most do not, in a tenth of the parser's time."""
    plain = _PLAIN.fullmatch(text) if len(text) <= _LONGEST_PLAIN else None
    if plain is None or not (plain["scheme"] or is_address(text)):
        return None
    url = text if plain["scheme"] else f"https://{text}"
    return url if plain["path"] else f"{url}/"


def parse_listed_seed(text: str) -> str:
    """Normalise one entry, or raise InvalidInput if `read_seed_list` would leave it out."""
    if (url := _seed(text.strip())) is None:
        raise InvalidInput(f"{_quote(text, text)} {_NOT_A_URL}")
    return url


def _addresses(text: str) -> list[str]:
    """Drop a trailing comment, and split the text if it consists only of addresses."""
    if _ONE_WORD.fullmatch(text):
        return [text]
    text = unwrap(_TRAILING_COMMENT.split(text, maxsplit=1)[0])
    words = [unwrap(word) for word in _BETWEEN_ADDRESSES.split(text)]
    is_list = len(words) > 1 and "=" not in words[0] and all(map(is_address, words))
    return words if is_list else [text]


def _seed(text: str) -> str | None:
    if not is_address(text) or _BREAKS_A_URL.search(text):
        return None
    try:
        url = parse_seed(text)
    except InvalidInput:
        return None
    return url if _HOSTNAME.fullmatch(hostname_of(url)) else None


def _is_garbled(text: str) -> bool:
    """Whether text read as Windows-1252 has the symbols or runs of accents of another encoding."""
    runs = re.findall(r"[^\x00-\x7f]+", text)
    return not all(run.isalpha() and re.fullmatch(".[À-ÿ]?", run) for run in runs)


def _quote(text: str, line: str) -> str:
    """Quote a bad entry for a message, shortened and without its password."""
    # A delimiter inside a password splits it, and the first cell has no `@` to recognise it by.
    if "@" not in text and text not in hide_password(line):
        text = line
    hidden = hide_password(text)
    return repr(hidden if len(hidden) <= _LONGEST_QUOTE else hidden[:_LONGEST_QUOTE] + "...")
