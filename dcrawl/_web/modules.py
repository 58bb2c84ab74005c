"""Finds a JavaScript module's static imports, and what an import map does to them.

It may miss an import, but never takes a comment, a string or a pattern for one. Whether a `/`
begins a pattern can depend on the grammar, so the search ends where that would matter.
"""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

_COMMENT = r"(?: //[^\n\r]*+ | /\* .*? (?: \*/ | \Z ) )"
_GAP = rf"(?> \s++ | {_COMMENT} )*+"
_NAMES = rf"(?> [\w$\s,]++ | {_COMMENT} )*+"
_CLAUSE_PART = rf"(?!from {_GAP} ['\"]) (?> [\w$]++ | [\s,*]++ | \{{ {_NAMES} \}} | {_COMMENT} )"
_FROM = rf"(?: import \b | export (?= {_GAP} [*{{] ) ) (?: {_CLAUSE_PART} ){{1,20}}+ from"
_TOKEN = re.compile(
    rf"""(?<![\w$.\#]) (?: import | {_FROM} ) {_GAP}
            (?P<quote> ["'] ) (?P<specifier> [^"'\\\n]*+ ) (?P=quote)
        | (?P<comment> {_COMMENT} )
        | " (?: [^"\\\n]++ | \\. )*+ "?
        | ' (?: [^'\\\n]++ | \\. )*+ '?
        | [`{{}}/]""",
    re.VERBOSE | re.DOTALL,
)
_REST_OF_TEMPLATE = re.compile(r"(?: [^`\\$]++ | \\. | \$(?!\{) )*+ (` | \$\{)?", re.VERBOSE | re.S)
_REST_OF_PATTERN = re.compile(
    r"(?: [^/\\\[\n]++ | \\. | \[ (?: [^\]\\\n]++ | \\. )*+ \] )*+ /", re.VERBOSE
)
_BEFORE_PATTERN = re.compile(
    r"""(?: [(,=:\[!&|?{;*%<>~^] | (?<!\+)\+ | (?<!-)- | (?<![\w$.])
        (?: return | typeof | case | default | in | of | do | else | void | throw | yield | await )
    ) \Z""",
    re.VERBOSE,
)
_BEFORE_EITHER = ")", "}", "++", "--"
_OPENS_SOMETHING = re.compile(r"""["'`{}]|/[/*]""")
_URL_LIKE = "/", "./", "../", "http://", "https://"


class ImportMap(NamedTuple):
    urls: list[str]  # of the modules that it names, as they are written
    remaps_urls: bool  # so an import of a URL may load another


def static_imports(source: str) -> Iterator[str]:
    """Yield the imports that are URLs, as they are written. Others need an import map."""
    braces: list[str] = []  # those that are open: `{`, or `${` in a template
    position, before = 0, ";"
    while token := _TOKEN.search(source, position):
        before = source[position : token.start()].rstrip()[-9:] or before
        text, position = token[0], token.end()
        if token["comment"]:
            continue
        if (specifier := token["specifier"]) and not braces and specifier.startswith(_URL_LIKE):
            yield specifier
        elif text == "{":
            braces.append(text)
        elif text == "`" or (text == "}" and braces and braces.pop() == "${"):
            rest = _REST_OF_TEMPLATE.match(source, position)
            assert rest
            position, text = rest.end(), rest[1] or ""
            braces += [text] if text == "${" else []
        elif text == "/" and (before.endswith(_BEFORE_EITHER) or _BEFORE_PATTERN.search(before)):
            rest = _REST_OF_PATTERN.match(source, position, position + 2000)
            if not before.endswith(_BEFORE_EITHER):
                if rest is None:
                    return
                position = rest.end()
            elif rest and _OPENS_SOMETHING.search(rest[0]):
                return
        before = text[-1:]


def read_import_map(text: str) -> ImportMap:
    try:
        parsed = json.loads(text)
        tables = [parsed.get("imports", {}), *parsed.get("scopes", {}).values()]
        entries = [entry for table in tables for entry in table.items()]
    except (ValueError, AttributeError, RecursionError):  # a browser ignores such a map
        return ImportMap([], remaps_urls=False)
    targets = [url for _, url in entries if isinstance(url, str) and url.startswith(_URL_LIKE)]
    return ImportMap(
        [url for url in targets if not url.endswith("/")],
        any(specifier.startswith(_URL_LIKE) for specifier, _ in entries),
    )
