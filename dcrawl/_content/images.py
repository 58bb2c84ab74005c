"""Finds an image's real address, which lazy loading moves, and the TeX of a formula's image."""

import re

from selectolax.lexbor import LexborNode

from dcrawl._content.tex import Formula, undelimited
from dcrawl._content.tree import names, shared_attribute

LAZY_SOURCES = (
    "data-src",
    "data-lazy-src",
    "data-original",
    "data-lazy",
    "data-lazyload",
    "data-echo",
    "data-actualsrc",
    "data-cfsrc",
    "data-orig-src",
)
SOURCE_SETS = ("data-srcset", "data-lazy-srcset", "srcset")
_PLACEHOLDERS = ("1x1", "blank", "lazy", "loading", "pixel", "placeholder", "spacer", "transparent")
# One srcset candidate: a URL, which may hold commas but not end in one, and its descriptors.
SRCSET_CANDIDATE = re.compile(r"[\s,]*+(\S++)(?:(?<=,)|([^,]*+))|[\s,]++", re.ASCII)
_SIZE = re.compile(r"\d{1,6}(?:\.\d{1,6})?", re.ASCII)
_FORMULA_CLASSES = names(
    "latex math mwe-math-fallback-image-display mwe-math-fallback-image-inline"
    " ql-img-displayed-equation ql-img-inline-formula tex"
)
_MAX_SOURCES = 12  # nodes before an image in its `picture`


def address_of(image: LexborNode) -> str | None:
    attributes = image.attributes
    for name in LAZY_SOURCES:
        if name in attributes and _is_address(attributes[name]):
            return attributes[name]
    source = attributes.get("src")
    if not source or not _is_address(source):
        return _in_sets(image)
    is_placeholder = source.rpartition("/")[2].startswith(_PLACEHOLDERS)
    return (_in_sets(image) or source) if is_placeholder else source


def _is_address(address: str | None) -> bool:
    return bool(address and address.strip() and not address.startswith(("data:", "about:", "#")))


def _in_sets(image: LexborNode) -> str | None:
    """Return the largest candidate of the image, or else of the sources in its `picture`."""
    node: LexborNode | None = image
    for _ in range(_MAX_SOURCES):
        if node is None:
            break
        if node is image or node.tag == "source":
            for name in SOURCE_SETS:
                found = SRCSET_CANDIDATE.findall(node.attrs.sget(name))
                if candidates := [each for each in found if _is_address(each[0])]:
                    return str(max(candidates, key=_size)[0]).rstrip(",")
        node = node.prev
    return None


def _size(candidate: tuple[str, str]) -> float:
    return float(size[0]) if (size := _SIZE.search(candidate[1])) else 1


def formula_in(image: LexborNode, alt: str) -> Formula | None:
    """Return the formula that the image shows, as those of Sphinx, MediaWiki and WordPress do."""
    classes = image.attrs.sget("class")
    if not _FORMULA_CLASSES.isdisjoint(classes.split()) or "//latex." in image.attrs.sget("src"):
        return Formula(undelimited(alt), "display" in classes)
    parent = image.parent
    wrapper = parent.parent if parent and parent.tag == "p" else None
    return (
        Formula(alt, True)
        if wrapper and "math" in shared_attribute(wrapper, "class").split()
        else None
    )
