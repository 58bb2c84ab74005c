"""The site audit: `survey` reads the records, `report` lists the sections, `as_*` write them."""

from typing import BinaryIO

from dcrawl._analysis.report.as_html import CONTENT_SECURITY_POLICY, render_html
from dcrawl._analysis.report.report import audit
from dcrawl._results.source import Source

__all__ = ["CONTENT_SECURITY_POLICY", "write_html"]


def write_html(source: Source, file: BinaryIO) -> None:
    render_html(audit(source), file)
