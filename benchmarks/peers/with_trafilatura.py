"""Take the main text from HTML files with Trafilatura, at its defaults: RECORDS FILE..."""

import json
import sys
from pathlib import Path

import trafilatura

records, *files = map(Path, sys.argv[1:])
with records.open("w") as output:
    for file in files:
        text = trafilatura.extract(file.read_text(encoding="utf-8", errors="replace"))
        output.write(json.dumps({"file": file.name, "text": text}) + "\n")
