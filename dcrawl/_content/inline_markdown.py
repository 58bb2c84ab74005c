"""Writes a paragraph's content as Markdown, in which nothing of the page's text is markup.

Only what would be read as markup is escaped, so that `C++` and `snake_case` stay as they are. That
depends on the text around it. So a paragraph's text is escaped in one piece, with a control
character standing in for each piece of our own markup. The text itself has no such characters.
"""

import re

from dcrawl._content.blocks import Inline, Span, plain

_MARKUP, _LABEL_START, _LABEL_END, _TILDES = "\x00", "\x01", "\x02", "\x03"
_WOULD_BE_MARKUP = re.compile(
    r"""\* | ` | \\(?![^\W_]) | _(?:(?<![^\W_]_)|(?![^\W_]))
      | <(?![ ]|[=\d](?![^\s<>@]*+@[\w.-]*+>))            # a tag or an email address
      | &(?=\#?\w{1,32};)
      | ~(?:(?<=\x03~)|(?=[^~\x03]*+[~\x03]))             # one of a pair
      | !(?=\x01)                                         # would turn a link into an image
      | \](?=[\x00-\x03\n]*+[(:])                         # a link or its definition
      | \|(?=[ :]*+-++[ :]*+(?:[|\n\x00-\x03]|\Z))        # the line under a table's header""",
    re.VERBOSE,
)
# What GitHub would read as a formula. Prices, as in "$5 or $10", are not.
_WOULD_BE_FORMULA = re.compile(r"\$(?:\$|(?!\s)[^$]++(?<!\s)\$(?!\d))")
_BRACKET = re.compile(r"\\.|[\[\]\x01\x02]")
_EMAIL = re.compile(r"[\w.+-]++@[a-z\d]++(?:[.-]++[a-z\d]++)*+", re.ASCII | re.IGNORECASE)
_BALANCED = re.compile(r"[^()]*+(?:\([^()]*+\)[^()]*+)*+")
_ENTITY = re.compile(r"&(?=#?\w{1,32};)")
_BACKTICKS = re.compile(r"`+")

_DELIMITERS = {"strong": "**", "em": "*", "del": "~~"}
_EMPHASIS = {"strong", "em"}
_MERGED = {*_DELIMITERS, "code"}  # side by side, their delimiters would run together


def inline_markdown(content: list[Inline]) -> str:
    """Return the Markdown, with a bare newline for each line break."""
    if len(content) == 1 and isinstance(content[0], str):
        return _escaped(content[0])
    writer = _InlineWriter()
    writer.add(content)
    text = _escaped("".join(writer.texts), writer.has_formula)
    if "[" in text or "]" in text:
        text = _with_labels_balanced(text)
    for stand_in in (_LABEL_START, _LABEL_END, _TILDES):
        text = text.replace(stand_in, _MARKUP)
    parts = [""] * (2 * len(writer.markup) + 1)
    parts[::2], parts[1::2] = text.split(_MARKUP), writer.markup
    return "".join(parts)


def code_span(code: str) -> str:
    if "`" not in code:
        return f"`{code}`"
    fence = max(_BACKTICKS.findall(code)) + "`"
    padding = " " if "`" in (code[0], code[-1]) or "``" in code else ""
    return f"{fence}{padding}{code}{padding}{fence}"


class _InlineWriter:
    def __init__(self) -> None:
        self.texts: list[str] = []
        self.markup: list[str] = []  # what each stand-in among the texts stands for
        self.has_formula = False

    def add(self, content: list[Inline]) -> None:
        for part in _expressible(content) if len(content) > 1 else content:
            if isinstance(part, str):
                self.texts.append(part)
            elif part.tag == "a" and _shows_its_url(part):
                self._add_markup(f"<{plain(part.content)}>")
            elif part.tag == "a":
                self._add_link(part.content, part.url)
            elif part.tag == "img":
                self._add_markup("!")
                self._add_link(part.content, part.url)
            elif part.tag == "code":
                self._add_code(part.content)
            elif part.tag == "math":
                self._add_formula(plain(part.content))
            else:
                delimiter = _DELIMITERS.get(part.tag)
                stand_in = _TILDES if part.tag == "del" else _MARKUP
                self._add_markup(delimiter or f"<{part.tag}>", stand_in)
                self.add(part.content)
                self._add_markup(delimiter or f"</{part.tag}>", stand_in)

    def _add_markup(self, markup: str, stand_in: str = _MARKUP) -> None:
        self.texts.append(stand_in)
        self.markup.append(markup)

    def _add_formula(self, formula: str) -> None:
        follows_another = self.texts[-1:] == [_MARKUP] and self.markup[-1].endswith("$")
        self._add_markup(f" {formula}" if follows_another else formula)
        self.has_formula = True

    def _add_link(self, label: list[Inline], url: str) -> None:
        if "&" in url:
            url = _ENTITY.sub("&amp;", url)
        if ("(" in url or ")" in url) and not _BALANCED.fullmatch(url):
            url = url.replace("(", "\\(").replace(")", "\\)")
        self._add_markup("[", _LABEL_START)
        self.add(label)
        self._add_markup(f"]({url})", _LABEL_END)

    def _add_code(self, content: list[Inline]) -> None:
        """Add code, which in Markdown can lie within a link but holds no link or line break."""
        texts: list[Inline] = []
        for part in content:
            if isinstance(part, str):
                texts.append(part)
            else:
                self._add_code_lines(texts)
                self._add_link([Span("code", "", part.content)], part.url)
                texts = []
        self._add_code_lines(texts)

    def _add_code_lines(self, texts: list[Inline]) -> None:
        if texts:
            lines = plain(texts).split("\n")
            self._add_markup("\n".join([line and code_span(line) for line in lines]))


def _shows_its_url(link: Span) -> bool:
    first = link.content[0]
    if isinstance(first, str) and first not in link.url:  # as in nearly all links
        return False
    text = plain(link.content)
    if not link.url.endswith(text) or _escaped(text) != text:
        return False
    return link.url == text or (link.url == f"mailto:{text}" and bool(_EMAIL.fullmatch(text)))


def _expressible(content: list[Inline]) -> list[Inline]:
    """Join neighbouring spans of one style, and drop emphasis that Markdown cannot express."""
    kept: list[Inline] = []
    for index, part in enumerate(content):
        if isinstance(part, str) or part.tag not in _MERGED:
            kept.append(part)
            continue
        is_dropped = part.tag in _EMPHASIS and _parts_letter_from_sign(part, content, index)
        for piece in _unemphasised(part) if is_dropped else [part]:
            if isinstance(piece, str) or piece.tag not in _MERGED:
                kept.append(piece)
            elif kept and isinstance(last := kept[-1], Span) and last.tag == piece.tag:
                last.content += piece.content
            else:
                kept.append(Span(piece.tag, "", piece.content.copy()))
    return kept


def _parts_letter_from_sign(span: Span, content: list[Inline], index: int) -> bool:
    """Whether the span has a letter outside it and a sign inside, as in `**a:**b`."""
    before = content[index - 1] if index else ""
    after = content[index + 1] if index + 1 < len(content) else ""
    if isinstance(before, str) and before[-1:].isalnum():
        first = span.content[0]
        if not (isinstance(first, str) and first[0].isalnum()):
            return True
    if isinstance(after, str) and after[:1].isalnum():
        last = span.content[-1]
        return not (isinstance(last, str) and last[-1].isalnum())
    return False


def _unemphasised(part: Inline) -> list[Inline]:
    if isinstance(part, str):
        return [part]
    content = [inner for child in part.content for inner in _unemphasised(child)]
    return content if part.tag in _EMPHASIS else [Span(part.tag, part.url, content)]


def _escaped(text: str, is_beside_formula: bool = False) -> str:
    text = _WOULD_BE_MARKUP.sub(lambda found: f"\\{found[0]}", text)
    if "$" in text and (is_beside_formula or _WOULD_BE_FORMULA.search(text)):
        return text.replace("$", "\\$")
    return text


def _with_labels_balanced(text: str) -> str:
    """Escape each bracket in the label of a link or image that has no partner there."""
    lone: list[int] = []
    labels: list[list[int]] = []  # for each open label, where its open brackets are
    for found in _BRACKET.finditer(text):
        if found[0] == _LABEL_START:
            labels.append([])
        elif found[0] == _LABEL_END:
            lone += labels.pop()
        elif labels and found[0] == "[":
            labels[-1].append(found.start())
        elif labels and found[0] == "]":
            if labels[-1]:
                labels[-1].pop()
            else:
                lone.append(found.start())
    lone.sort()
    return "\\".join(text[start:end] for start, end in zip([0, *lone], [*lone, None], strict=True))
