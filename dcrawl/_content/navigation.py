"""Where a page sends its reader: on to the next page, or straight to another address."""

import re

from dcrawl._content.source import PageSource
from dcrawl._web.declared import refresh_target

MAX_FORWARDING_TEXT = 400  # bytes; a page with more is worth reading, even if it moves on later

# A refresh after a minute or more ends a session or shows the next slide, and is no redirect.
_IS_SOON = re.compile(r"\s*+0*[1-5]?\d?(?!\d)").match
_NEXT = "link[rel~=next i][href], a[rel~=next i][href], a[accesskey=n][href]"


def next_page_of(source: PageSource) -> str | None:
    link = source.tree.css_first(_NEXT)
    return source.url(link.attrs.sget("href")) if link else None


def refresh_of(source: PageSource, header: str) -> str | None:
    """Return the URL to which `Refresh` or a `meta` element soon forwards, unless in `noscript`."""
    meta = source.tree.css_first("meta[http-equiv=refresh i]:not(noscript *)")
    for refresh in header, meta.attrs.sget("content") if meta else "":
        if _IS_SOON(refresh) and (target := refresh_target(refresh)):
            return source.url(target)
    return None
