"""The images, scripts, style sheets and embedded objects that a page loads."""

from collections.abc import Iterator

from selectolax.lexbor import LexborNode

from dcrawl._content.images import SRCSET_CANDIDATE
from dcrawl._content.source import PageSource

_LOADERS = (
    "img, picture > source, script[src], link[rel], video[poster], input[type=image i],"
    "object[data], embed"
)
_LOADING_RELS = {"stylesheet", "icon", "apple-touch-icon", "mask-icon", "modulepreload"}
_PRELOADED = {"image", "script", "style"}


def assets_of(source: PageSource) -> list[str]:
    hrefs = (href for node in source.tree.css(_LOADERS) for href in _loaded_by(node))
    urls = (source.url(href) for href in source.limited(hrefs) if href.strip())
    return list(source.limited(filter(None, dict.fromkeys(urls))))


def _in_srcset(srcset: str) -> Iterator[str]:
    return (found[1].rstrip(",") for found in SRCSET_CANDIDATE.finditer(srcset) if found[1])


def _loaded_by(node: LexborNode) -> Iterator[str]:
    attribute = node.attrs.sget
    if node.tag == "link":
        rels = set(attribute("rel").lower().split())
        if rels & _LOADING_RELS or ("preload" in rels and attribute("as").lower() in _PRELOADED):
            yield attribute("href")
    elif node.tag == "video":
        yield attribute("poster")
    elif node.tag == "object":
        yield attribute("data")
    else:
        # Lazy-loading scripts keep the real address in a `data-` attribute.
        for name in ("src", "data-src"):
            if href := attribute(name):
                yield href
        for name in ("srcset", "data-srcset"):
            yield from _in_srcset(attribute(name))
