"""The whole answer for one URL."""

from http import HTTPStatus

from msgspec import Struct

from dcrawl._errors import InvalidInput
from dcrawl._explain.graph import Graph
from dcrawl._explain.kept_out import KeptOut, Link, Refusal
from dcrawl._explain.routes import Routes, Step, promise_of
from dcrawl._explain.setup import Setup
from dcrawl._explain.spellings import near_spellings
from dcrawl._page import Page
from dcrawl._results.source import Source
from dcrawl._web.urls import normalize, origin_of, parse_seed

_CUTS = ("max_pages", "max_depth", "max_time", "endless")
_PHRASES = {status.value: f"{status.value} {status.phrase}" for status in HTTPStatus}


class Explanation(Struct, kw_only=True):
    """See docs/why.md for each field."""

    url: str
    outcome: str
    or_else: tuple[str, ...] = ()
    sentence: str
    path: list[Step] = []
    status: int | None = None
    error: str | None = None
    linked_from: int = 0
    near: list[str] = []
    notes: list[str] = []


def explain(source: Source, url: str) -> Explanation:
    """`url` is as a person types it: it may lack its scheme, or be a path on the first seed."""
    is_path = url.startswith("/") and not url.startswith("//")
    if not is_path:
        parse_seed(url)  # before a million records are read in vain
    companion = source.companion()
    kept_out = KeptOut(companion) if companion else None
    with Graph(source) as graph:
        inquiry = _Inquiry(graph, kept_out)
        return inquiry.about([inquiry.on_first_origin(url)] if is_path else _readings(url))


def _readings(typed: str) -> list[str]:
    """Without a scheme it may mean either, the likelier first."""
    url = parse_seed(typed)
    if typed.strip().lower().startswith(("http:", "https:")):
        return [url]
    others = (normalize(f"{scheme}://{typed.strip()}") for scheme in ("https", "http"))
    return list(dict.fromkeys([url, *filter(None, others)]))


class _Inquiry:
    def __init__(self, graph: Graph, kept_out: KeptOut | None) -> None:
        self._graph, self._kept_out = graph, kept_out
        self._setup = kept_out.setup if kept_out else None
        self._routes = Routes(graph, self._setup)

    def on_first_origin(self, path: str) -> str:
        urls = self._setup.seeds if self._setup else (node.page.url for node in self._graph)
        first = next(iter(urls), None)
        url = first and normalize(origin_of(first) + path)
        if not url:
            raise InvalidInput(f"there is no record to tell the host of {path}: give the whole URL")
        return url

    def about(self, readings: list[str]) -> Explanation:
        urls = [self._as_crawled(url) for url in readings]
        best: dict[str, Link] = {}
        holders = dict.fromkeys(urls, 0)
        for link in self._routes.links_to(urls):
            best[link.url] = min(best.get(link.url, link), link, key=promise_of)
            holders[link.url] += link.via in ("link", "asset") and link.source != link.url
        url = min(urls, key=lambda url: (self._graph.get(url) is None, url not in best))

        if node := self._graph.get(url):
            answer = self._recorded(node.page, best.get(url))
        else:
            answer = self._not_followed(best[url]) if url in best else self._not_linked(url)
            answer.near = near_spellings(url, (node.page for node in self._graph))
        answer.linked_from = holders[url]
        if url not in readings:
            answer.notes.insert(0, "--ignore-param takes a parameter off the URL that you gave.")
        if answer.path and answer.path[0].via not in ("seed", None):
            answer.notes.append("Records are missing, so the path does not reach back to a seed.")
        return answer

    def _as_crawled(self, url: str) -> str:
        return self._setup.tidy(url) if self._setup and not self._graph.get(url) else url

    def _recorded(self, page: Page, best: Link | None) -> Explanation:
        link = best if page.checked_as and best else self._routes.link_to(page)
        outcome, sentence = _what_happened(page)
        return Explanation(
            url=page.url,
            outcome=outcome,
            sentence=sentence,
            path=self._routes.path_to(link),
            status=page.status,
            error=page.error,
            notes=[*self._where_it_leads(page), *self._remarks(page)],
        )

    def _where_it_leads(self, page: Page) -> list[str]:
        if not page.redirect_to or page.checked_as:
            return []
        last = self._graph.redirects_from(page)[-1]
        if last.redirect_to is None:
            return [f"That leads to {last.url}, which {answer_of(last)}."]
        if self._graph.get(last.redirect_to):
            return [f"The redirects go round in a loop, back to {last.redirect_to}."]
        best = min(self._routes.links_to([last.redirect_to]), key=promise_of, default=None)
        reason = f" {self._refusal(best).sentence}" if best else ""
        return [f"{last.redirect_to} was not crawled.{reason}"]

    def _remarks(self, page: Page) -> list[str]:
        skips = self._setup and self._setup.options.skip_duplicates
        unfollowed = ", so --skip-duplicates followed none of its links" if skips else ""
        remarks = [
            page.duplicate_of and f"Its body is that of {page.duplicate_of}{unfollowed}.",
            page.cut and f"It was read only in part, up to a limit ({page.cut}).",
            page.not_modified and "It had not changed, so its record was taken over by --since.",
            page.rendered and "It was rendered in a browser.",
            _is_unread_shell(page) and "It is empty until its scripts run (see --render).",
        ]
        return [remark for remark in remarks if isinstance(remark, str)]

    def _refusal(self, link: Link) -> Refusal:
        if self._kept_out:
            unknown = "No rule that the crawl ended with keeps it out. robots.txt or --exclude may"
            unknown += " have changed while it ran, or records are missing."
            return self._kept_out.of_link(link) or Refusal("unknown", unknown)
        if link.obstacle == "nofollow":
            return Refusal("nofollow", "Its links are marked nofollow, and --nofollow obeys that.")
        unknown = "It is linked, but has no record. To name the rule takes the .dcrawl.json file"
        return Refusal("unknown", f"{unknown} that `-o` writes beside a result.")

    def _not_followed(self, link: Link) -> Explanation:
        refusal = self._refusal(link)
        return Explanation(
            url=link.url,
            outcome=refusal.code,
            or_else=refusal.or_else,
            sentence=refusal.sentence,
            path=self._routes.path_to(link),
        )

    def _not_linked(self, url: str) -> Explanation:
        setup = self._setup
        nor = ", and no sitemap lists it" if setup and setup.options.sitemaps else ""
        sentence = f"No crawled page links to it{nor}."
        if self._kept_out and (rule := self._kept_out.rule_against(url)):
            notes = [f"A link would not have been followed either. {rule.sentence}"]
        else:
            notes = self._blind_spots(url)
        return Explanation(url=url, outcome="not_linked", sentence=sentence, notes=notes)

    def _blind_spots(self, url: str) -> list[str]:
        """Where a link to it may stand unseen."""
        setup = self._setup
        site = setup.site_of(url) if setup else None
        failed = shells = 0
        for node in self._graph:
            page = node.page
            if not page.checked_as and (setup is None or setup.site_of(page.url) == site):
                failed += bool(page.error or page.cut or _is_server_trouble(page.status))
                shells += _is_unread_shell(page)
        notes = _gaps(setup, site) if setup and site else []
        if failed:
            notes.append(f"A page that could not be read may link to it: the site has {failed:,}.")
        if shells:
            notes.append(f"A script may link to it: the site has {shells:,} to --render.")
        return notes


def _gaps(setup: Setup, site: str) -> list[str]:
    counts, notes = setup.counts(site), []
    if counts is None or counts.queued or counts.in_flight:
        notes.append("The crawl has not reached its end, so a link to it may be yet to come.")
    if cuts := [code for code in _CUTS if counts and counts.skipped.get(code)]:
        notes.append(f"A page that a limit kept out ({', '.join(cuts)}) may link to it.")
    if not setup.options.sitemaps:
        notes.append("Sitemaps were not read (see --sitemaps).")
    return notes


def _is_server_trouble(status: int | None) -> bool:
    return status is not None and (status == 429 or status >= 500)


def _is_unread_shell(page: Page) -> bool:
    return page.script_shell and not page.rendered


def _what_happened(page: Page) -> tuple[str, str]:
    if page.checked_as:
        kind = "an asset" if page.checked_as == "asset" else "a link that leaves the site"
        return "checked", f"It was only checked, as {kind}, and {answer_of(page)}."
    if page.error:
        return "failed", f"It was scheduled, but {answer_of(page)}."
    return "crawled", f"It was crawled, and {answer_of(page)}."


def answer_of(page: Page) -> str:
    """What came of the request, as in "answered 404 Not Found"."""
    tries = f" after {page.attempts} tries" if page.attempts > 1 else ""
    if page.error:
        return f"failed{tries}: {page.error}"
    if page.status is None:
        return "gave its links"  # to an html_parser
    target = f", to {page.redirect_to}" if page.redirect_to else ""
    return f"answered {_PHRASES.get(page.status, page.status)}{tries}{target}"
