"""Matching text as people type it, against URLs, titles and names as they are stored."""

import contextlib
import re
import unicodedata
from urllib.parse import unquote

from dcrawl._model.errors import InvalidInput
from dcrawl._web.urls import hostname_of, parse_seed

_SCHEME = re.compile(r"\Ahttps?:(?=//.)")
_PUNYCODE = re.compile(r"\bxn--([a-z0-9-]{1,59})")
_ACCENTS = re.compile("[\u0300-\u036f]")
# Phones type curly quotes and dashes, and copied text has characters that nobody sees.
_PLAIN = str.maketrans(
    "\u2018\u2019\u201c\u201d\u2010\u2013\u2014",
    "''\"\"---",
    "\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff",
)


def fold(text: str) -> str:
    """Give a text one form, whatever its case, escapes, composition of accents or spaces."""
    text = _PUNYCODE.sub(_decode_label, unquote(text, errors="backslashreplace").lower())
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).casefold().translate(_PLAIN)
    return " ".join(text.split())


def _decode_label(label: re.Match[str]) -> str:
    try:
        return label[1].encode().decode("punycode")
    except UnicodeError:
        return label[0]


class Search:
    """What a person has typed into a search box.

    Without accents, it also finds letters that have them. A whole URL finds its page under either
    scheme, and its site.
    """

    def __init__(self, typed: str = "") -> None:
        self.text = fold(typed)
        self._parts = {_SCHEME.sub("", self.text)}
        self._host = ""
        if "/" in self.text or ":" in self.text:
            with contextlib.suppress(InvalidInput):
                url = parse_seed(typed)
                self._host = hostname_of(url)
                if _SCHEME.match(self.text):
                    self._parts.add(_SCHEME.sub("", fold(url)))
        self._ignores_accents = _without_accents(self.text) == self.text

    def finds(self, *texts: str | None) -> bool:
        """Whether it is a part of one of the texts."""
        if not self.text:
            return True
        folded = "\n".join(map(fold, filter(None, texts)))
        if self._ignores_accents and not folded.isascii():
            folded = _without_accents(folded)
        return any(part in folded for part in self._parts)

    def finds_site(self, site: str) -> bool:
        """Whether it is a part of the site's name, or a URL on its host or a subdomain."""
        if self._host and f".{self._host}".endswith(f".{site.removeprefix('www.')}"):
            return True
        if "xn--" in site:
            return self.finds(f"//{site}")
        return any(part in f"//{site}" for part in self._parts)  # such a name needs no folding


def _without_accents(text: str) -> str:
    return unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFD", text)))
