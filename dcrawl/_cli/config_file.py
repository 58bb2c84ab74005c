"""Reads the TOML file of --config. No error quotes a value, since any may hold a secret."""

import difflib
import os
import re
import tomllib
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from dcrawl._files import looks_like_path, read_file
from dcrawl._inputs.lines import read_lines
from dcrawl._model.errors import InvalidInput, InvalidOption
from dcrawl._model.options import Options
from dcrawl._model.validators import texts
from dcrawl._results.files import is_stream

_MAX_BYTES = 16 * 1024 * 1024
_REFERENCE = re.compile(r"\$\$\{|\$\{(?:([A-Za-z_][A-Za-z0-9_]*)\})?")
_ALIASES = {"headers": "header"}  # as in Python
_PATHS = "input", "output", "cookies", "cacert", "warc", "since", "spider"
# What the command line also replaces in the file, when it has this key.
_DISPLACES = {
    "urls": ("input", "url_column", "keep"),
    "input": ("urls",),
    "resume": ("overwrite",),
    "overwrite": ("resume",),
}
# By the name of click's type.
_KINDS: dict[str, tuple[Any, str]] = {
    "boolean": (bool, "true or false"),
    "integer": (int, "a whole number"),
    "float": (int | float, "a number"),
}


class ConfigFile:
    def __init__(self, path: str, described: Sequence[click.Command]) -> None:
        self._name = path
        self._folder = "" if is_stream(Path(path)) else str(Path(path).expanduser().parent)
        lines, _ = read_lines(read_file(path, _MAX_BYTES), path)
        try:
            table = tomllib.loads("\n".join(lines))
        except (ValueError, RecursionError) as error:
            raise InvalidInput(f"{path} is not valid TOML: {error}") from None

        keys = {_key_of(param) for command in described for param in command.params}
        known = keys - {"config", *(f"no_{key}" for key in keys)}
        self._table: dict[str, Any] = {}
        for written, value in table.items():
            key = _ALIASES.get(written, written)
            if key not in known:
                near = difflib.get_close_matches(key, known, 1)
                hint = f"; did you mean {near[0]}?" if near else ""
                raise InvalidInput(f"{path}: {written!r} is not an option{hint}")
            if key in self._table:
                raise self._error(key, "is given twice, under two names")
            self._table[key] = value

    def values_for(self, context: click.Context, only: Collection[str]) -> dict[str, Any]:
        """Return by name the values of those parameters that the command line has left out."""
        params = {_key_of(param): param for param in context.command.params}
        typed = {
            key
            for key, param in params.items()
            if context.get_parameter_source(str(param.name)) is ParameterSource.COMMANDLINE
        }
        # With -i, the file's columns still apply.
        displacing = typed - {"urls"} if "input" in typed else typed
        displacing = {key for key in displacing if f"no_{key}" not in typed}
        left_out = typed.union(*(_DISPLACES.get(key, ()) for key in displacing))
        values = {}
        for key in self._table:
            if key in params and key not in left_out and (not only or key in only):
                name = str(params[key].name)
                values[name] = self._value(key, params[key], context)
                context.set_parameter_source(name, ParameterSource.DEFAULT_MAP)
        return values

    def _value(self, key: str, param: click.Parameter, context: click.Context) -> Any:
        written = self._table[key]
        value = self._expanded(key, written)
        has_variables = value != written
        if key in _PATHS:
            paths = value if isinstance(value, list) else [value]
            paths = [self._located(key, p) if isinstance(p, str) else p for p in paths]
            value = paths if isinstance(value, list) else paths[0]
        try:
            return _checked(key, value, has_variables, param, context)
        except (ValueError, click.BadParameter) as error:
            problem = error.problem if isinstance(error, InvalidOption) else str(error)
            if problem.startswith("must "):
                problem = problem.partition(", not ")[0]
            elif has_variables:
                problem = "is not valid with the values of its variables"
            raise self._error(key, problem) from None

    def _expanded(self, key: str, value: Any) -> Any:
        def look_up(reference: re.Match[str]) -> str:
            if reference[0] == "$${":
                return "${"
            if (name := reference[1]) is None:
                raise self._error(key, "has a ${ that is no ${NAME}: write $${ for the text itself")
            if name not in os.environ:
                raise self._error(key, f"needs the environment variable {name}, which is not set")
            return os.environ[name]

        if isinstance(value, list):
            return [self._expanded(key, item) for item in value]
        if isinstance(value, dict):
            return {name: self._expanded(key, item) for name, item in value.items()}
        return _REFERENCE.sub(look_up, value) if isinstance(value, str) else value

    def _located(self, key: str, given: str) -> str:
        """Make a path relative to the file. Leave URLs, PEM text and names as they are."""
        path = os.path.join(self._folder, os.path.expanduser(given))  # noqa: PTH111, PTH118
        if key == "since":
            is_path = looks_like_path(given) or Path(path).is_file()
        elif key == "spider":
            is_path = "/" in given or given.endswith(".py")
        else:
            is_path = given not in ("", "-") and "://" not in given and "\n" not in given
        return path if is_path else given

    def _error(self, key: str, problem: str) -> InvalidInput:
        return InvalidInput(f"{self._name}: {key} {problem}")


def _key_of(param: click.Parameter) -> str:
    """Return a crawl option's Python name, or for any other parameter its flag in that style."""
    if param.name in Options.declarations():
        return str(param.name)
    return max(param.opts, key=len).removeprefix("--").replace("-", "_")


def _checked(
    key: str, value: Any, has_variables: bool, param: click.Parameter, context: click.Context
) -> Any:
    """Return the value as the command takes it. A variable can hold a number, or true or false."""
    kind, in_words = _KINDS.get(param.type.name, (str, "a string"))
    if has_variables and kind is not str and isinstance(value, str):
        try:
            value = param.type.convert(value, param, context)
        except click.BadParameter:
            raise ValueError(f"must be {in_words}") from None
    option = Options.declarations().get(key) if key != "spider" else None  # here that is a file
    if (param.multiple or param.nargs != 1) and not option:
        value = texts(value)
    elif not param.multiple and (
        not isinstance(value, kind) or isinstance(value, bool) != (kind is bool)
    ):
        raise ValueError(f"must be {in_words}")
    return option.check(value) if option else param.process_value(context, value)
