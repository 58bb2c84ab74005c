"""Wording that messages and reports share."""

from collections.abc import Mapping


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{name}: {count:,}" for name, count in counts.items())


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {rest} s" if minutes else f"{seconds:.1f} s"


def needs_extra(feature: str, extra: str, libraries: str) -> str:
    """Say how to install what a feature lacks, with or without a clone."""
    return (
        f"{feature} needs an extra: pip install {libraries},"
        f" or in dcrawl's clone pip install '.[{extra}]'"
    )
