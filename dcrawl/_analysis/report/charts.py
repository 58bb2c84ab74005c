"""The figures behind the overview's charts."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

from dcrawl._analysis.report.structure import LARGE_BYTES, MOST_CLICKS, SLOW_SECONDS
from dcrawl._analysis.report.survey import Survey
from dcrawl._model.page import Page

Tone = Literal["plain", "good", "warning", "error", "muted"]

_DEEPEST_BAR = 5
# Each bar's label, by its lower bound.
_TIMES = {0: "< 0.1 s", 0.1: "0.1-0.3 s", 0.3: "0.3-1 s", 1: "1-3 s", 3: "3 s +"}
_SIZES = {0: "< 30 kB", 30e3: "30-100 kB", 100e3: "100-500 kB", 500e3: "0.5-2 MB", 2e6: "2 MB +"}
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
            f"{clicks} +" if clicks == _DEEPEST_BAR else str(clicks),
            counts[clicks],
            "warning" if clicks > MOST_CLICKS else "plain",
        )
        for clicks in range(max([MOST_CLICKS, *counts]) + 1)
    ]
    return [*bars, Bar("No path", counts[-1], "muted")] if counts[-1] else bars


def _histogram(values: Iterable[float], labels: Mapping[float, str], too_much: float) -> list[Bar]:
    floors = list(labels)
    counts = Counter(floors[bisect_right(floors, value, lo=1) - 1] for value in values)
    return [
        Bar(label, counts[floor], "warning" if floor >= too_much else "plain")
        for floor, label in labels.items()
    ]
