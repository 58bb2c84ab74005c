"""Translates MathML into TeX. Symbols such as π and ≤ stay, since renderers of TeX read them."""

import re
import unicodedata

from selectolax.lexbor import LexborNode

from dcrawl._content.idioms.nodes import children
from dcrawl._content.tree import names, one_line

MAX_DEPTH = 60  # what is nested deeper is read as text
TOKENS = names("mi mn mo ms mtext")

_UNSEEN = names("annotation annotation-xml mphantom none")
_FUNCTIONS = names("arccos arcsin arctan cos cosh cot det exp lim ln log max min sin sinh tan tanh")
_SPECIAL = {
    **{sign: f"\\{sign}" for sign in "#$%&_{}"},
    **dict.fromkeys("\u200b\u2061\u2062\u2063\u2064", ""),  # invisible operators
    "\\": r"\backslash ",
    "\N{MINUS SIGN}": "-",
    "∑": r"\sum ",
    "∏": r"\prod ",
    "∫": r"\int ",
}
_ESCAPES = str.maketrans(_SPECIAL)
_ACCENTS = {
    **dict.fromkeys("^\u02c6\u0302", "hat"),
    **dict.fromkeys("¯‾―\u02c9\u0304", "overline"),
    **dict.fromkeys("~\u02dc\u0303", "tilde"),
    **dict.fromkeys("→\u20d7", "vec"),
    "˙": "dot",
    "¨": "ddot",
}
_FONTS = {"bold": "mathbf", "double-struck": "mathbb", "fraktur": "mathfrak", "script": "mathcal"}
_SCRIPTS = {
    "msub": "_",
    "msup": "^",
    "msubsup": "_^",
    "munder": "_",
    "mover": "^",
    "munderover": "_^",
}
_AFTER_SCRIPT = re.compile(r"[\^_]\d(?=\d)")  # TeX reads x^23 as x² and 3, but people do not
_IS_ONE_PIECE = re.compile(r"[\d.]+|.|\\[a-zA-Z]+|\([^()]*\)").fullmatch


def mathml_as_tex(node: LexborNode, depth: int = 0) -> str:
    name = (node.tag or "").rpartition(":")[2]
    attribute = node.attrs.sget
    if name in _UNSEEN:
        return ""
    if name in TOKENS or depth == MAX_DEPTH or not (inside := children(node)):
        tex, font = token_as_tex(name, node.text()), _FONTS.get(attribute("mathvariant"))
        return f"\\{font}{{{tex}}}" if font else tex
    parts = [mathml_as_tex(child, depth + 1) for child in inside]
    if name == "mfenced":
        separator = attribute("separators", ",").strip()[:1].translate(_ESCAPES)
        start, end = attribute("open", "("), attribute("close", ")")
        return start.translate(_ESCAPES) + separator.join(parts) + end.translate(_ESCAPES)
    if name == "mfrac" and attribute("linethickness") in ("0", "0px", "0pt", "0em"):
        return "{" + r" \atop ".join(parts) + "}"
    if name == "mmultiscripts":
        tags = [child.tag for child in inside]
        split = tags.index("mprescripts") if "mprescripts" in tags else len(tags)
        before = "{}" + _scripts("_^", parts[split + 1 :]) if parts[split + 1 :] else ""
        return before + parts[0] + _scripts("_^", parts[1:split])
    return layout_as_tex(name, parts[:1] if name in ("semantics", "maction") else parts)


def token_as_tex(name: str, text: str) -> str:
    """Return the TeX of an identifier, number, operator or piece of text."""
    if name == "mspace":
        return r"\,"
    # Italic is the default, and typesetters spell it with letters of its own.
    letters = "".join(map(_upright, text if name == "mtext" else one_line(text)))
    if letters in _FUNCTIONS:
        return f"\\{letters} "
    tex = letters.translate(_ESCAPES)
    if name in ("mtext", "ms"):
        return tex and f"\\text{{{tex}}}"
    return f"\\mathrm{{{tex}}}" if len(letters) > 1 and letters.isalpha() else tex


def layout_as_tex(name: str, parts: list[str]) -> str:
    """Return the TeX of a fraction, root, table or the like, given that of its parts."""
    match name, [part.strip() for part in parts]:
        case "mfrac", [above, below]:
            return f"\\frac{{{above}}}{{{below}}}"
        case "mroot", [base, index]:
            return f"\\sqrt[{index}]{{{base}}}"
        case "msqrt", _:
            return f"\\sqrt{{{''.join(parts)}}}"
        case "mover", [base, accent] if accent in _ACCENTS:
            return f"\\{_ACCENTS[accent]}{{{base}}}"
        case _, [base, *scripts] if name in _SCRIPTS and len(scripts) == len(_SCRIPTS[name]):
            return (base if _IS_ONE_PIECE(base) else f"{{{base}}}") + _scripts(
                _SCRIPTS[name], scripts
            )
        case "mtable", rows:
            return r"\begin{matrix} " + r" \\ ".join(rows) + r" \end{matrix}"
        case "mtr" | "mlabeledtr", cells:
            return " & ".join(cells)
    return _AFTER_SCRIPT.sub(r"\g<0> ", "".join(parts))


def _scripts(signs: str, scripts: list[str]) -> str:
    pairs = zip(signs, scripts, strict=False)
    return "".join(sign + (f"{{{tex}}}" if len(tex) > 1 else tex) for sign, tex in pairs if tex)


def _upright(letter: str) -> str:
    is_italic = letter > "\uffff" and unicodedata.name(letter, "").startswith("MATHEMATICAL ITALIC")
    return unicodedata.normalize("NFKC", letter) if is_italic else letter
