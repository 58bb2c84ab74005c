"""Finds the URLs that CSS makes a browser load: imports, images, fonts and cursors.

tinycss2 reads about a megabyte a second, and most of a sheet names no URL. So a pattern first
splits the text into statements, and only those that may name one are tokenized.
"""

import contextlib
import re
from collections.abc import Iterator

import tinycss2
from tinycss2.ast import FunctionBlock, Node, StringToken, URLToken

from dcrawl._web.documents import suffix_of

# A declaration or an at-rule such as `@import`, or else with `{` what stands before a block.
_STATEMENT = re.compile(
    r"""[;{}\s]*+ (?P<text> (?:
          [^;{}"'/\\(]++
        | /\* .*? (?: \*/ | \Z )
        | " (?: [^"\\\n]++ | \\. )*+ "?
        | ' (?: [^'\\\n]++ | \\. )*+ '?
        | (?<=url) \( (?! \s*+ ["'] ) (?: [^)\\]++ | \\. )*+
        | \\.
        | [/\\(]
    )*+ ) (?P<opens_block> \{ )?""",
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)
_MAY_NAME_URL = re.compile(
    r"""url\( (?! \s*+ ["']? (?: data: | \# ) ) | image-set\( | @import
    | \\ \w{1,6} \s? [\w-]{0,9} \s? [("']  # one of those with an escape
    """,
    re.VERBOSE | re.IGNORECASE,
)
_WITH_URLS_AS_STRINGS = {"url", "image-set", "-webkit-image-set"}
_NEVER_LOADING = {"namespace", "behavior", "-ms-behavior", "-moz-binding"}
_OBSOLETE_FONTS = {"eot", "svg"}  # sheets still name them, but no browser asks for them


def urls_in_css(css: str) -> Iterator[str]:
    """Yield the URLs in a style sheet or a `style` attribute, as they are written."""
    if not _MAY_NAME_URL.search(css):
        return
    for statement in _STATEMENT.finditer(css):
        if not statement["opens_block"] and _MAY_NAME_URL.search(statement["text"]):
            with contextlib.suppress(ValueError):  # a number with more digits than `int` takes
                yield from _urls_in_statement(statement["text"])


def _urls_in_statement(text: str) -> Iterator[str]:
    tokens = tinycss2.parse_component_value_list(text, skip_comments=True)
    tokens = [token for token in tokens if token.type != "whitespace" and token != "<!--"]
    name = getattr(tokens[0], "lower_value", "") if tokens else ""
    if name in _NEVER_LOADING:
        return
    is_import = name == "import" and tokens[0].type == "at-keyword"
    for url in _urls_among(tokens[1:2] if is_import else tokens, are_strings_urls=is_import):
        if not (name == "src" and suffix_of(url.partition("#")[0]) in _OBSOLETE_FONTS):
            yield url


def _urls_among(tokens: list[Node], are_strings_urls: bool) -> Iterator[str]:
    stack = [(token, are_strings_urls) for token in reversed(tokens)]  # functions nest to any depth
    while stack:
        token, may_be_string = stack.pop()
        if isinstance(token, URLToken) or (may_be_string and isinstance(token, StringToken)):
            yield token.value
        elif isinstance(token, FunctionBlock):
            takes_strings = token.lower_name in _WITH_URLS_AS_STRINGS
            stack += ((argument, takes_strings) for argument in reversed(token.arguments))
