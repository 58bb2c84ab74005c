"""Routes after the `#` of a URL, by which some apps tell their pages apart.

Under --hash-routes a normalised URL may end in a route, such as `#/cart` or `#!cart`. The route is
part of a page's name, but is never sent to a server.
"""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING
from urllib.parse import unquote

from ada_url import join_url

if TYPE_CHECKING:
    from dcrawl._web.html import Html

_EMPTY_ROUTES = "#/", "#!", "#!/"  # they show what the URL shows without them
_DOCSIFY_HEADING = re.compile(r"(?<=[?&])id=[^&]*&?")


def has_route(href: str) -> bool:
    return href.partition("#")[2].startswith(("/", "!"))


def with_route(url: str, href: str) -> str:
    """Add to a normalised URL the route that `href` has, if any. A second `#` starts a place."""
    if not has_route(href):
        return url
    fragment = href.split("#", 2)[1].partition(":~:")[0]
    route = join_url("about:blank", f"#{fragment}").removeprefix("about:blank").removesuffix("?")
    return url if route in _EMPTY_ROUTES else url + route


def without_route(url: str) -> str:
    return url.partition("#")[0]


def routes_among(hrefs: Iterable[str], html: "Html") -> dict[str, str]:
    """Return the hrefs that have a route, each without the part that names a place in its page."""
    routes = [href for href in hrefs if has_route(href)]
    if not routes:
        return {}
    # A fragment that is an element's id, as in a JSON schema's `#/definitions/a`, is only a place.
    ids = {node.id for node in html.tree.css("[id^='/'], [id^='!']")}
    routes = [href for href in routes if unquote(href.partition("#")[2]) not in ids]
    is_docsify = b"docsify" in html.markup and html.tree.css_first("article.markdown-section")
    return {href: _without_heading(href) if is_docsify else href for href in routes}


def _without_heading(href: str) -> str:
    address, _, route = href.partition("#")
    return f"{address}#{_DOCSIFY_HEADING.sub('', route).rstrip('?&')}"
