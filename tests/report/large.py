"""Writes a made-up result of 100,000 audited pages with 40 links each, to measure the report on.

python -m tests.report.large large.jsonl
"""

import random
import sys
from pathlib import Path

from dcrawl._results.jsonl import to_lines
from tests.report.support import audited, metadata, moved, page

PAGES = 100_000
# On every page: a broken link, a redirect, a broken fragment and two links off the site.
MENU = ["/", "/gone", "/old", "/#nowhere", "https://a.example/", "https://b.example/"]


def path_of(n):
    return f"/catalogue/department-{n % 97}/product-number-{n}" if n else "/"


def records():
    rng = random.Random(1)
    yield from (page("/gone", status=404), moved("/old", "/"))
    for n in range(PAGES):
        others = [(n + 1) % PAGES, *rng.sample(range(PAGES), 39 - len(MENU))]
        anchors = [(f"{path_of(m)}#part-{m % 9}", f"Product {m}") for m in others]
        fields = {
            "title": f"Product {n % 90_000} | The Big Shop",
            "text_hash": str(n % 98_000),
            "size": int(rng.lognormvariate(11, 1)),
            "elapsed": round(rng.lognormvariate(-2, 1), 4),
        }
        yield audited(
            path_of(n),
            *MENU,
            *anchors,
            ids=[f"part-{m}" for m in range(20)],
            words=500,
            simhash=f"{rng.getrandbits(64):016x}",
            fields=fields,
        )


def main(name):
    with Path(name).open("wb") as file:
        file.writelines(to_lines([record]) for record in records())
    metadata(audit=True).write(Path(name))


if __name__ == "__main__":
    main(*sys.argv[1:])
