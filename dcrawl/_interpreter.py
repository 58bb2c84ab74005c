"""How to start a module of dcrawl in a new interpreter that imports what this one does."""

import os
import sys

# Where dcrawl's own imports were found. A folder that joins `sys.path` later, as the current one
# does for handlers, may hold files that are named like modules.
_IMPORT_PATH = os.pathsep.join(map(os.path.abspath, sys.path))


def command_for(module: str) -> list[str]:
    return [sys.executable, "-P", "-m", module]  # -P keeps the current folder off the path


def environment(**more: str) -> dict[str, str]:
    return os.environ | {"PYTHONPATH": _IMPORT_PATH} | more
