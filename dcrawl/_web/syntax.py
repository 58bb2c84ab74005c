"""The tokenizer of WHATWG HTML as patterns, for markup that has been put in lower case.

Each pattern matches whatever it meets, up to the end of the page if need be, and never goes back.
That keeps the cost linear. Each possessive loop repeats an atomic group, since Python before 3.11.5
loses its place in any other.
"""

import re
from collections.abc import Set
from functools import cache

_SPACE = r"\t\n\f\r\ "
_NAME_ENDS = rf"(?=[{_SPACE}/>])"
_EQUALS = rf"[{_SPACE}]*+ = [{_SPACE}]*+"
_VALUE = rf"""(?: "[^"]*+"? | '[^']*+'? | [^{_SPACE}>]*+ )"""
_ATTRIBUTE = rf"(?> [{_SPACE}/]*+ [^{_SPACE}/>][^{_SPACE}/>=]*+ (?: {_EQUALS} {_VALUE} | ) )"

# What may follow a `<`.
_TAG = rf"[a-z][^{_SPACE}/>]*+ (?: > | {_ATTRIBUTE}*+ )"
_COMMENT = r"!-- (?: -?> | .*?--!?> | .* )"
_CDATA = r"!\[cdata\[ (?: .*?\]\]> | .* )"
_BOGUS_COMMENT = r"[!?/] [^>]*+"
_INSTRUCTION = r"\? (?: .*?\?> | .* )"
_DECLARATION = r"""! (?> [^>\["']++ | "[^"]*+"? | '[^']*+'? )*+"""

HTML = f"{_TAG} | /{_TAG} | {_COMMENT} | {_BOGUS_COMMENT}"
SVG = f"{_CDATA} | {HTML}"
XML = f"{_TAG} | {_COMMENT} | {_CDATA} | {_INSTRUCTION} | {_DECLARATION}"

# Shortcuts for what most markup looks like. They halve the time, and change no result.
_COMMON = {*b"span div li p td tr code ul img em strong br dt dd option b i".split()}
_PLAIN_ATTRIBUTE = r"""(?> \ [a-z-]++ = "[^"]*+" )"""
_OTHER_ATTRIBUTES = rf"(?> (?!\ href=|\ rel=) {_PLAIN_ATTRIBUTE} )*+"
_PLAIN_LINK = rf"""
    (?: \ href=" | {_OTHER_ATTRIBUTES} \ href=" ) (?P<href>[^"&\0-\x1f]*+) "
    (?: > | {_OTHER_ATTRIBUTES} > )"""

_TAGS_AT_A_TIME = 1000  # a match holds the interpreter's lock, and other threads must get to run

# Within `<!--`, a script may write a whole script of its own, whose end tag does not end it.
_WRITTEN_SCRIPT = rf"""
    <script{_NAME_ENDS} (?> [^<-]++ | (?!-->|</script{_NAME_ENDS}). )*+ (?: </script | )"""
_SCRIPT_COMMENT = rf"""
    <!(?=--) (?> [^<-]++ | {_WRITTEN_SCRIPT} | (?!-->|</script{_NAME_ENDS}). )*+"""


def next_tag(dialect: str, starts: Set[bytes], ends: Set[bytes]) -> re.Pattern[bytes]:
    """Passes over other markup, then takes a start tag or an end tag with one of these names.

    The last group tells what it took: `href` for a plain link, `closing` for any other tag, and
    none if it stopped short of one.
    """
    prefix = r"(?> [\w.-]++ : | )" if dialect == XML else ""
    wanted = rf"(?: {prefix} {_any(starts)} | / {prefix} {_any(ends)} ) {_NAME_ENDS}"
    common = _any(_COMMON - starts - ends)
    shortcuts = rf"/{common}> | {common} (?: > | {_PLAIN_ATTRIBUTE} (?:>|{_PLAIN_ATTRIBUTE}*+>) )"
    other = rf"/a> | (?!a\ |{wanted}) (?: {dialect} | )"
    return _compile(rf"""
        [^<]*+
        (?> < (?: {shortcuts} | {other} ) [^<]*+ ){{0,{_TAGS_AT_A_TIME}}}+
        (?: <a {_PLAIN_LINK}
          | < (?={wanted}) (?P<slash>/?) {prefix} (?P<name>[a-z0-9]++)
              (?P<attributes>{_ATTRIBUTE}*+) (?P<closing> [{_SPACE}/]*+ >? )
          | )""")


@cache
def attribute(name: str) -> re.Pattern[bytes]:
    """Finds the first of a tag's attributes that has this name. Its `value` keeps its quotes."""
    named = rf"[{_SPACE}/]*+ {name} (?![^{_SPACE}/>=])"
    return _compile(rf"""
        (?> (?!{named}) {_ATTRIBUTE} )*+ {named} (?: {_EQUALS} (?P<value>{_VALUE}) | )""")


def end_of_text(name: bytes, markup: bytes, start: int) -> int:
    """Where the content ends of an element, such as `style`, in which tags are mere text."""
    text = _text(name).match(markup, start)
    assert text
    return text.end()


@cache
def _text(name: bytes) -> re.Pattern[bytes]:
    if name == b"plaintext":
        return _compile(".*")
    comment = f"{_SCRIPT_COMMENT} |" if name == b"script" else ""
    return _compile(rf"(?> [^<]++ | {comment} <(?!/{name.decode()}{_NAME_ENDS}) )*+")


def _any(names: Set[bytes]) -> str:
    return f"(?:{b'|'.join(sorted(names)).decode()})"


def _compile(pattern: str) -> re.Pattern[bytes]:
    return re.compile(pattern.encode(), re.DOTALL | re.VERBOSE)
