"""Finds the TeX in a page's text, and writes a formula so that it cannot be read as markup."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

_ENVIRONMENT = r"\{(?:align|alignat|eqnarray|equation|gather|multline)\*?\}"
# Each kind gives up at the next delimiter of its own, so that the text is read only a few times.
_DELIMITED = re.compile(
    rf"""(?=[\\$])(?<!\\)(?: \\\( (?P<inline> (?:[^\\]|\\[^()])++ ) \\\)
       | \\\[ (?P<display> (?:[^\\]|\\[^\[\]])++ ) \\\]
       | (?P<environment> \\begin{_ENVIRONMENT}
           (?:(?!\\(?:begin|end){_ENVIRONMENT}).)++ \\end{_ENVIRONMENT} )
       | \$\$ (?P<dollars> (?:[^$\\]|\\.)++ ) \$\$
       | (?<![\w$]) \$ (?!\s) (?P<dollar> (?:[^$\\]|\\.)++ ) (?<!\s) \$ (?![\w$]) )""",
    re.VERBOSE | re.DOTALL,
)
_SURELY_TEX = re.compile(r"\\[a-zA-Z]{2}|[\w)}][\^_][\w{\\]|\w ?= ?[\w-]")
_ONLY_SYMBOLS = re.compile(r"[ |-]*+\w(?:[ |()+*/<>,-]++\w)*+[ |)]*+")  # such as "n + 1"
_PRICE = re.compile(r"[\d.,]++[a-zA-Z]?(?:[-/,]\Z|[,;]? [a-zA-Z]{2})")
_TYPESETTERS = (b"MathJax", b"mathjax", b"katex", b"arithmatex", b'class="math', b"<math-renderer")
_OPENS_DISPLAY = re.compile(r"\s*+(?:\\\[|\$\$|\\begin\{)")

_COMMENT = re.compile(r"(\\.)|%[^\n]*+(\n)?")
_STYLE = re.compile(r"\{\\(?:display|text)style (.*)\}")  # as Wikipedia wraps every formula
_NESTED = re.compile(r"(\\.)|\$((?:[^$\\]|\\.)++)\$|\$|\\\Z")
# With these commands, a renderer of TeX would make links and set attributes.
_MAKES_HTML = re.compile(
    r"\\(?:href|url|html[A-Z]\w*+|class|cssId|style|data|includegraphics|require|unicode|mmlToken)"
    r"(?![a-zA-Z])(?: ?\{[^{}]*+\})?"
)
_BEGINS_MARKUP = re.compile(r"<(?=[a-zA-Z/!?]|[^\s<>@]*+@)|\](?=[(:])")


class Formula(NamedTuple):
    tex: str
    is_display: bool

    def delimited(self) -> str:
        """Return one line between dollar signs, which holds no tag, link, code span or other `$`.

        A reader of Markdown that knows no formulas reads this as any other text. Spaces mean
        nothing in TeX, so they can break up what would be markup.
        """
        tex = " ".join(_COMMENT.sub(_without_comment, self.tex).split())
        if wrapped := _STYLE.fullmatch(tex):
            tex = wrapped[1]
        tex = _MAKES_HTML.sub(" ", tex).replace("`", "\N{LEFT SINGLE QUOTATION MARK}").strip()
        tex = _BEGINS_MARKUP.sub(r"\g<0> ", _NESTED.sub(_without_dollars, tex)).strip()
        delimiter = "$$" if self.is_display else "$"
        return tex and f"{delimiter}{tex}{'{}' if tex[-1] == chr(92) else ''}{delimiter}"


def undelimited(written: str) -> str:
    """Return the TeX of a formula that may stand between delimiters."""
    tex = written.strip()
    for start, end in (("\\(", "\\)"), ("\\[", "\\]"), ("$$", "$$"), ("$", "$")):
        if tex.startswith(start) and tex.endswith(end):
            return tex[len(start) : -len(end)]
    return tex


def _without_comment(found: re.Match[str]) -> str:
    return found[1] or (" " if found[2] else re.sub(r"(?<!\\)%", r"\\%", found[0]))


def _without_dollars(found: re.Match[str]) -> str:
    if found[2]:  # a formula within `\text`
        return rf"\({found[2]}\)"
    return found[1] or (r"\$" if found[0] == "$" else "")


class FormulaFinder:
    """Finds the formulas that a script would typeset in a page's text."""

    def __init__(self, markup: bytes) -> None:
        self._markup = markup

    def split(self, text: str) -> Iterator[str | Formula]:
        """Yield the text and the formulas in it, in turn."""
        start = 0
        for found in _DELIMITED.finditer(text):
            kind = found.lastgroup or ""
            if self._is_formula(found[kind], kind):
                yield text[start : found.start()]
                yield Formula(found[kind], kind not in ("inline", "dollar"))
                start = found.end()
        yield text[start:]

    def is_unfinished(self, first: str, last: str) -> bool:
        """Whether a run of text begins a displayed formula, and does not end it."""
        opening = _OPENS_DISPLAY.match(first[:100])
        if opening is None or not self._is_typeset:
            return False
        rest = first[max(opening.end(), len(first) - 200) :] + ("" if last is first else last)
        return not any(end in rest for end in ("\\]", "$$", "\\end{"))

    def _is_formula(self, tex: str, kind: str) -> bool:
        if kind == "dollar":
            return not _PRICE.match(tex) and self._is_typeset
        if kind == "environment":
            return self._is_typeset
        if kind == "inline" and _ONLY_SYMBOLS.fullmatch(tex):
            return True
        return _SURELY_TEX.search(tex) is not None or self._is_typeset

    @cached_property
    def _is_typeset(self) -> bool:
        return any(name in self._markup for name in _TYPESETTERS)
