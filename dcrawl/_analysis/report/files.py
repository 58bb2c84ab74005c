"""Writing a report in the format that a path's extension names."""

from pathlib import Path
from typing import Protocol

from dcrawl._analysis.report import as_csv, as_html, as_junit
from dcrawl._analysis.report.report import Report
from dcrawl._model.errors import InvalidInput
from dcrawl._results.files import holds_something, writing
from dcrawl._results.target import Format, require_library_for


class _Writer(Protocol):
    def write(self, report: Report, path: Path) -> None: ...

    def is_report(self, path: Path) -> bool:
        """Whether the file is an earlier report, which may be replaced without asking."""


def check_output(path: Path, overwrite: bool) -> None:
    """Refuse an unknown format, and a file that may be an export, a sitemap or someone's work."""
    writer = _writer_for(path)
    with writing(path):
        if not overwrite and holds_something(path) and not writer.is_report(path):
            raise InvalidInput(
                f"{path} exists, and is no report as dcrawl wrote it: add --overwrite"
            )


def write_report(report: Report, path: Path) -> None:
    with writing(path):
        _writer_for(path).write(report, path)


def _writer_for(path: Path) -> _Writer:
    match path.suffix.lower():
        case ".html" | ".htm":
            return as_html
        case ".csv":
            return as_csv
        case ".xml":
            return as_junit
        case ".xlsx":
            require_library_for(Format.XLSX)
            from dcrawl._analysis.report import as_xlsx

            return as_xlsx
    raise InvalidInput(
        f"cannot write {path}: -o takes .html, .csv, .xlsx or .xml (JUnit), and --json prints JSON"
    )
