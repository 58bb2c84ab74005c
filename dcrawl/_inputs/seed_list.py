"""A list of seeds: one to a line, or a column of a spreadsheet's export."""

import re
from dataclasses import dataclass

from dcrawl._inputs.addresses import is_address, unwrap
from dcrawl._inputs.table import address_cells
from dcrawl._inputs.text import read_lines
from dcrawl._model.errors import InvalidInput, hide_password
from dcrawl._web.urls import hostname_of, parse_seed

MAX_SEED_LIST_BYTES = 256 * 1024 * 1024

_LONGEST_QUOTE = 200
_NOT_A_URL = "is not a valid http or https URL"
_NOT_UTF_8 = re.compile("[\udc80-\udcff]+")
_ONE_WORD = re.compile(r"[^\s,;]+")
_REMARK = re.compile(r"\s#")
_BETWEEN_ADDRESSES = re.compile(r"[,;]?\s+|[,;](?=https?://)")
# One space may be part of a file's name, but not after a slash or a comma, and two never are.
_BREAKS_A_URL = re.compile(r"[\x00-\x1f\x7f-\x9f\ufffd]|[/,;\s]\s")
_HOSTNAME = re.compile(r"[\w.-]+|\[.*\]")  # the URL parser also lets commas and quotes pass


@dataclass(slots=True)
class SeedList:
    urls: list[str]
    problems: list[str]  # one for each entry that was left out


def read_seed_list(data: bytes, name: str) -> SeedList:
    """Raises InvalidInput only if the file as a whole is no list. `name` is for messages."""
    if len(data) > MAX_SEED_LIST_BYTES:
        raise InvalidInput(f"{name} is larger than {MAX_SEED_LIST_BYTES >> 20} MiB")
    written = read_lines(data, name)
    lines = [line if line.isascii() else _NOT_UTF_8.sub(_as_western, line) for line in written]

    urls: dict[str, None] = {}
    problems = []
    for number, text in address_cells(lines):
        line = lines[number - 1]
        seeds = list(map(_seed, _addresses(text)))
        if line != written[number - 1] and not _looks_western(text):
            problem = "is in an unknown encoding; save the file as UTF-8"
        elif all(seeds):
            urls.update(dict.fromkeys(filter(None, seeds)))
            continue
        else:
            problem = _NOT_A_URL
        problems.append(f"{name}, line {number}: {_quote(text, line)} {problem}")
    return SeedList(list(urls), problems)


def _addresses(text: str) -> list[str]:
    """Less a comment at its end; and taken apart, if it is nothing but addresses."""
    if _ONE_WORD.fullmatch(text):
        return [text]
    text = unwrap(_REMARK.split(text, maxsplit=1)[0])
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


def _as_western(undecoded: re.Match[str]) -> str:
    return undecoded[0].encode(errors="surrogateescape").decode("cp1252", "replace")


def _looks_western(text: str) -> bool:
    """Read as Windows-1252, other encodings give symbols, or long runs of accented letters."""
    return all(len(run) <= 2 and run.isalpha() for run in re.findall(r"[^\x00-\x7f]+", text))


def _quote(text: str, line: str) -> str:
    # A delimiter inside a password leaves a cell with half of it, and no `@` to tell by.
    if "@" not in text and text not in hide_password(line):
        text = line
    hidden = hide_password(text)
    return repr(hidden if len(hidden) <= _LONGEST_QUOTE else hidden[:_LONGEST_QUOTE] + "...")
