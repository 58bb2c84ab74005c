"""From a response's body to the tree that a browser would build of it.

Building a tree can take any amount of time and memory: see `flatten.py`. So a worker does this
through `dcrawl._parsing`, which sets limits.
"""

from typing import NamedTuple

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser

from dcrawl._web import mime, xhtml
from dcrawl._web.encodings import (
    declared_encoding,
    guess_encoding,
    meta_encoding,
    to_utf8,
    xml_encoding,
)
from dcrawl._web.flatten import flatten

TEX_TYPE = "math/"  # how the type of a `script` begins that holds a formula, and no code


class Html(NamedTuple):
    encoding: str  # that the body was in
    markup: bytes  # in UTF-8
    tree: LexborHTMLParser
    cut: str | None


def parse_html(content_type: str | None, body: bytes, flat: bool = False) -> Html:
    """Decode and parse an HTML or XHTML body, flattened first if `flat`. Any input will do."""
    label = mime.charset(content_type)
    if mime.media_type(content_type) == mime.XHTML:
        encoding = xml_encoding(body, label)
        markup, is_partial = xhtml.to_html(to_utf8(body, encoding), keeps_cdata=not flat)
        return _parse(markup, encoding, flat, "too_many_tags" if is_partial else None)

    declared = declared_encoding(body, label)
    encoding = declared or guess_encoding(body)
    html = _parse(to_utf8(body, encoding), encoding, flat)
    # Like a browser, parse again if a charset is declared beyond the first kilobyte.
    if not declared and (late := _late_encoding(html.tree)) and late != encoding:
        return _parse(to_utf8(body, late), late, flat)
    return html


def tree_of(markup: bytes) -> LexborHTMLParser:
    # With DOM events on, a `select` takes time quadratic in the number of its options.
    return LexborHTMLParser(markup, options=LexborDocumentOptions.WO_EVENTS)


def _parse(markup: bytes, encoding: str, flat: bool, cut: str | None = None) -> Html:
    if flat:
        markup, cut = flatten(markup), "too_complex"
    return Html(encoding, markup, tree_of(markup), cut)


def _late_encoding(tree: LexborHTMLParser) -> str | None:
    declared = (meta_encoding(meta.attributes.get) for meta in tree.tags("meta"))
    return next(filter(None, declared), None)
