"""Assembles each Lua script from its file and the modules that it requires."""

import functools
import hashlib
import re
from pathlib import Path
from typing import NamedTuple

_FOLDER = Path(__file__).with_name("lua")
_COMMENT_LINE = re.compile(r"^ *--.*$", re.MULTILINE)
_REQUIRE = re.compile(r"\brequire\('(\w+)'\)")


class Script(NamedTuple):
    """The beginnings of the two commands that run a script. The second may fail with NOSCRIPT."""

    in_full: tuple[str, str]
    if_known: tuple[str, str]


@functools.cache
def load_script(name: str) -> Script:
    """Return the script of a name such as "site/exchange". Its modules are in "site/lib"."""
    library, entry_point = f"{name.partition('/')[0]}/lib", _read(name)
    modules: dict[str, str] = {}  # each after those that it requires

    def add_required_by(text: str) -> None:
        for module in _REQUIRE.findall(text):
            if module not in modules:
                add_required_by(body := _read(f"{library}/{module}"))
                modules[module] = f"modules.{module} = (function()\n{body}end)()\n"

    add_required_by(entry_point)
    # Comments are dropped, as Redis has no use for them.
    source = _COMMENT_LINE.sub("", "".join([_read("prelude"), *modules.values(), entry_point]))
    sha = hashlib.sha1(source.encode(), usedforsecurity=False).hexdigest()
    return Script(in_full=("EVAL", source), if_known=("EVALSHA", sha))


def _read(name: str) -> str:
    return (_FOLDER / f"{name}.lua").read_text("utf-8")
