"""The rule that kept a URL out: those of `_worker/rules.py` and `links.lua`, in their order."""

import re
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from dcrawl._analysis.setup import Setup
from dcrawl._results.metadata import Metadata
from dcrawl._web.traps import MAX_URL_LENGTH, family_of, trap_in
from dcrawl._web.urls import hostname_of, origin_of

Via = Literal["seed", "sitemap", "link", "redirect", "asset"]
# What stops one link, and may let another to the same URL pass.
Obstacle = Literal["nofollow", "max_redirects", "skip_duplicates", "off_site"]

_MOST_NAMED = 3
_SEE_TRAPS = "(see --ignore-traps)"


class Link(Struct, frozen=True):
    """One way in which a crawl came to know of a URL."""

    url: str
    via: Via = "link"
    source: str | None = None  # the page or sitemap that holds it
    depth: int | None = None  # that the URL has by this link
    is_seeded: bool = False  # a seed, or where its redirects lead
    obstacle: Obstacle | None = None


class Refusal(Struct, frozen=True):
    code: str  # as in Status.skipped; or else queued, cancelled or skip_duplicates
    sentence: str
    or_else: tuple[str, ...] = ()  # other codes that the facts leave just as possible


NOFOLLOW = Refusal("nofollow", "The links to it are marked nofollow, and --nofollow obeys that.")


class KeptOut:
    def __init__(self, metadata: Metadata) -> None:
        self.setup = Setup(metadata)
        self._options = self.setup.options

    def of_link(self, link: Link) -> Refusal | None:
        """Why the link led to no record. None if nothing that is known accounts for it."""
        if link.via == "asset":
            return self._unchecked_asset(link.url)
        if link.obstacle == "skip_duplicates":
            problem = "Only copies of other pages link to it"
            return Refusal(link.obstacle, f"{problem}, and --skip-duplicates follows no such link.")
        if link.obstacle == "max_redirects":
            limit = f"--max-redirects {self._options.max_redirects}"
            return Refusal(link.obstacle, f"The redirects that lead to it are more than {limit}.")
        if refusal := self._by_scope(link):
            is_to_check = self._options.check_external and refusal.code in ("off_site", "scope")
            return (is_to_check and self._check_forbidden(link.url)) or refusal
        if link.obstacle == "nofollow":
            return NOFOLLOW
        return self._by_trap(link) or self._by_robots(link.url) or self._by_limit(link)

    def rule_against(self, url: str) -> Refusal | None:
        """What would keep the URL out, wherever a link to it stood."""
        link = Link(url)
        return self._by_scope(link) or self._by_trap(link) or self._by_robots(url)

    def _by_scope(self, link: Link) -> Refusal | None:
        url, options = link.url, self._options
        site = self.setup.site_of(url)
        if site is None:
            where = f"{hostname_of(url)} is not part of the crawl"
            return Refusal("off_site", f"It is off the site: {where} (--scope {options.scope}).")
        if link.obstacle == "off_site":
            problem = "Only other sites of the crawl link to it"
            return Refusal("off_site", f"{problem}, and no link between sites is followed.")
        match self.setup.scope(site).refusal(url, link.is_seeded):
            case "scope":
                roots = _some(self.setup.roots(site))
                return Refusal("scope", f"It is outside --scope {options.scope}, which is {roots}.")
            case "exclude":
                return self._by_exclude(url)
            case "include":
                patterns = _some([f"'{pattern}'" for pattern in options.include])
                return Refusal("include", f"It does not match --include {patterns}.")
        return None

    def _by_exclude(self, url: str) -> Refusal | None:
        for pattern in self._options.exclude:
            if re.search(pattern, url):
                return Refusal("exclude", f"It matches --exclude '{pattern}'.")
        return None

    def _is_guarded(self, link: Link) -> bool:
        return not (self._options.ignore_traps or link.is_seeded or link.via == "sitemap")

    def _by_trap(self, link: Link) -> Refusal | None:
        trap = trap_in(link.url) if self._is_guarded(link) else None
        if trap is None:
            return None
        sign = "parts of it repeat"
        if trap == "long_url":
            sign = f"it has over {MAX_URL_LENGTH:,} characters"
        return Refusal(trap, f"It looks like a trap: {sign} {_SEE_TRAPS}.")

    def _by_robots(self, url: str) -> Refusal | None:
        origin = origin_of(url)
        if status := self.setup.unavailable_robots.get(origin):
            sentence = f"{origin}/robots.txt answered {status}, which forbids everything."
            return Refusal("robots_unavailable", sentence)
        robots = self.setup.robots(origin)
        if line := robots and robots.line_against(url):
            rule = line.written.decode(errors="replace")
            return Refusal(
                "robots", f"Line {line.number} of {origin}/robots.txt forbids it: {rule}"
            )
        return None

    def _by_limit(self, link: Link) -> Refusal | None:
        limit = self._options.max_depth
        if limit is not None and link.depth is not None and link.depth > limit:
            clicks = f"{link.depth} click{'s' * (link.depth != 1)}"
            return Refusal("max_depth", f"It is {clicks} from a seed, past --max-depth {limit}.")
        return _one_of(dict(self._possible_limits(link)))

    def _possible_limits(self, link: Link) -> Iterator[tuple[str, str]]:
        """These depend on the order of events, so the counts must say which have struck."""
        options, site = self._options, self.setup.site_of(link.url) or ""
        skipped, facts = self.setup.skipped(site), self.setup.facts(site)
        if skipped.get("robots") and not facts.robots:
            yield "robots", "a robots.txt forbids it, of which the result has no copy"
        if skipped.get("robots_unavailable") and not facts.unavailable_robots:
            yield "robots_unavailable", "its robots.txt could not be read"
        if skipped.get("max_depth") and link.depth is None:
            yield "max_depth", f"it lies past --max-depth {options.max_depth}"
        if skipped.get("endless") and self._is_guarded(link) and (family := family_of(link.url)):
            spent = f"the {family[1]:,} URLs allowed for '{family[0]}' were used up"
            yield "endless", f"it looks like a trap: {spent} {_SEE_TRAPS}"
        if skipped.get("max_pages"):
            yield "max_pages", f"its site had reached --max-pages {options.max_pages}"
        if skipped.get("max_time"):
            yield "max_time", f"it was still queued when --max-time {options.max_time:g} ran out"
        if self.setup.is_unfinished(site):
            yield self._unfinished()

    def _unfinished(self) -> tuple[str, str]:
        state = self.setup.status.state if self.setup.status else None
        if state == "cancelled":
            return "cancelled", "it was still queued when the crawl was cancelled"
        if state in ("running", "paused"):
            return "queued", "it is still queued: the crawl has not ended"
        return "queued", "it was still queued when the crawl stopped"

    def _check_forbidden(self, url: str) -> Refusal | None:
        if self._by_exclude(url) is None and (refusal := self._by_robots(url)):
            return Refusal("check_robots", f"It was not checked. {refusal.sentence}")
        return None

    def _unchecked_asset(self, url: str) -> Refusal | None:
        if refusal := self._by_exclude(url) or self._check_forbidden(url):
            return refusal
        if len(url) > MAX_URL_LENGTH:
            return Refusal("long_url", f"No URL of over {MAX_URL_LENGTH:,} characters is checked.")
        status = self.setup.status
        if status is None or status.state != "done":
            return _one_of(dict([self._unfinished()]))
        if status.skipped.get("max_time"):
            return Refusal("max_time", "It was not checked before --max-time ran out.")
        if status.skipped.get("check_private"):
            return Refusal("check_private", "A public page may not have a private address checked.")
        return None


def _one_of(clauses: dict[str, str]) -> Refusal | None:
    if not clauses:
        return None
    code, *others = clauses
    if not others:
        return Refusal(code, f"{clauses[code][0].upper()}{clauses[code][1:]}.")
    either = ", or ".join(clauses.values())
    return Refusal(code, f"Either {either}. The result does not tell which.", tuple(others))


def _some(names: list[str]) -> str:
    more = len(names) - _MOST_NAMED
    return " or ".join(names[:_MOST_NAMED]) + (f" or {more:,} more" if more > 0 else "")
