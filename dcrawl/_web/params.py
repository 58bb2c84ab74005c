"""Parameters that do not tell pages apart, such as those for tracking and sessions."""

import fnmatch
import re
from collections.abc import Sequence
from urllib.parse import unquote

from dcrawl._web.hash_routes import with_route
from dcrawl._web.urls import normalize, origin_of

_PATH_PARAMETER = re.compile(r";([^/;=]*)=[^/;]*")


class ParamFilter:
    """Removes from a normalised URL the parameters whose names match a glob, in any case."""

    def __init__(self, globs: Sequence[str]) -> None:
        patterns = "|".join(fnmatch.translate(_with_literal_brackets(glob)) for glob in globs)
        self._names = re.compile(patterns or "(?!)", re.IGNORECASE)

    def __call__(self, url: str) -> str:
        if "#" in url:  # a route may have a query of its own
            url, _, route = url.partition("#")
            path, mark, query = route.partition("?")
            return with_route(self(url), f"#{path}{self(mark + query)}")
        address, mark, query = url.partition("?")
        if ";" in address:
            address = self._without_path_parameters(address)
        if query:
            kept = [pair for pair in query.split("&") if not self._matches(pair.partition("=")[0])]
            remaining = "&".join(kept)
            if remaining != query:
                mark, query = ("?" if remaining else ""), remaining
        return address + mark + query

    def _without_path_parameters(self, address: str) -> str:
        origin = origin_of(address)
        path = _PATH_PARAMETER.sub(
            lambda parameter: "" if self._matches(parameter[1]) else parameter[0],
            address[len(origin) :],
        )
        if origin + path == address:
            return address
        return normalize(origin + path) or address  # `/a/..;sid=1` has become `/a/..`

    def _matches(self, name: str) -> bool:
        names = self._names
        return bool(name and (names.match(name) or ("%" in name and names.match(unquote(name)))))


def _with_literal_brackets(glob: str) -> str:
    """Escape brackets, which are literal in a parameter's name such as `filter[color]`."""
    return glob.replace("[", "[[]")
