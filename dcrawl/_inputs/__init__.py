"""Parsers for the files that users give a crawl: seed lists and cookie files."""
