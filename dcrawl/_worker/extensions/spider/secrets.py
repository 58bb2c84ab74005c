"""Keeps secrets, such as the values of --arg, out of the records and logs of users' code."""

import re
from collections.abc import Iterable, Mapping
from urllib.parse import quote, quote_plus

_SHORTEST_SECRET = 4

# An argument's name between two NULs, which no header that a spider sets can hold.
_PLACEHOLDER = re.compile("\0([^\0]*)\0")


def masked(text: str, secrets: Iterable[str]) -> str:
    """Replace each secret with stars, also where it is spelled as in a URL or by `repr`."""
    spellings = {
        spelling
        for secret in secrets
        for spelling in (secret, quote(secret), quote_plus(secret), repr(secret)[1:-1])
        if len(spelling) >= _SHORTEST_SECRET
    }
    for spelling in sorted(spellings, key=len, reverse=True):
        text = text.replace(spelling, "***")
    return text


def with_placeholders(headers: dict[str, str], args: Mapping[str, str]) -> dict[str, str]:
    """Return a Follow's headers as they are stored, with each argument's name for its value."""
    names = {value: name for name, value in args.items() if len(value) >= _SHORTEST_SECRET}
    if not (headers and names):
        return headers
    values = re.compile("|".join(map(re.escape, sorted(names, key=len, reverse=True))))
    return {
        # The Content-Type is needed to tell whether two bodies are the same.
        name: text if name == "Content-Type" else values.sub(lambda m: f"\0{names[m[0]]}\0", text)
        for name, text in headers.items()
    }


def with_values(headers: Mapping[str, str], args: Mapping[str, str]) -> dict[str, str]:
    """Return the headers as they are sent. This undoes `with_placeholders`."""
    return {
        name: _PLACEHOLDER.sub(lambda found: args.get(found[1], ""), text)
        for name, text in headers.items()
    }
