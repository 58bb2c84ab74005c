"""A list of seeds: one to a line, or a column of a spreadsheet's export."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from dcrawl._inputs.addresses import has_scheme, is_address, unwrap
from dcrawl._inputs.lines import read_lines
from dcrawl._inputs.table import read_entries
from dcrawl._model.errors import InvalidInput, hide_password
from dcrawl._model.page import Meta
from dcrawl._model.seed_row import SeedMeta, SeedRow
from dcrawl._model.values import MAX_META_BYTES, checked_meta
from dcrawl._web.urls import hostname_of, parse_seed

MAX_SEED_LIST_BYTES = 256 * 1024 * 1024

_LONGEST_QUOTE = 200
_NOT_A_URL = "is not a valid http or https URL"
_LOGIN = re.compile(r"(?:[^/]*//)?[^/]*@")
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
    rows: list[SeedRow]
    problems: list[str]  # mostly one for each entry that is no URL


def read_seed_list(
    data: bytes,
    name: str,
    url_column: str | None = None,
    keep: Sequence[str] = (),
    usual_keep: Sequence[str] = (),
) -> SeedList:
    """Read the rows, and note each bad entry. `name` is for messages.

    Without `keep`, a list that has the columns of `usual_keep` keeps those.
    Raises InvalidInput if the file is not text, or if a column is missing or unclear.
    """
    if usual_keep and not keep:
        try:
            return read_seed_list(data, name, url_column, usual_keep)
        except InvalidInput:
            bare = read_seed_list(data, name, url_column)
        lack = f"{name} lacks a column that the crawl keeps, so nothing is kept of it"
        return SeedList(bare.rows, [lack, *bare.problems])
    lines, encoding = read_lines(data, name)

    rows, problems = [], []
    for number, text, meta, is_comment in read_entries(lines, name, url_column, keep):
        if meta and sum(map(len, meta.values())) > MAX_META_BYTES:
            raise InvalidInput(
                f"{name}, line {number}: the kept cells have over {MAX_META_BYTES:,} characters"
            )
        if not is_comment and (url := plain_seed(text)):
            rows.append(SeedRow(text, url, meta, number))
            continue
        shown = _without_password(text, lines[number - 1])
        if is_comment or not text:
            problem = "its line is a comment" if is_comment else "it has no URL"
            rows.append(SeedRow(shown, None, meta, number, problem))
            continue
        seeds = [(address, _seed(address)) for address in _addresses(text)]
        if encoding == "cp1252" and _is_garbled(text):
            problem = "is in an unknown encoding; save the file as UTF-8"
        elif all(seed for _, seed in seeds):
            rows += [
                SeedRow(_without_login(address), seed, meta, number) for address, seed in seeds
            ]
            continue
        else:
            problem = _NOT_A_URL
        rows.append(SeedRow(shown, None, meta, number, f"{_quote(shown)} {problem}"))
        problems.append(f"{name}, line {number}: {rows[-1].problem}")
    return SeedList(rows, problems)


def parse_rows(
    urls: str | Iterable[str], meta: SeedMeta = None, *, are_typed: bool = False
) -> list[SeedRow]:
    """Return a row for each URL, or raise InvalidInput. `meta` is one dict, or one for each URL.

    A word alone is a host only if a person typed it, and in a list is junk.
    """
    given = list(urls) if isinstance(urls, Iterable) and not isinstance(urls, str) else [urls]
    if not given:
        raise InvalidInput("no URL to crawl was given")
    if not all(isinstance(url, str) for url in given):
        raise InvalidInput("a URL must be a string")
    parse = parse_seed if are_typed or isinstance(urls, str) else parse_listed_seed
    return [
        SeedRow(url, seed, its_meta)
        if (seed := plain_seed(url))
        else SeedRow(_without_login(url), parse(url), its_meta)
        for url, its_meta in zip(given, _meta_for_each(meta, len(given)), strict=True)
    ]


def _meta_for_each(meta: SeedMeta, count: int) -> list[Meta | None]:
    if meta is None:
        return [None] * count
    if isinstance(meta, Mapping | str) or not isinstance(meta, Iterable):
        return [checked_meta(meta) or None] * count
    each = [None if one is None else checked_meta(one) or None for one in meta]
    if len(each) != count:
        raise InvalidInput(
            f"meta must be one dict, or one for each URL: it has {len(each):,} for {count:,}"
        )
    return each


def plain_seed(text: str) -> str | None:
    """Normalise an entry that needs no parser, as most do not, in a tenth of the parser's time."""
    plain = _PLAIN.fullmatch(text) if len(text) <= _LONGEST_PLAIN else None
    if plain is None or not (plain["scheme"] or is_address(text)):
        return None
    url = text if plain["scheme"] else f"https://{text}"
    return url if plain["path"] else f"{url}/"


def parse_listed_seed(text: str) -> str:
    """Normalise one entry, or raise InvalidInput if `read_seed_list` would leave it out."""
    if len(text.split()) > 1 and len(_addresses(text.strip())) > 1:
        raise InvalidInput(f"{_quote(hide_password(text))} is several URLs: give each on its own")
    if (url := _seed(text.strip())) is None:
        raise InvalidInput(f"{_quote(hide_password(text))} {_NOT_A_URL}")
    return url


def _addresses(text: str) -> list[str]:
    """Drop a trailing comment, and split the text if it consists only of addresses."""
    if _ONE_WORD.fullmatch(text):
        return [text]
    text = unwrap(_TRAILING_COMMENT.split(text, maxsplit=1)[0])
    words = [unwrap(word) for word in _BETWEEN_ADDRESSES.split(text)]
    # A query may hold addresses too, but hardly a whole URL after a space.
    is_query = "=" in words[0] and not all(map(has_scheme, text.split()[1:] or [""]))
    is_list = len(words) > 1 and not is_query and all(map(is_address, words))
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


def _without_login(url: str) -> str:
    """Hide the password in a valid URL, whose path may have an `@` too."""
    return hide_password(url) if _LOGIN.match(url) else url


def _without_password(text: str, line: str) -> str:
    """Hide whatever may be a password in a bad entry."""
    # A delimiter inside a password splits it, and the first cell has no `@` to recognise it by.
    return hide_password(line if "@" not in text and text not in hide_password(line) else text)


def _quote(text: str) -> str:
    return repr(text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "...")
