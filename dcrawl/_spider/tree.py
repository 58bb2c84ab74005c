"""Builds the tree that `css` and `xpath` search: the whole of it, or none.

This is parsel's tree, from lxml. parsel is not left to build it, because it says nothing when
lxml stops part of the way, and sets no limit on what markup may cost.
"""

from collections.abc import Sized
from typing import Any, Literal

from lxml import etree, html
from parsel import Selector

from dcrawl._model.errors import DcrawlError

MAX_DEPTH = 2048  # libxml2's own limit
MAX_NODES = 1_500_000  # at about 150 bytes each: see `_Limits`
MAX_ATTRIBUTES = 10_000  # of one element, which takes time quadratic in their number
MAX_PROLOG_BYTES = 1024 * 1024  # an XML doctype can take 70 times its size in memory
_BYTES_FOR_A_NODE = 24  # so that MAX_NODES grows with a raised --max-bytes

# To check the limits takes as long as to build the tree, so it is done only above these sizes.
_LARGEST_UNCHECKED = 64 * 1024
_LARGEST_UNCHECKED_IF_VETTED = 2 * 1024 * 1024

_CHARACTER_REFERENCES = b"&#", b"&amp;", b"&lt;", b"&gt;", b"&quot;", b"&apos;"

_Syntax = Literal["html", "xml"]


def build_selector(markup: bytes, syntax: _Syntax, url: str, is_vetted: bool) -> Selector:
    """Parse valid UTF-8. Raises DcrawlError if the tree would lack a part, or cost too much."""
    markup = markup.replace(b"\0", b"").lstrip()
    if len(markup) > (_LARGEST_UNCHECKED_IF_VETTED if is_vetted else _LARGEST_UNCHECKED):
        limits = _Limits(max(MAX_NODES, len(markup) // _BYTES_FOR_A_NODE))
        if syntax == "xml":
            _check_doctype(markup)
            limits.count(2 * _entity_references(markup))  # with the text that follows each
        etree.fromstring(markup, _parser(syntax, limits))
    parser = _parser(syntax)
    root = etree.fromstring(markup or b"<html/>", parser, base_url=url)
    if root is None:
        root = etree.fromstring(b"<html/>", parser)
    if syntax == "html":
        _adopt_what_follows(root)
    # libxml2 stops at its depth limit, and does not log that if the page had many errors before.
    if _depth_at_end(root) >= MAX_DEPTH:
        raise _too_deep()
    for error in parser.error_log.filter_types([etree.ErrorTypes.ERR_RESOURCE_LIMIT]):
        raise _too_complex(error.message.strip())
    return Selector(root=root, type=syntax)


def _parser(syntax: _Syntax, target: object = None) -> Any:
    settings = {"encoding": "utf-8", "recover": True, "huge_tree": True, "target": target}
    if syntax == "html":
        return html.HTMLParser(**settings)
    return etree.XMLParser(resolve_entities=False, **settings)


def _check_doctype(markup: bytes) -> None:
    may_be_long = len(markup) > MAX_PROLOG_BYTES and b"<!DOCTYPE" in markup
    if may_be_long and etree.fromstring(markup[:MAX_PROLOG_BYTES], _parser("xml")) is None:
        raise _too_complex(f"it has no element in its first {MAX_PROLOG_BYTES:,} bytes")


def _entity_references(markup: bytes) -> int:
    """Count the references that stay nodes of an XML tree, of which no parser's target is told."""
    return markup.count(b"&") - sum(map(markup.count, _CHARACTER_REFERENCES))


def _adopt_what_follows(root: Any) -> None:
    """Move what comes after `</html>` into the body, as a browser does, or `css` would miss it."""
    if not (strays := list(root.itersiblings("html"))):
        return
    if (body := root.find("body")) is None:
        body = etree.SubElement(root, "body")
    body.extend(strays)
    etree.strip_tags(body, "html", "head", "body")


def _depth_at_end(element: Any) -> int:
    depth = 1
    while (element := next(reversed(element), None)) is not None:
        depth += 1
    return depth


class _Limits:
    """A parser's target that builds nothing, and raises if a tree would cost too much.

    Elements, comments and runs of text are a node each. An attribute is two, with its value.
    """

    def __init__(self, max_nodes: int) -> None:
        self._max_nodes = max_nodes
        self._nodes = 0
        self._depth = 0
        self._is_in_text = False  # one run of text may come in many pieces

    def start(self, tag: str, attributes: Sized) -> None:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise _too_deep()
        if len(attributes) > MAX_ATTRIBUTES:
            raise _too_complex(f"an element has more than {MAX_ATTRIBUTES:,} attributes")
        self.count(1 + 2 * len(attributes))

    def end(self, tag: str) -> None:
        self._depth -= 1
        self._is_in_text = False

    def data(self, text: str) -> None:
        if not self._is_in_text:
            self.count(1)
            self._is_in_text = True

    def comment(self, *parts: str) -> None:
        self.count(1)

    pi = start_ns = comment

    def close(self) -> None:
        pass

    def count(self, nodes: int) -> None:
        self._nodes += nodes
        self._is_in_text = False
        if self._nodes > self._max_nodes:
            raise _too_complex(f"it has more than {self._max_nodes:,} nodes")


def _too_deep() -> DcrawlError:
    return _too_complex(f"its elements are nested {MAX_DEPTH:,} deep or more")


def _too_complex(reason: str) -> DcrawlError:
    return DcrawlError(f"css and xpath cannot read this page: {reason}")
