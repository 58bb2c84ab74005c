"""Where a page sends its reader: on to the next page, or straight to another address."""

from dcrawl._content.source import PageSource
from dcrawl._web.declared import refresh_target

MAX_FORWARDING_TEXT = 400  # bytes; a page with more is worth reading, even if it moves on later

_NEXT = "link[rel~=next i][href], a[rel~=next i][href], a[accesskey=n][href]"


def next_page_of(source: PageSource) -> str | None:
    link = source.tree.css_first(_NEXT)
    return source.url(link.attrs.sget("href")) if link else None


def refresh_of(source: PageSource) -> str | None:
    """Return the URL to which a `meta` element forwards, unless only in a `noscript`."""
    meta = source.tree.css_first("meta[http-equiv=refresh i]:not(noscript *)")
    target = refresh_target(meta.attrs.sget("content")) if meta else None
    return source.url(target) if target else None
