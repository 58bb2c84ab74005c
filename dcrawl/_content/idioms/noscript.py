"""Restores the images that a page loads by script, from their copies in `noscript`."""

import re

from selectolax.lexbor import LexborNode

from dcrawl._content.idioms.nodes import first_nodes, next_element, previous_element
from dcrawl._content.images import address_of
from dcrawl._content.tree import outermost

_PHOTO = re.compile(r"\.(?:avif|jpe?g|png|svg|webp)")


def restore_images(noscripts: list[LexborNode]) -> None:
    for noscript in outermost(noscripts):
        image = noscript.css_first("img")
        # Some sites put a whole page for readers without scripts there.
        if image is None or noscript.text().strip() or _is_tracker(image):
            continue
        beside = filter(None, (previous_element(noscript), next_element(noscript)))
        stand_ins = [found for node in beside if (found := _stand_in(node, image))]
        address = address_of(image) or ""
        if stand_ins and address:
            stand_ins[0].attrs["data-src"] = address
            noscript.decompose(recursive=False)
        elif image.attrs.sget("alt") or _PHOTO.search(address):  # else it only counts visits
            noscript.replace_with(image)


def _image_in(node: LexborNode) -> LexborNode | None:
    return next((inner for inner in first_nodes(node) if inner.tag == "img"), None)


def _is_tracker(image: LexborNode) -> bool:
    attribute = image.attrs.sget
    is_unseen = attribute("width") in ("0", "1") or "none" in attribute("style")
    return is_unseen or "left:-" in attribute("style").replace(" ", "")


def _stand_in(node: LexborNode, image: LexborNode) -> LexborNode | None:
    """Return the image in `node` that a script would turn into `image`."""
    other = None if node.tag == "noscript" else _image_in(node)
    if other is None:
        return None
    address, alt = address_of(other), other.attrs.sget("alt")
    is_alike = (alt != "" and alt == image.attrs.sget("alt")) or "lazy" in other.attrs.sget("class")
    return other if is_alike or address in (None, address_of(image)) else None
