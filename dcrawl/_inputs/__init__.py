"""The files that people hand to a crawl, read from bytes as they really save them."""
