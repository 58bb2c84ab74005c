"""The report for scripts."""

import json
from collections.abc import Iterator

from dcrawl._analysis.report.report import Report


def json_pieces(report: Report) -> Iterator[str]:
    """Yield the JSON, one row a line. It is all ASCII, so nothing in it can steer a terminal."""
    findings = report.findings
    head = {
        "source": report.source,
        "crawled_at": report.crawled_at,
        "page_count": report.page_count,
        "caveats": report.caveats,
        "needs": {key: finding.lacks for key, finding in findings.items() if finding.lacks},
        "ignored": {key: finding.ignored for key, finding in findings.items() if finding.ignored},
    }
    yield json.dumps(head).removesuffix("}")
    for key, finding in findings.items():
        if finding.rows is None:
            yield f',\n"{key}": null'
            continue
        names = [column.key for column in finding.section.columns]
        yield f',\n"{key}": ['
        for number, row in enumerate(finding.rows):
            yield f"{',' if number else ''}\n  {json.dumps(dict(zip(names, row, strict=True)))}"
        yield "]"
    yield "}\n"
