"""Sample handlers: a full-text index of the pages, and a file that tells of a crawl's end.

    dcrawl submit https://example.com/ --content text \\
        --on-page workers.handlers.index_page --on-done workers.handlers.save_status

RQ workers call them, at least once and in no set order. So each may be repeated without harm.
"""

import json
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path
from typing import Any

import xxhash

OUTPUT = Path("output")


def index_page(record: dict[str, Any]) -> None:
    """Search it with: SELECT url FROM pages WHERE pages MATCH 'some words' ORDER BY rank"""
    if record["status"] != 200:
        return
    OUTPUT.mkdir(exist_ok=True)
    row_id = xxhash.xxh3_64_intdigest(record["url"].encode()) >> 1  # a repeat replaces its row
    with closing(sqlite3.connect(OUTPUT / "search.sqlite", timeout=60)) as index, index:
        index.execute("BEGIN IMMEDIATE")  # other workers wait their turn
        index.execute("CREATE VIRTUAL TABLE IF NOT EXISTS pages USING fts5(url, title, text)")
        index.execute(
            "INSERT OR REPLACE INTO pages (rowid, url, title, text) VALUES (?, ?, ?, ?)",
            (row_id, record["url"], record["title"], record.get("text")),
        )


def save_status(status: dict[str, Any]) -> None:
    """Write output/NAME.json. Whoever waits for that file never sees half of it."""
    OUTPUT.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=OUTPUT) as scratch:
        draft = Path(scratch, "status")
        draft.write_text(json.dumps(status, indent=2))
        draft.replace(OUTPUT / f"{status['name']}.json")
