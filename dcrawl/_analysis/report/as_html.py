"""The report as one HTML file that needs nothing else.

Jinja writes the overview and the headings. The rows travel as JSON, in which every text is a number
in one table of strings, and the script shows a few of them at a time.
"""

import base64
import hashlib
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import msgspec

from dcrawl._analysis.report.report import Finding, Report
from dcrawl._analysis.report.section import Kind
from dcrawl._results.files import replacing
from dcrawl._version import __version__
from dcrawl._words import counted


def _read(name: str) -> str:
    return files(__package__).joinpath("page", name).read_text("utf-8")


def _hash_source(code: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()}'"


_SCRIPT = "\n".join(_read(f"{name}.js") for name in ("text", "pages", "sheet", "table", "view"))
_STYLE = _read("report.css")

CONTENT_SECURITY_POLICY = (
    f"default-src 'none'; script-src {_hash_source(_SCRIPT)}; style-src {_hash_source(_STYLE)};"
    " img-src data:; base-uri 'none'; form-action 'none'"
)


class _Strings(dict[str | None, int]):
    """Gives each string a number when it is first looked up."""

    def __missing__(self, text: str | None) -> int:
        self[text] = number = len(self)
        return number


def write(report: Report, path: Path) -> None:
    strings = _Strings({None: 0})
    tables = {key: _table(found, strings) for key, found in report.findings.items() if found.rows}
    pages = [strings[url] for url in report.pages]
    data = {"origin": report.origin, "strings": list(strings), "pages": pages, "tables": tables}

    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.filters |= {"number": "{:,}".format, "counted": counted}
    pieces = environment.from_string(_read("report.html")).generate(
        report=report,
        policy=CONTENT_SECURITY_POLICY,
        style=_STYLE,
        script=_SCRIPT,
        # With no `<` in it, no text can end the element that holds it, or open a comment.
        data=msgspec.json.encode(data).replace(b"<", b"\\u003c").decode(),
        version=__version__,
    )
    with replacing(path) as file:
        for piece in pieces:
            file.write(piece.encode(errors="replace"))  # a file's name may not be Unicode


def is_report(path: Path) -> bool:
    """Any HTML file passes for an earlier report, since no result or input is one."""
    return True


def _table(finding: Finding, strings: _Strings) -> dict[str, Any]:
    section = finding.section
    cells = zip(*finding.rows or (), strict=True)
    columns = [
        {**column._asdict(), "cells": _packed(values, column.kind, strings)}
        for column, values in zip(section.columns, cells, strict=True)
        if column.title and any(value is not None for value in values)
    ]
    is_listing = section.level == "listing"
    return {"columns": columns, "hasGroups": section.has_groups, "isListing": is_listing}


def _packed(values: tuple[Any, ...], kind: Kind, strings: _Strings) -> Any:
    number_of = strings.__getitem__
    if kind in ("url", "text", "tag"):
        return list(map(number_of, values))
    if kind in ("route", "urls", "notes"):
        return [list(map(number_of, texts or ())) for texts in values]
    return values
