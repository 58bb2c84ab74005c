"""Strips a page down to its links, title and text, for markup whose tree would cost too much.

Building a tree takes time quadratic in its depth, and in the number of one tag's attributes. Each
paragraph also gets a copy of every `<b>` left open, so 9 KB can take 200 MB. Flattened markup has
no element that can nest, and few attributes, so its tree is small.
"""

import re
from collections.abc import Iterator
from itertools import islice

MAX_TEXT_BYTES = 4 * 1024 * 1024
MAX_TAGS_WITH_TEXT = 200_000  # after so many tags of any kind, only links are looked for
MAX_KEPT_NODES = 600_000  # tags and attributes
MAX_KEPT_BYTES = 32 * 1024 * 1024  # of those; a tag that is too long does not stop the rest
_MAX_ATTRIBUTES = 6  # that a tag keeps

_SPACE = r"\t\n\f\r\ "
_ATTRIBUTE = rf"""(?> [{_SPACE}/]*+ [^{_SPACE}/>] [^{_SPACE}/>=]*+
    (?: [{_SPACE}]*+ = [{_SPACE}]*+ (?: "[^"]*+"? | '[^']*+'? | [^{_SPACE}>]*+ ) | ) )"""
_NAME_ENDS = rf"(?=[{_SPACE}/>])"
_TAG_ENDS = rf"(?> > | {_ATTRIBUTE}*+ [{_SPACE}/]*+ >? )"
_ANY_TAG = rf"</?[a-z] [^{_SPACE}/>]*+ {_TAG_ENDS}"
_COMMENT = r"<!-- (?: -?> | .*? (?: --!?> | \Z ) ) | <(?: [!?] | /(?![a-z]) ) [^>]*+ >?"
_TEXT = r"(?: [^<]++ | <+ (?![a-z!?/]) )"


def _up_to_end_of(name: str) -> str:
    return rf"(?: [^<]++ | <(?!/{name} {_NAME_ENDS}) )*+"


_KEPT_NAME = rf"(?: a | area | base | i?frame | link | meta ) {_NAME_ENDS}"
_KEPT_ATTRIBUTE = rf"""[{_SPACE}/]*+
    (?: href | src | rel | hreflang | type | name | content | http-equiv | charset )[{_SPACE}/>=]"""
_NEXT_KEPT_ATTRIBUTE = rf"(?: (?!{_KEPT_ATTRIBUTE}) {_ATTRIBUTE} )*+ ( {_ATTRIBUTE} | )"
_KEPT_TAG = rf"""< (?P<name> (?P<iframe> iframe {_NAME_ENDS} ) | {_KEPT_NAME} )
    {_NEXT_KEPT_ATTRIBUTE * _MAX_ATTRIBUTES} {_TAG_ENDS} (?(iframe) {_up_to_end_of("iframe")} )"""
_TITLE = rf"<title {_NAME_ENDS} {_TAG_ENDS} (?<!/>) (?P<title> {_up_to_end_of('title')} )"

# These hold code or other text that may look like tags. In a drawing, they can close themselves.
_UNSEEN = " | ".join(
    rf"<{name} {_NAME_ENDS} {_TAG_ENDS} (?<!/>) {_up_to_end_of(name)}"
    for name in ("script", "style", "title", "textarea", "template", "noembed", "noframes", "xmp")
)
# A drawing or formula has no such elements, and only it has CDATA sections. It is dropped as far as
# its end, its first link, or a tag that shows that it was left open.
_DRAWING = rf"""<(?: svg | math ) {_NAME_ENDS} {_TAG_ENDS} (?<!/>)
    (?: (?! <(?: /svg | /math | a | div | p | span | li | t[dr] | /div | /body ) {_NAME_ENDS} )
        (?: {_TEXT} | <!\[CDATA\[ .*? (?: \]\]> | \Z ) | {_COMMENT} | {_ANY_TAG} ) )*+"""
_DROPPED = rf"""(?> (?=<[mnstx]) (?: {_UNSEEN} | {_DRAWING} )
    | (?! <{_KEPT_NAME} ) {_ANY_TAG} | {_COMMENT} )"""

# In both patterns, the last groups are the attributes of the kept tag.
_NEXT_TAG = rf"""(?P<text> {_TEXT}*+ )
    (?: (?P<link_end> </a [{_SPACE}]*+ > ) | {_TITLE} | {_DROPPED} | {_KEPT_TAG} | \Z )"""
_NEXT_KEPT_TAG = rf"(?: {_DROPPED} | {_TEXT} )*+ (?: {_KEPT_TAG} | \Z )"


def flatten(markup: bytes) -> bytes:
    """Return the tags that name a link or the title, and the first part of the text."""
    flat, text_room, node_room = bytearray(), MAX_TEXT_BYTES, MAX_KEPT_NODES
    view = memoryview(markup)  # so that no more is copied than is kept
    for token, has_text in _tokens(markup):
        if has_text:
            text, title = (view[slice(*token.span(part))][:text_room] for part in ("text", "title"))
            text_room = max(0, text_room - len(text) - len(title))
            flat += text
        if (name := token["name"]) and len(flat) + token.end() - token.end("name") < MAX_KEPT_BYTES:
            attributes = list(filter(None, token.groups()[-_MAX_ATTRIBUTES:]))
            flat += _tag(name.lower(), b" ".join(attributes))
            if (node_room := node_room - 1 - len(attributes)) <= 0:
                break
        elif has_text:  # a dropped tag becomes a space, to keep words apart
            flat += b"<title>" + title + b"</title>" if title else token["link_end"] or b" "
    return bytes(flat)


def _tokens(markup: bytes) -> Iterator[tuple[re.Match[bytes], bool]]:
    """Yield the first tags, each with the text before it, and after those only the kept ones."""
    position = 0
    for token in islice(_compiled(_NEXT_TAG).finditer(markup), MAX_TAGS_WITH_TEXT):
        yield token, True
        position = token.end()
    for token in _compiled(_NEXT_KEPT_TAG).finditer(markup, position):
        yield token, False


def _compiled(pattern: str) -> re.Pattern[bytes]:
    return re.compile(pattern.encode(), re.VERBOSE | re.DOTALL | re.IGNORECASE)


def _tag(name: bytes, attributes: bytes) -> bytes:
    if name.endswith(b"frame"):  # a `frame` counts only in a `frameset`
        return b"<iframe %b></iframe>" % attributes
    return b"<%b %b>" % (name, attributes)
