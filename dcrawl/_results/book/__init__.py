"""A crawl's pages as one Markdown file, in reading order, and the index llms.txt."""

from dcrawl._results.book.writers import require_markdown, write_index, write_pages

__all__ = ["require_markdown", "write_index", "write_pages"]
