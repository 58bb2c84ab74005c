"""Makes the words of an error fit to be stored in a record, which anyone may get to read."""

import re

_LONGEST = 500

# A URL's login and its query, either of which may be a password or a key.
_SECRETS = re.compile(r"(?<=://)\S*@|(?<=\S)\?[^\s?=]*=[^\s'\"]*")


def tidy(text: str) -> str:
    """Return the text as one short line that can be encoded, without the secrets of its URLs."""
    line = " ".join(_SECRETS.sub("", text[: 10 * _LONGEST]).split())
    return line[:_LONGEST].encode(errors="replace").decode()


def describe(error: BaseException) -> str:
    """Return the exception's type and message."""
    return tidy(f"{type(error).__name__}: {error}").removesuffix(":")
