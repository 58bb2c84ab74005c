"""The Markdown table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

_VERDICTS = {True: "yes", False: "**no**", None: ""}


@dataclass
class Line:
    work: str
    figure: str
    target: str = ""
    met: bool | None = None


def render(results: Mapping[str, Sequence[Line]]) -> str:
    rows = [("Row", "Work", "Figure", "Target", "Met"), ("---",) * 5]
    for name, lines in results.items():
        for place, line in enumerate(lines):
            label = "" if place else f"`{name}`"
            rows.append((label, line.work, line.figure, line.target, _VERDICTS[line.met]))
    return "\n".join(f"| {' | '.join(cells)} |" for cells in rows)
