"""The figures behind the overview's charts."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

from dcrawl._page import Page
from dcrawl._report.structure import LARGE_BYTES, MOST_CLICKS, SLOW_SECONDS
from dcrawl._report.survey import Survey

Tone = Literal["plain", "good", "warning", "error", "muted"]

_DEEPEST_BAR = 6
_TIMES = {0.05: "50 ms", 0.2: "200 ms", 0.5: "500 ms", SLOW_SECONDS: "1 s", 3: "3 s"}
_SIZES = {10e3: "10 kB", 30e3: "30 kB", 100e3: "100 kB", LARGE_BYTES: "500 kB", 2e6: "2 MB"}
_ANSWERS: dict[str, Tone] = {
    "2xx OK": "good",
    "3xx redirect": "warning",
    "4xx error": "error",
    "5xx error": "error",
    "Failed": "muted",
}


class Bar(NamedTuple):
    label: str
    value: int
    tone: Tone


def charts(survey: Survey) -> dict[str, list[Bar]]:
    answers = Counter(map(_class_of, survey.records.values()))
    times = (page.elapsed for page in survey.pages)
    sizes = (page.size for page in survey.pages if page.size is not None)
    return {
        "URLs by answer": [Bar(label, answers[label], tone) for label, tone in _ANSWERS.items()],
        "Pages by clicks from a seed": _depths(survey),
        "Pages by time": _histogram(times, _TIMES, SLOW_SECONDS),
        "Pages by size": _histogram(sizes, _SIZES, LARGE_BYTES),
    }


def _class_of(page: Page) -> str:
    status = page.status or 200
    if page.error and status < 400:
        return "Failed"
    return list(_ANSWERS)[bisect_right((300, 400, 500), status)]


def _depths(survey: Survey) -> list[Bar]:
    counts = Counter(min(survey.clicks.get(page.url, -1), _DEEPEST_BAR) for page in survey.pages)
    bars = [
        Bar(
            f"{clicks} or more" if clicks == _DEEPEST_BAR else str(clicks),
            counts[clicks],
            "warning" if clicks > MOST_CLICKS else "plain",
        )
        for clicks in range(max([MOST_CLICKS, *counts]) + 1)
    ]
    return [*bars, Bar("No path", counts[-1], "muted")] if counts[-1] else bars


def _histogram(values: Iterable[float], edges: Mapping[float, str], too_much: float) -> list[Bar]:
    limits, names = list(edges), list(edges.values())
    counts = Counter(bisect_right(limits, value) for value in values)
    labels = [*(f"< {name}" for name in names), f"≥ {names[-1]}"]
    return [
        Bar(label, counts[place], "warning" if place > limits.index(too_much) else "plain")
        for place, label in enumerate(labels)
    ]
