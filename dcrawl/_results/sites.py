"""The table of a crawl's sites, as a file of its own."""

from collections.abc import Sequence

from dcrawl._model.errors import InvalidInput
from dcrawl._model.status import SiteStatus
from dcrawl._results.files import replacing, writing
from dcrawl._results.formats.columns import site_columns
from dcrawl._results.formats.spreadsheet import write_table
from dcrawl._results.jsonl import json_lines
from dcrawl._results.target import Format, Target, require_library_for


def write_sites(sites: Sequence[SiteStatus], target: Target) -> None:
    with writing(target):
        if target.format is Format.CSV:
            write_table(site_columns(), sites, target.path)
        elif target.format is Format.XLSX:
            require_library_for(target.format)
            from dcrawl._results.formats import workbook

            workbook.write_table("sites", site_columns(), sites, target.path)
        elif target.format is Format.JSONL:
            with replacing(target.path) as file:
                file.write(json_lines(sites))
        else:
            raise InvalidInput(f"--sites writes .csv, .xlsx or .jsonl, not {target}")
