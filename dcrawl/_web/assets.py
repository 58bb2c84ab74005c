"""How assets are named by links, headers and manifests, and which assets name further ones."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Literal, NamedTuple

from dcrawl._model.page import AssetRole
from dcrawl._web.documents import suffix_of
from dcrawl._web.mime import may_be_page

AssetKind = Literal["css", "module", "manifest", "frame"]

_LOADING_RELATIONS = {"stylesheet", "preload", "prefetch", "icon", "mask-icon"}
_LOADING_RELATIONS |= {"apple-touch-icon", "apple-touch-icon-precomposed"}
_ROLE_BY_RELATION: dict[str, AssetRole] = {"modulepreload": "module", "manifest": "manifest"}
_VAGUE_TYPES = None, "text/plain", "application/octet-stream", "binary/octet-stream"


class Reference(NamedTuple):
    href: str
    role: AssetRole | Literal[""] = ""


def resolve_assets(
    references: Iterable[Reference], resolve: Callable[[str], str | None]
) -> tuple[list[str], dict[str, AssetRole]]:
    """Return the distinct URLs in order, and the roles of those that have one."""
    urls: dict[str, None] = {}
    roles: dict[str, AssetRole] = {}
    for href, role in references:
        is_in_same_file = href.strip()[:1] in ("", "#")
        if not is_in_same_file and (url := resolve(href)):
            urls[url] = None
            if role:
                roles[url] = role
    return list(urls), roles


def loaded_by_link(href: str, link: Mapping[str, str | None]) -> Iterator[Reference]:
    """Yield the target of a `link` element or a `Link` header, if a browser loads it."""
    for relation in (link.get("rel") or "").lower().split():
        if relation in _LOADING_RELATIONS or relation in _ROLE_BY_RELATION:
            yield Reference(href, _ROLE_BY_RELATION.get(relation, ""))


def icons_in_manifest(text: str) -> list[str]:
    try:
        sources = [icon.get("src") for icon in json.loads(text).get("icons", ())]
    except (ValueError, TypeError, AttributeError, RecursionError):
        return []
    return [source for source in sources if isinstance(source, str)]


def kind_of_asset(url: str, media_type: str | None, role: AssetRole | None) -> AssetKind | None:
    """Return what a response must be read as, if it can name further assets."""
    if media_type == "text/css" or (media_type in _VAGUE_TYPES and suffix_of(url) == "css"):
        return "css"
    if role == "module" and (media_type or "").endswith(("javascript", "ecmascript")):
        return "module"
    if role == "frame" and (media_type == "image/svg+xml" or may_be_page(media_type)):
        return "frame"
    return "manifest" if role == "manifest" and media_type != "text/html" else None
