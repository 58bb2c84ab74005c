"""The options of a crawl that `--resume` continues."""

import shlex
from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from dcrawl._model.declaration import flag_of
from dcrawl._model.errors import InvalidInput, InvalidOption
from dcrawl._model.options import Options, options_that
from dcrawl._results.metadata import Metadata


def resumed_options(first_run: Metadata, seeds: list[str], given: Mapping[str, Any]) -> Options:
    if seeds and set(seeds) != set(first_run.seeds):
        raise InvalidInput(
            f"the first run had other seeds ({first_run.seeds[0]} first): to resume it, give none"
        )
    before = Options.parse(first_run.options)
    options = Options.parse({**first_run.options, **given})
    for name in given.keys() - options_that(lambda option: option.may_change_on_resume):
        if (earlier := getattr(before, name)) != getattr(options, name):
            had = _as_typed(name, earlier) or "none"
            raise InvalidOption(name, f"contradicts the first run, which had {had}")
    for name in first_run.secrets:
        if name not in given:
            raise InvalidOption(name, "must be given again to resume: secrets are not saved")
    return options


def _as_typed(name: str, value: object) -> str:
    if isinstance(value, bool):
        return flag_of(name) if value else ""
    values = value if isinstance(value, tuple) else () if value is None else (value,)
    return " ".join(f"{flag_of(name)} {shlex.quote(str(one))}" for one in values)


def with_time_left(options: Options, seconds_spent: float) -> Options:
    if options.max_time is None:
        return options
    return replace(options, max_time=max(options.max_time - seconds_spent, 0.001))
