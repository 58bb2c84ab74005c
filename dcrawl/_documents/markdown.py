"""A Markdown document as HTML, so that its links and raw HTML are treated like a page's."""

import re
from collections.abc import Iterator
from html import escape

from markdown_it import MarkdownIt, rules_block, rules_inline
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline

from dcrawl._documents import Converted, head_of
from dcrawl._documents.text import decoded

_FRONT_MATTER = re.compile(r"\A---[ \t]*+\n((?:[\w-]++:.*+\n)(?:.*+\n)*?)---[ \t]*+(?:\n|\Z)")
_FIELD = re.compile(
    r"^(title|description|author|date):[ \t]*+(?:[>|][+-]?$)?(.*+(?:\n[ \t].*+)*+)", re.MULTILINE
)
_TAGS = (
    "a abbr article aside b blockquote br caption center cite code col colgroup dd del details div"
    " dl dt em figcaption figure font h[1-6] hr i iframe img ins kbd li mark ol p picture pre q s"
    " samp section small source span strike strong sub summary sup table tbody td tfoot th thead tr"
    " tt u ul var video"
).replace(" ", "|")
# Anything else, such as List<String> or MDX's <Tab title="Linux">, has more to say as text.
_HTML = re.compile(
    rf"</?(?:{_TAGS}|{_TAGS.upper()})[\s/>]|<!--|<(script|style)\b[^<]*+</\1>|</(?:script|style)>"
)
_COMPONENT = re.compile(r"<(/?)[A-Z][a-z].*>")
_FENCE = re.compile(r"```++(?!.*`)|~~~++")
_FORMULA = re.compile(
    r"\$\$(?P<block>(?:[^$\\]|\\.)++)\$\$"
    r"|(?<![\w$])\$(?!\s)(?P<inline>(?:[^$\\`]|\\.)++)(?<![\s(\[])\$(?![\w$])",
    re.DOTALL,
)


def convert_markdown(content_type: str | None, body: bytes) -> Converted:
    text, cut = decoded(content_type, body)
    fields = {}
    if front_matter := _FRONT_MATTER.match(text):
        fields = {name: _scalar(value) for name, value in _FIELD.findall(front_matter[1])}
        text = text[front_matter.end() :]

    parser = _parser()
    tokens = parser.parse("\n".join(_with_components_flat(text)))
    heading = next((tokens[at + 1] for at, token in enumerate(tokens) if token.tag == "h1"), None)
    parts = heading.children or () if heading else ()
    words = (part.content for part in parts if part.type in ("text", "code_inline"))
    head = head_of(fields.pop("title", "") or "".join(words), fields)
    return Converted(head + parser.renderer.render(tokens, parser.options, {}), cut)


def _scalar(yaml: str) -> str:
    """Return a value of the front matter as one line, and a list with commas."""
    items = re.split(r"\n\s*+- ", yaml)
    return ", ".join(filter(None, (" ".join(item.split()).strip("\"'") for item in items)))


def _with_components_flat(text: str) -> Iterator[str]:
    """Yield the lines without the indent that MDX's components add, which would make them code."""
    margin: int | None = 0  # None after an opening tag: the next line shows it
    fence = ""
    for line in text.split("\n"):
        indent, words = len(line) - len(line.lstrip(" ")), line.strip()
        if margin is None:
            margin = indent if words else None
        line = line[min(indent, margin or 0) :]
        if fence:
            fence = "" if words.startswith(fence) and not words.strip(fence[0]) else fence
        elif opening := _FENCE.match(words):
            fence = opening[0]
        elif not line.startswith("    ") and (tag := _COMPONENT.fullmatch(words)):
            margin = min(indent, margin or 0) if tag[1] else None
            line = f"\n{line}\n"
        yield line


def _parser() -> MarkdownIt:
    options = {"linkify": False, "strikethrough_single_tilde": False, "maxNesting": 100}
    parser = MarkdownIt("gfm-like2", options)
    parser.block.ruler.at(
        "html_block", _html_block, {"alt": ["paragraph", "reference", "blockquote"]}
    )
    parser.block.ruler.at("reference", _reference)
    parser.inline.ruler.at("html_inline", _html_inline)
    parser.inline.ruler.push("formula", _formula)
    return parser


def _html_block(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    is_html = _HTML.match(state.src, state.bMarks[line] + state.tShift[line])
    return bool(is_html) and rules_block.html_block(state, line, end, silent)


def _reference(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    is_footnote = state.src.startswith("[^", state.bMarks[line] + state.tShift[line])
    return not is_footnote and rules_block.reference(state, line, end, silent)


def _html_inline(state: StateInline, silent: bool) -> bool:
    return bool(_HTML.match(state.src, state.pos)) and rules_inline.html_inline(state, silent)


def _formula(state: StateInline, silent: bool) -> bool:
    """Take TeX between dollar signs whole, before its `\\` and `*` are read as Markdown."""
    found = _FORMULA.match(state.src, state.pos, state.posMax)
    if found is None:
        return False
    if not silent:
        tex, display = escape(found["block"] or found["inline"]), found.lastgroup
        token = state.push("html_inline", "", 0)
        token.content = f'<math display="{display}" alttext="{tex}"></math>'
    state.pos = found.end()
    return True
