"""What all rows of one run share."""

import contextlib
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

# Kept between runs: generated sites, the peers' environment and their last figures.
WORK = Path(__file__).parent / ".work"

# Open requests, for every crawler that has such a setting.
CONCURRENCY = 64


class Failure(Exception):
    """A row cannot be measured, or a crawler did other work than it was given."""


@dataclass
class Bench:
    scratch: Path
    scale: float
    runs: int
    peer_runs: int  # 0: reuse their last figures
    peers_run_once: list[str]
    pages: Path | None  # the folder of real pages
    peer_versions: set[str] = field(default_factory=set)

    def scaled(self, amount: int, least: int = 100) -> int:
        return max(least, round(amount * self.scale))

    @contextlib.contextmanager
    def folder(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self.scratch) as name:
            yield Path(name)


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
