"""Assembles the Lua scripts from their files."""

import functools
import hashlib
import re
from importlib import resources
from typing import NamedTuple

_INCLUDE = re.compile(r"^--include (\S+)$", re.MULTILINE)


class Script(NamedTuple):
    source: str
    sha: str


@functools.cache
def load_script(name: str) -> Script:
    source = _expand(name, set())
    return Script(source, hashlib.sha1(source.encode(), usedforsecurity=False).hexdigest())


def _expand(name: str, included: set[str]) -> str:
    """Redis has no `require`, so an `--include` line stands for that file, the first time only."""
    if name in included:
        return ""
    included.add(name)
    text = resources.files(__package__).joinpath(f"lua/{name}.lua").read_text("utf-8")
    return _INCLUDE.sub(lambda line: _expand(line[1], included), text)
