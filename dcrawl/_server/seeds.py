"""The seeds of a request: a list of URLs, pasted text or an uploaded file."""

import base64
from collections.abc import Sequence
from typing import Any

from dcrawl._inputs.seed_list import SeedList, parse_rows, read_seed_list
from dcrawl._model.errors import InvalidInput, InvalidOption
from dcrawl._model.options import Options
from dcrawl._server.messages import HttpError
from dcrawl._words import counted

SEED_FIELDS = ("urls", "file", "url_column", "keep")

_MOST_PROBLEMS = 1000


def read_seeds(body: dict[str, Any], usual_keep: Sequence[str] = ()) -> SeedList:
    """Read `urls` and `file`. The columns are those of the file, or else of the text in `urls`."""
    urls, file, url_column, keep = map(body.get, SEED_FIELDS)
    keep = Options.parse({"keep": keep}).keep
    if not isinstance(url_column, str | None):
        raise InvalidOption("url_column", "must be a column's heading or number, as a string")
    if file is None and not isinstance(urls, str) and (url_column or keep):
        raise InvalidOption("keep" if keep else "url_column", "needs a file, or text in urls")

    columns = url_column, keep, usual_keep
    if isinstance(urls, str):
        seeds = _read_list("urls", urls.encode(), *(columns if file is None else ()))
    else:
        seeds = _read_entries(urls)
    if file is not None:
        uploaded = _read_list("file", _decode(file), *columns)
        seeds = SeedList(seeds.rows + uploaded.rows, seeds.problems + uploaded.problems)

    if (more := len(seeds.problems) - _MOST_PROBLEMS) > 0:
        seeds.problems[_MOST_PROBLEMS:] = [f"there is no valid URL on {counted(more, 'more line')}"]
    if not any(row.seed for row in seeds.rows):
        field = "urls" if file is None else "file"
        raise HttpError(422, f"{field} must have at least one URL", field, seeds.problems)
    if any(row.seed and "***@" in row.input for row in seeds.rows):
        seeds.problems.append("a login in a URL is not sent; give it with --user")
    return seeds


def _read_entries(urls: object) -> SeedList:
    if not isinstance(urls, list | None):
        raise InvalidOption("urls", "must be a list of URLs, or text with one on each line")
    rows = []
    for number, url in enumerate(urls or (), 1):
        try:
            rows += parse_rows([url])
        except InvalidInput as error:
            raise InvalidOption("urls", f"entry {number}: {error}") from None
    return SeedList(rows, [])


def _read_list(field: str, data: bytes, *columns: Any) -> SeedList:
    try:
        return read_seed_list(data, field, *columns)
    except InvalidInput as error:
        raise HttpError(422, str(error), field) from None


def _decode(file: Any) -> bytes:
    try:
        return base64.b64decode(file, validate=True)
    except (TypeError, ValueError):
        raise InvalidOption("file", "must be the bytes of a file in Base64, on one line") from None
