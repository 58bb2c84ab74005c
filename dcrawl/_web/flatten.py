"""Strips a page down to its links, title and text, for markup whose tree would cost too much.

Building a tree takes time quadratic in its depth, and in the number of one tag's attributes. Each
paragraph also gets a copy of every `<b>` left open, so 9 KB can take 200 MB. Flattened markup has
no element that can nest, so its tree is as small as it is.
"""

import re
from itertools import islice

MAX_TEXT_BYTES = 4 * 1024 * 1024
MAX_TAGS_WITH_TEXT = 200_000  # after so many tags of any kind, only links are looked for
MAX_KEPT_TAGS = 300_000
_MAX_ATTRIBUTES = 32  # that a kept tag keeps

_SPACE = r"\t\n\f\r\ "
_ATTRIBUTE = rf"""(?> [{_SPACE}/]*+ [^{_SPACE}/>] [^{_SPACE}/>=]*+
    (?: [{_SPACE}]*+ = [{_SPACE}]*+ (?: "[^"]*+"? | '[^']*+'? | [^{_SPACE}>]*+ ) | ) )"""
_NAME_ENDS = rf"(?=[{_SPACE}/>])"
_TAG_ENDS = rf"(?: > | {_ATTRIBUTE}*+ [{_SPACE}/]*+ >? )"
_KEPT_NAME = rf"(?: a | area | base | i?frame | link | meta | title ) {_NAME_ENDS}"

_KEPT_TAG = rf"""< (?P<name> {_KEPT_NAME} )
    (?P<attributes> {_ATTRIBUTE}{{0,{_MAX_ATTRIBUTES}}}+ ) {_TAG_ENDS}"""
# These hold code or other text that a visitor does not see, and that may look like tags.
_UNSEEN = " | ".join(
    rf"<{name} {_NAME_ENDS} (?: [^<]++ | <(?!/{name} {_NAME_ENDS}) )*+"
    for name in ("script", "style", "textarea", "template")
)
_DROPPED = rf"""(?> (?=<[st]) (?: {_UNSEEN} )
    | < (?! {_KEPT_NAME} ) /?[a-z] [^{_SPACE}/>]*+ {_TAG_ENDS}
    | <!-- (?: -?> | .*? (?: --!?> | \Z ) )
    | <!\[CDATA\[ .*? (?: \]\]> | \Z )
    | <[!?/] [^>]*+ >? )"""
_TEXT = r"(?: [^<]++ | <(?![a-z!?/]) )"

_FLAGS = re.VERBOSE | re.DOTALL | re.IGNORECASE
_NEXT_TAG = rf"(?P<text> {_TEXT}*+ ) (?: {_KEPT_TAG} | (?P<dropped> {_DROPPED} ) | \Z )"
_NEXT_KEPT_TAG = rf"(?: {_DROPPED} | {_TEXT} )*+ (?: {_KEPT_TAG} | \Z )"


def flatten(markup: bytes) -> bytes:
    """Return the tags that name a link or the title, and the first part of the text."""
    parts: list[bytes] = []
    position, room = 0, MAX_TEXT_BYTES
    for token in islice(re.finditer(_NEXT_TAG.encode(), markup, _FLAGS), MAX_TAGS_WITH_TEXT):
        text = token["text"][:room]
        parts += text, _flat_tag(token) or _in_place_of(token["dropped"])
        position, room = token.end(), room - len(text)
    rest = re.compile(_NEXT_KEPT_TAG.encode(), _FLAGS).finditer(markup, position)
    for tag in map(_flat_tag, islice(rest, MAX_KEPT_TAGS)):
        parts.append(b"" if tag.startswith(b"<title") else tag)  # its end tag is not looked for
    return b"".join(parts)


def _flat_tag(token: re.Match[bytes]) -> bytes:
    name = (token["name"] or b"").lower()
    if name.endswith(b"frame"):  # a `frame` counts only in a `frameset`
        return b"<iframe%b></iframe>" % token["attributes"]
    return name and b"<%b%b>" % (name, token["attributes"])


def _in_place_of(dropped: bytes | None) -> bytes:
    """Keep the end tags of kept elements. Any other tag becomes a space, to keep words apart."""
    return dropped if dropped and dropped[:9].lower() in (b"</a>", b"</title>") else b" "
