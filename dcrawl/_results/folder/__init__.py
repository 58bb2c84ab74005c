"""A folder with a file for each page, which later exports bring up to date."""

from dcrawl._results.folder.update import require_content, write

__all__ = ["require_content", "write"]
