"""The hook for people who bring their own way of finding a page's links."""

from typing import Protocol


class HtmlParser(Protocol):
    def get_urls(self, url: str, /) -> list[str]:
        """The links on the page at `url`. May block, and is called from many threads at once."""
