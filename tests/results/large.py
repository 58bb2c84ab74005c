"""Measures `dcrawl export` in each format, on made-up results of two sizes.

python -m tests.results.large
"""

import os
import random
import sys
import tempfile
from pathlib import Path

from dcrawl._results.jsonl import to_lines
from dcrawl._results.target import Format
from tests.report.large import path_of
from tests.report.support import page

FEW, MANY = 20_000, 100_000
_RSS_PER_MIB = 2**20 if sys.platform == "darwin" else 2**10


def write_result(path, count):
    """Each record has ten links and 1 KB of Markdown."""
    rng = random.Random(1)
    words = [f"{rng.getrandbits(28):07x}" for _ in range(5000)]
    with path.open("wb") as file:
        for n in range(count):
            links = map(path_of, rng.sample(range(count), 10))
            markdown = " ".join(rng.choices(words, k=128))
            file.write(to_lines([page(path_of(n), *links, markdown=markdown)]))


def export(source, format):
    """Gives the peak memory in MiB, and the seconds of CPU."""
    with tempfile.TemporaryDirectory() as folder:
        output = f"{folder}/out{format.value}"
        command = [sys.executable, "-m", "dcrawl", "export", str(source), "-o", output]
        _, status, usage = os.wait4(os.posix_spawn(sys.executable, command, os.environ), 0)
    if status:
        sys.exit(f"the export to {format.value} failed")
    return usage.ru_maxrss / _RSS_PER_MIB, usage.ru_utime + usage.ru_stime


def main():
    with tempfile.TemporaryDirectory() as folder:
        few, many = Path(folder, "few.jsonl"), Path(folder, "many.jsonl")
        write_result(few, FEW)
        write_result(many, MANY)
        for format in Format:
            (small, _), (large, seconds) = export(few, format), export(many, format)
            print(f"| `{format.value}` | {small:.0f} MiB | {large:.0f} MiB | {seconds:.0f} s |")


if __name__ == "__main__":
    main()
