"""The regular expressions of --include and --exclude, in the syntax of Python's `re`.

`re` itself can take years over `/(\\w+-?)+\\.pdf$` and a long URL, and cannot be interrupted.
So RE2 searches, in linear time. What RE2 lacks, such as lookahead, goes to `regex` with a timeout.
"""

import contextlib
import functools
import logging
import re
import unicodedata
from collections.abc import Callable, Iterable
from urllib.parse import unquote

from ada_url import idna_to_unicode

log = logging.getLogger("dcrawl")

_LONGEST_SEARCH = 0.1  # seconds

# What no normalised URL has: a character beyond ASCII, or a space. One in a set proves nothing.
_ESCAPE_OR_SET = re.compile(r"\\[^ ]|\[\^?\]?(?:\\.|[^\]\\])*\]")
_VERBOSE = re.compile(r"\(\?[a-z]*x")
_ESCAPED_TEXT = re.compile(r"(?:%[89a-f][0-9a-f])+|%20", re.IGNORECASE)
_PUNYCODE = re.compile(r"xn--[a-z0-9-]+")

# Punctuation that is no delimiter in a URL, and that browsers and sites escape or not as they like.
_PUNCTUATION = frozenset("[]{}<>|^`'\",")
_ESCAPE = re.compile(r"%([0-9a-f]{2})", re.IGNORECASE)
_ESCAPE_IN_PATTERN = re.compile(r"\\[^%]|\\?%([0-9a-f]{2})", re.IGNORECASE)
# As in `%5[BD]` and `[\w%]`, which are about how a URL is escaped.
_PART_OF_AN_ESCAPE = re.compile(r"%(?![0-9a-f]{2})|(?<!\\)\[[^\[\]]*%", re.IGNORECASE)

# Plain text to `re`, but a POSIX class or a fuzzy match to the other two.
_OTHER_SYNTAX = re.compile(r"\\N\{|\\.|(?P<plain>(?<=\[):|\{(?![\d,]*\}))")
_ODD_REPEAT = re.compile(r"\{,|[{,]0\d")  # RE2 takes `{,3}` and `{03}` for plain text
_WORD_CLASS = re.compile(r"\\[wWbB]")  # RE2 knows only the words of ASCII

_Search = Callable[[str], object]


class UrlPatterns:
    def __init__(self, patterns: Iterable[str]) -> None:
        self._searches = {pattern: _search_for(pattern) for pattern in patterns}

    def __bool__(self) -> bool:
        return bool(self._searches)

    def match(self, url: str) -> str | None:
        """Return the first pattern that is found in the URL. It may be the empty one."""
        for pattern, search in self._searches.items():
            if search(url):
                return pattern
        return None

    def __contains__(self, url: str) -> bool:
        return self.match(url) is not None


@functools.lru_cache(256)  # all sites of a crawl have the same patterns
def _search_for(pattern: str) -> _Search:
    """A pattern such as `/menü/` is searched for in the URL as an address bar shows it.

    No pattern is tried on both forms, since one that says "anything but" would match the other.
    """
    has_space = " " in _ESCAPE_OR_SET.sub("", pattern) and not _VERBOSE.search(pattern)
    if pattern.isascii() and not has_space:
        return _compile_for_any_escaping(pattern)
    search = _compile_for_any_escaping(_as_shown(pattern))
    return lambda url: search(_as_shown(url))


def _as_shown(text: str) -> str:
    text = _ESCAPED_TEXT.sub(lambda escapes: unquote(escapes[0]), text)
    text = _PUNYCODE.sub(lambda label: idna_to_unicode(label[0]), text)
    return unicodedata.normalize("NFC", text)


def _compile_for_any_escaping(pattern: str) -> _Search:
    """Spell the escapes of pattern and URL alike, so that `%5b`, `%5B` and `[` are the same."""
    if _PART_OF_AN_ESCAPE.search(pattern):
        return _compile(pattern)
    search = _compile(
        _ESCAPE_IN_PATTERN.sub(lambda m: re.escape(_respelled(m)) if m[1] else m[0], pattern)
    )
    return lambda url: search(_ESCAPE.sub(_respelled, url) if "%" in url else url)


def _respelled(escape: re.Match[str]) -> str:
    character = chr(int(escape[1], 16))
    return character if character in _PUNCTUATION else f"%{escape[1].upper()}"


def _compile(pattern: str) -> _Search:
    import re2

    portable = _OTHER_SYNTAX.sub(lambda m: f"\\{m[0]}" if m["plain"] else m[0], pattern)
    needs_unicode = not pattern.isascii() and _WORD_CLASS.search(pattern)
    if not (needs_unicode or _ODD_REPEAT.search(pattern)):
        options = re2.Options()
        options.log_errors, options.never_capture = False, True
        with contextlib.suppress(re2.error, UnicodeEncodeError):
            search = re2.compile(portable.encode(), options).search
            return lambda url: search(url.encode())
    return _with_timeout(portable)


def _with_timeout(pattern: str) -> _Search:
    import regex

    compiled = regex.compile(pattern)

    def search(url: str) -> object:
        try:
            return compiled.search(url, timeout=_LONGEST_SEARCH)
        except TimeoutError:
            log.warning("the pattern '%s' takes too long, and counts as not in %s", pattern, url)
            return None

    return search
