"""The seeds of a command: its arguments, and the lists that it names."""

import re
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from dcrawl._cli.console import print_stderr
from dcrawl._files import read_file, read_stream
from dcrawl._inputs.seed_list import MAX_SEED_LIST_BYTES, parse_rows, read_seed_list
from dcrawl._model.errors import InvalidInput
from dcrawl._model.seed_row import SeedRow

_LINES_WORTH_A_MESSAGE = 200_000
_LOGIN_IN_URL = re.compile(r"https?://[^/@]*:[^/@]*@", re.IGNORECASE)


def gather_rows(
    urls: Sequence[str],
    lists: Sequence[str],
    url_column: str | None,
    keep: Sequence[str] = (),
    usual_keep: Sequence[str] = (),
) -> list[SeedRow]:
    if url_column and not lists:
        raise InvalidInput("--url-column needs -i FILE")
    if keep and urls and not lists:
        raise InvalidInput("--keep needs -i FILE")
    rows = parse_rows(urls, are_typed=True) if urls else []
    for path in lists:
        if path == "-":
            path = "standard input"
            data = read_stream(sys.stdin.buffer, path, MAX_SEED_LIST_BYTES)
        else:
            data = read_file(path, MAX_SEED_LIST_BYTES)
        if (lines := data.count(b"\n")) >= _LINES_WORTH_A_MESSAGE:
            print_stderr(f"dcrawl: reading {lines:,} lines of {path}")
        seed_list = read_seed_list(data, path, url_column, keep, usual_keep)
        print_stderr(*(f"dcrawl: {problem}" for problem in seed_list.problems))
        rows += seed_list.rows
    if lists and not any(row.seed for row in rows):
        raise InvalidInput(f"there is no URL in {', '.join(lists)}")
    warn_of_login(urls)
    return rows


def warn_of_routes(rows: Sequence[SeedRow], given: Mapping[str, Any]) -> None:
    routed = (row.seed for row in rows if row.seed and "#" in row.seed)
    if not given.get("hash_routes") and (seed := next(routed, None)):
        print_stderr(f"dcrawl: the route in {seed} is left out; to crawl it, add --hash-routes")


def warn_of_login(urls: Sequence[str]) -> None:
    if any(map(_LOGIN_IN_URL.match, urls)):
        print_stderr("dcrawl: a login in a URL is not sent; give it with --user")
