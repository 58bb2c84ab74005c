"""Which sections a report has, and what a crawl must have collected for each."""

from collections.abc import Iterator
from dataclasses import dataclass

from dcrawl._analysis.report import content, links, skipped, structure
from dcrawl._analysis.report.charts import Bar, charts
from dcrawl._analysis.report.section import Row, Section
from dcrawl._analysis.report.survey import Survey
from dcrawl._model.outcomes import skip_reason_of
from dcrawl._model.page import is_empty_shell
from dcrawl._results.source import Source
from dcrawl._words import counted

CHAPTERS = {
    "Links": (links.broken, links.broken_fragments, links.redirects, links.unverified),
    "Content": (
        content.duplicates,
        content.near_duplicates,
        content.missing_titles,
        content.repeated_titles,
        content.missing_descriptions,
        content.repeated_descriptions,
        content.headings,
        content.indexing,
    ),
    "Structure": (structure.orphans, structure.unlisted, structure.deep),
    "Speed": (structure.slow, structure.large),
    "Coverage": (skipped.skipped, structure.urls),
}


@dataclass(frozen=True)
class Finding:
    chapter: str
    section: Section
    rows: list[Row] | None  # None if the crawl lacked the option that the section needs
    count: int
    lacks: list[str]  # options that it needs, or would do better with
    ignored: int = 0  # what --ignore has taken from `count`

    @property
    def note_on_options(self) -> str:
        options = " and ".join(self.lacks)
        if self.rows is None:
            return f"Needs a crawl with {options}."
        return options and f"A crawl with {options} would check more."


@dataclass(frozen=True)
class Report:
    source: str
    site: str
    origin: str  # the one that most pages have
    crawled_at: str | None
    pages: list[str]
    url_count: int
    caveats: list[str]
    has_audited_a_page: bool  # without one, that nothing was found proves nothing
    charts: dict[str, list[Bar]]
    findings: dict[str, Finding]

    @property
    def page_count(self) -> int:
        return len(self.pages)

    @property
    def faults(self) -> list[Finding]:
        """The sections that list things to mend, unlike those that only list URLs."""
        return [found for found in self.findings.values() if found.section.level != "listing"]

    @property
    def ignored(self) -> int:
        return sum(finding.ignored for finding in self.faults)

    @property
    def note_on_ignored(self) -> str:
        return f"{counted(self.ignored, 'finding')} ignored with --ignore."


def audit(source: Source) -> Report:
    with Survey(source) as survey:
        return _report_on(survey)


def _report_on(survey: Survey) -> Report:
    collected = _collected(survey)
    findings = {
        section.key: _examine(survey, chapter, section, collected)
        for chapter, sections in CHAPTERS.items()
        for section in sections
    }
    origin = max(survey.origins, key=survey.origins.__getitem__, default="")
    return Report(
        source=survey.name,
        site=_name_of_site(survey, origin) or survey.name,
        origin=origin,
        crawled_at=max((page.fetched_at for page in survey.crawled), default=None) or None,
        pages=[page.url for page in survey.pages],
        url_count=len(survey.records),
        caveats=list(_caveats(survey, findings["skipped"].rows or [])),
        has_audited_a_page=survey.has_real_page,
        charts=charts(survey),
        findings=findings,
    )


def _examine(survey: Survey, chapter: str, section: Section, collected: dict[str, bool]) -> Finding:
    is_known = section.is_known is None or section.is_known(survey)
    if section.needs and not (collected[section.needs] and is_known):
        return Finding(chapter, section, None, 0, [section.needs])
    rows = list(section.find(survey))
    lacks = [option for option in section.better_with if not collected[option]]
    return Finding(chapter, section, rows, section.count(rows), lacks)


def _collected(survey: Survey) -> dict[str, bool]:
    """Return, by option, whether the crawl collected what that option adds."""
    return {
        "--audit": bool(survey.audits) or (survey.was_given("audit") and not survey.pages),
        "--sitemaps": survey.was_given("sitemaps") or bool(survey.sitemap_of),
        "--check-external": survey.was_given("check_external") or survey.has_checked("external"),
        "--assets": survey.was_given("assets") or survey.has_checked("asset"),
    }


def _name_of_site(survey: Survey, origin: str) -> str:
    sites = survey.status.sites if survey.status else 1
    return f"{sites:,} sites" if sites > 1 else origin.partition("//")[2]


def _caveats(survey: Survey, skips: list[Row]) -> Iterator[str]:
    """Yield the reasons why the report may be incomplete or wrong."""
    status = survey.status
    if not survey.records:
        yield "There are no records, so nothing was checked."
    elif not survey.has_real_page:
        yield "The crawl got no HTML page, other than errors, so none was audited."
    if survey.setup is None:
        yield "With no metadata file, the crawl's options and how it ended are unknown."

    partial = "Links on unfetched pages are unknown, so depths may be too great and orphans false."
    if status and status.state == "failed":
        yield "The crawl failed."
    elif status and status.state != "done":
        yield f"The crawl had not finished. {partial}"
    elif left := sum(n for code, _, n, *_ in skips if skip_reason_of(code).effect != "bound"):
        yield f"{counted(left, 'URL')} of the site went unvisited: see Skipped URLs. {partial}"
    if status:
        yield from status.notes[:5]

    if status and survey.was_given("sitemaps") and not survey.sitemap_of:
        yield "No sitemap was found that lists a page."
    elif survey.sitemap_of and not survey.knows_sitemaps:
        yield "The result has no copy of the sitemaps, so some of their entries may be unknown."
    if status and status.drained and survey.was_given("audit"):
        yield (
            f"The audit data of {counted(status.drained, 'record')} has left Redis:"
            " report on the file that it was drained to."
        )
    if shells := sum(map(is_empty_shell, survey.pages)):
        yield f"{counted(shells, 'page')} would be filled by scripts: crawl with --render auto."
    if cut := sum(bool(page.cut) for page in survey.pages):
        yield f"{counted(cut, 'page')} could be read only in part."
