"""The manual's links lead somewhere, the README leads to every page, and the code's map is true."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
MANUAL = sorted(ROOT.glob("docs/**/*.md"))


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text(encoding="utf-8"))


def local_links(page):
    """Each relative link of the page, as the file that it names and its anchor."""
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        yield (page.parent / path if path else page).resolve(), anchor


def anchors(page):
    """The anchors that GitHub gives to the page's headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*sorted(ROOT.glob("*.md")), *MANUAL], ids=lambda page: page.name)
def test_links_lead_to_files_and_headings_that_exist(page):
    broken = [
        f"{target}#{anchor}"
        for target, anchor in local_links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_links_to_every_page_of_the_manual():
    linked = {target for target, _ in local_links(ROOT / "README.md")}
    assert [page for page in MANUAL if page.resolve() not in linked] == []


def test_imports_run_the_way_that_the_architecture_says():
    table = prose(ROOT / "docs/architecture.md").split("## The code")[1].split("\n## ")[0]
    rows = [re.findall(r"`(\w+)", cell) for cell in re.findall(r"(?m)^\| (.*?) \|", table)]
    row_of = {part: number for number, row in enumerate(rows) for part in row}
    upward = []
    for file in ROOT.glob("dcrawl/**/*.py"):
        part = file.relative_to(ROOT / "dcrawl").parts[0].removesuffix(".py")
        if part not in ("__init__", "__main__"):
            imported = re.findall(
                r"(?m)^ *from dcrawl(?:\.| import )(\w+)", file.read_text("utf-8")
            )
            upward += [(part, name) for name in imported if row_of[name] > row_of[part]]
    assert upward == []
