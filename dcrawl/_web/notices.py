"""Recognises the notices that sites serve in place of a page, or redirect to, by what they say."""

import re
from urllib.parse import urlsplit

from dcrawl._web.document import Document
from dcrawl._web.html import tree_of
from dcrawl._web.logins import is_login_redirect

# A notice says little and leads hardly anywhere, so most pages are never searched.
_MOST_LINKS, _MOST_TEXT_BYTES = 5, 600


class Notice:
    """One kind of notice. A URL that has its `topic` in it is expected to be about that.

    The pattern `heading` must match a whole clause of a heading, and `path` a whole path.
    """

    def __init__(self, topic: str, heading: str | None = None, path: str | None = None) -> None:
        self._topic = topic
        self._marker = topic[1:].encode()  # with or without a capital
        self._heading = heading and re.compile(rf"(?:^|[^\w ] )(?:{heading})(?:$|\s?[^\w ])")
        self._path = path and re.compile(rf"(?:{path})(?:\.\w+)?/?")

    def is_shown(self, url: str, document: Document, markup: bytes) -> bool:
        """Whether the page is short, and its title or main heading gives this notice."""
        if not (self._heading and _is_short(document) and self._marker in markup):
            return False
        nodes = tree_of(markup).css("title, h1")
        headings = (" ".join(node.text().lower().split()) for node in nodes)
        return self._topic not in url.lower() and any(map(self._heading.search, headings))

    def is_target(self, url: str, target: str) -> bool:
        """Whether a redirect leads to where sites keep this notice."""
        is_there = self._path and self._path.fullmatch(urlsplit(target).path.lower())
        return bool(is_there) and self._topic not in url.lower()


MAINTENANCE = Notice(
    "maintenance",
    heading=r"(?:(?:the|this|our|we|we.re|is|are|(?:web)?site|currently|temporarily|briefly) )*"
    r"(?:(?:(?:down|closed|offline|unavailable) for|under|undergoing) (?:scheduled )?maintenance"
    r"|(?:in )?maintenance (?:mode|in progress))|(?:web)?site maintenance",
    path=r"/(?:(?:under|site)[-_])?maintenance(?:[-_](?:mode|page))?",
)
CAPTCHA = Notice("captcha", path=r".*/(?:show|re)?captcha")
EXPIRED_SESSION = Notice(
    "session",
    heading=r"(?:your )?session (?:has )?(?:expired|timed out|timeout)",
    path=r".*/session[-_/]?(?:expired|timeout)",
)


def refreshes_to_login(url: str, document: Document, markup: bytes) -> bool:
    """Whether the page does little but send the visitor off to log in, by a `meta` element."""
    if not _is_short(document) or not (targets := {*document.links, *document.declared}):
        return False
    if not all(is_login_redirect(url, target) for target in targets):
        return False
    refresh = "meta[http-equiv=refresh i][content^='0'][content*=url i]"
    return tree_of(markup).css_first(refresh) is not None


def _is_short(document: Document) -> bool:
    return document.text_size <= _MOST_TEXT_BYTES and len(document.links) <= _MOST_LINKS
