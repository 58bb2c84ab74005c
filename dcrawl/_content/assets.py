"""All that a browser would load for a page, as far as its markup tells."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser, LexborNode

from dcrawl._content.images import LAZY_SOURCES, SOURCE_SETS, SRCSET_CANDIDATE
from dcrawl._content.source import PageSource
from dcrawl._model.page import AssetRole
from dcrawl._web.assets import Reference, loaded_by_link, resolve_assets
from dcrawl._web.css import urls_in_css
from dcrawl._web.html import tree_of
from dcrawl._web.modules import read_import_map, static_imports

# By tag, the attributes that hold one URL. Lazy-loading scripts keep it in a `data-` attribute.
_SOURCES = {
    "img": ("src", *LAZY_SOURCES),
    "video": ("poster", "data-poster", "src", "data-src"),
    "object": ("data",),
    **dict.fromkeys(("source", "audio", "track", "embed", "iframe", "frame"), ("src", "data-src")),
    **dict.fromkeys(("use", "image", "feImage"), ("href", "xlink:href")),
    **dict.fromkeys(("body", "table", "tr", "td", "th"), ("background",)),
}
_FRAMES = {"iframe", "frame", "object", "embed"}
_SVG_PAINTS = "fill", "stroke", "filter", "mask", "clip-path"  # attributes whose value is CSS
_LOADERS = (
    "img, video, audio, source, track, object, embed, frame, use, image, feImage, script, style,"
    " iframe:not(noscript > *), link[rel], input[type=image i], template[shadowrootmode],"
    " [background], [style*='('], " + ", ".join(f"[{name}^=url]" for name in _SVG_PAINTS)
)
_DEEPEST_NESTING = 4  # of shadow roots and `srcdoc` frames, each of which is parsed again
# Some `data-` attributes of these names hold a flag or a caption instead.
_looks_like_url = re.compile(r"\s*+[^\s./]*+[./]\S*+\s*+").fullmatch


def assets_of(source: PageSource) -> tuple[list[str], dict[str, AssetRole] | None]:
    """Return the assets' URLs, and the roles of those that have one."""
    references = source.limited(_references_in(source.tree, _DEEPEST_NESTING))
    urls, roles = resolve_assets(references, source.url)
    urls = list(source.limited(urls))
    return urls, {url: roles[url] for url in urls if url in roles} or None


def _references_in(tree: LexborHTMLParser, levels_left: int) -> Iterator[Reference]:
    import_maps = [read_import_map(node.text()) for node in tree.css("script[type=importmap i]")]
    follows_imports = not any(import_map.remaps_urls for import_map in import_maps)
    for import_map in import_maps:
        yield from (Reference(url, "module" if follows_imports else "") for url in import_map.urls)
    for node in tree.css(_LOADERS):
        for href, role in _named_by(node):
            yield Reference(href, "" if role == "module" and not follows_imports else role)
        if follows_imports and node.tag == "script" and _is_module(node):
            yield from (Reference(href, "module") for href in static_imports(node.text()))
        if levels_left and (markup := _markup_within(node)):
            yield from _references_in(tree_of(markup.encode()), levels_left - 1)


def _named_by(node: LexborNode) -> Iterator[Reference]:
    tag, attribute = node.tag or "", node.attrs.sget
    yield from map(Reference, urls_in_css(node.text() if tag == "style" else attribute("style")))
    for name in _SVG_PAINTS:
        yield from map(Reference, urls_in_css(attribute(name)))
    if tag == "link":
        yield from loaded_by_link(attribute("href"), node.attributes)
        yield from _in_srcset(attribute("imagesrcset"))
    elif tag == "script":
        yield Reference(attribute("src") or attribute("href"), "module" if _is_module(node) else "")
    elif tag == "input" and attribute("type").lower() == "image":
        yield Reference(attribute("src"))
    elif not (tag == "iframe" and "srcdoc" in node.attrs):  # which takes the place of its `src`
        for name in _SOURCES.get(tag, ()):
            href = attribute(name)
            if href and (name not in LAZY_SOURCES[1:] or _looks_like_url(href)):
                yield Reference(href, "frame" if tag in _FRAMES else "")
        for name in SOURCE_SETS if tag in ("img", "source") else ():
            yield from _in_srcset(attribute(name))


def _is_module(script: LexborNode) -> bool:
    return script.attrs.sget("type").strip().lower() == "module"


def _markup_within(node: LexborNode) -> str:
    """Return the markup of a shadow root or a `srcdoc` frame, which is no part of the tree."""
    if node.tag == "template" and "shadowrootmode" in node.attrs:
        return (node.html or "").partition(">")[2]
    return node.attrs.sget("srcdoc") if node.tag == "iframe" else ""


def _in_srcset(srcset: str) -> Iterator[Reference]:
    candidates = SRCSET_CANDIDATE.finditer(srcset)
    return (Reference(found[1].rstrip(",")) for found in candidates if found[1])
