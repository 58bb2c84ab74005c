"""The regular expressions of --include and --exclude."""

import re
from collections.abc import Iterable


class UrlPatterns:
    def __init__(self, patterns: Iterable[str]) -> None:
        self._compiled = [re.compile(pattern) for pattern in patterns]

    def __bool__(self) -> bool:
        return bool(self._compiled)

    def match(self, url: str) -> str | None:
        """Return the first pattern that is found in the URL. It may be the empty one."""
        for pattern in self._compiled:
            if pattern.search(url):
                return pattern.pattern
        return None

    def __contains__(self, url: str) -> bool:
        return self.match(url) is not None
