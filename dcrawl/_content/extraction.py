"""The fields of `--extract NAME=CSS@attribute`."""

from collections.abc import Iterator

from selectolax.lexbor import LexborNode

from dcrawl._content.source import PageSource
from dcrawl._content.tree import levels, names, one_line, read
from dcrawl._model.validators import split_extraction

MAX_NESTED_MATCHES = 8  # limited, since each match repeats the text of those inside it

_URL_ATTRIBUTES = names("action cite data data-href data-src formaction href poster src")
_KEEP_THEIR_LINES = {"pre", "script", "style", "textarea"}


def extract(source: PageSource, rules: tuple[str, ...]) -> dict[str, list[str]]:
    return {
        name: list(source.limited(_values(source, selector, attribute)))
        for name, selector, attribute in map(split_extraction, rules)
    }


def _values(source: PageSource, selector: str, attribute: str | None) -> Iterator[str]:
    for node, level in levels(source.tree.css(selector)):
        if attribute is None and level >= MAX_NESTED_MATCHES:
            source.note_cut()
        elif attribute is None:
            yield _text(node)
        elif (value := node.attrs.sget(attribute, None)) is not None:
            yield (source.link(value) or value) if attribute in _URL_ATTRIBUTES else value


def _text(node: LexborNode) -> str:
    return node.text().strip("\n") if node.tag in _KEEP_THEIR_LINES else one_line(read(node))
