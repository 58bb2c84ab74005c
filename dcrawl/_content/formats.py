"""Converts the HTML from `simplify` to Markdown and text. It is regular enough for regexes."""

import re
from html import unescape

# The converter escapes either no punctuation or nearly all, even in `C++` and `a = 1`. So the few
# characters that would become markup are swapped for placeholders, and escaped afterwards.
_SPECIAL = ("*", "`", "\\", "&lt;", "&amp;", "]", "~", "_", "!", "|")
_PLACEHOLDERS = {special: chr(0xFDD0 + number) for number, special in enumerate(_SPECIAL)}
_WOULD_BE_MARKUP = re.compile(
    r"""<code\b.*?</code> | <(?!img)[^>]*+> | <img\ src="[^"]*+"
      | [*`] | \\(?![^\W_]) | &lt;(?![ =]|\d[\w.+-]*+(?!@)) | &amp;(?=\#?\w{1,32};)
      | ~(?=[^~\n]*+~) | !(?=<a\b) | \|(?=[ :]*+-++[ :]*+(?:\||<))
      | \](?=(?:<[^>]*+>)*+[(:]) | _(?:(?<![^\W_]_)|(?![^\W_]))""",
    re.VERBOSE | re.DOTALL,
)
_EMPHASIS = re.compile(r"<(em|strong)>(.*?)</\1>")
_TABLE = re.compile(r"<table>.*?</table>", re.DOTALL)
_CODE_BLOCK = re.compile(r"<pre><code[^>]*+>([^<]*+)</code></pre>")

_ROW_END = re.compile(r"</tr>|</caption>")
_CELL = re.compile(r"<(?:t[dh]|caption)\b[^>]*+>(.*?)(?:</t[dh]>|\Z)", re.DOTALL)
_INLINE_TAG = re.compile(r"</?(?:a|code|del|em|img|strong|su[bp])\b[^>]*+>")
_TAGS = re.compile(r"(?:<[^>]*+> ?)++")
_LINE_END = re.compile(r"<br>|</li><li>|^<[ou]l[^>]*+><li>|</dt><d[dt]>")


def to_markdown(html: str) -> str | None:
    """Return the Markdown, or None if the converter fails."""
    from html_to_markdown import ConversionError, ConversionOptions, PreprocessingOptions, convert

    options = ConversionOptions(
        preprocessing=PreprocessingOptions(enabled=False),  # it drops content by class name
        extract_metadata=False,
        compact_tables=True,
        br_in_tables=True,
        bullets="-",
        sub_symbol="<sub>",
        sup_symbol="<sup>",
    )
    html = _EMPHASIS.sub(_if_expressible, _TABLE.sub(_as_grid, html))
    # The converter would run two quotations together, as one paragraph.
    html = html.replace("</blockquote>\n<blockquote>", "</blockquote>\n<br><blockquote>")
    html = _WOULD_BE_MARKUP.sub(lambda found: _PLACEHOLDERS.get(found[0], found[0]), html)
    try:
        markdown = convert(html, options).content or ""
    except ConversionError:
        return None
    for special, placeholder in _PLACEHOLDERS.items():
        markdown = markdown.replace(placeholder, f"\\{unescape(special)}")
    return markdown.strip("\n")


def _if_expressible(emphasis: re.Match[str]) -> str:
    """Drop emphasis that Markdown cannot express: between a letter and a sign, as in `**a:**b`."""
    inside, html, (start, end) = emphasis[2], emphasis.string, emphasis.span()
    begins_badly = html[start - 1].isalnum() and not inside[0].isalnum()
    ends_badly = html[end].isalnum() and not inside[-1].isalnum()
    return _EMPHASIS.sub(r"\2", inside) if begins_badly or ends_badly else emphasis[0]


def _as_grid(table: re.Match[str]) -> str:
    """Make the first row a header row, or the converter may turn the table into a list."""
    head, row_end, rest = _CODE_BLOCK.sub(_as_lines, table[0]).partition("</tr>")
    return head.replace("<td", "<th").replace("</td", "</th") + row_end + rest


def _as_lines(block: re.Match[str]) -> str:
    """Turn a code block into lines of inline code, since a table cell cannot hold a block."""
    lines = (f"<code>{line}</code>" for line in block[1].split("\n") if line.strip())
    return f"<p>{'<br>'.join(lines)}</p>"


def to_text(html: str) -> str:
    """Return plain text, with a blank line between paragraphs and a line for each item or row."""
    parts = _CODE_BLOCK.split(_TABLE.sub(_as_rows, html))
    parts[::2] = map(_prose, parts[::2])
    return unescape("\n\n".join(filter(None, parts)))


def _as_rows(table: re.Match[str]) -> str:
    rows = (_CELL.findall(row) for row in _ROW_END.split(table[0]))
    lines = ("\t".join(map(_one_line, cells)) for cells in rows if cells)
    return f"<p>{'<br>'.join(lines)}</p>"


def _one_line(html: str) -> str:
    return " ".join(_prose(html.replace("\n", " ")).split())


def _prose(html: str) -> str:
    return _TAGS.sub(_gap, _INLINE_TAG.sub("", html.replace("\n", ""))).strip("\n")


def _gap(tags: re.Match[str]) -> str:
    return "\n" if _LINE_END.search(tags[0]) else "\n\n"
