"""Which rule skipped a URL. A crawl only counts its skips, so its rules are applied again here.

The scope, the trap guards and robots.txt are asked as a worker asks them, and in the same order.
The limits depend on the order of events, so the crawl's counts must tell which were reached.
"""

from collections.abc import Iterator

from msgspec import Struct

from dcrawl._analysis.routes import Link
from dcrawl._analysis.setup import Setup
from dcrawl._web.patterns import UrlPatterns
from dcrawl._web.sessions import signs_out
from dcrawl._web.traps import MAX_URL_LENGTH, family_of, has_repeating_path, trap_in
from dcrawl._web.urls import hostname_of, origin_of
from dcrawl._words import counted

_MOST_NAMED = 3
_SEE_TRAPS = "(see --ignore-traps)"


class Cause(Struct, frozen=True):
    """Why a URL has no record, or why `diff` cannot compare it."""

    code: str  # a key of SKIP_REASONS, or one of diff's own reasons
    sentence: str
    or_else: tuple[str, ...] = ()  # other codes that are just as possible


NOFOLLOW = Cause("nofollow", "The links to it are marked nofollow, and --nofollow obeys that.")
_NO_LINKS = Cause("follow_links", "No Follow leads to it, and the spider has follow_links=False.")
_SIGN_OUT = Cause("sign_out", "It looks like a link that signs out, and the crawl had a login.")


class SkipRules:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._options = setup.options
        self._exclusions = UrlPatterns(setup.options.exclude)

    def why_skipped(self, link: Link) -> Cause | None:
        """Return the reason why the link led to no record, or None if no known rule explains it."""
        if link.via == "asset" or (link.is_of_check and not link.obstacle):
            return self._unchecked(link.url)
        if link.obstacle == "skip_duplicates":
            problem = "Only copies of other pages link to it"
            return Cause(link.obstacle, f"{problem}, and --skip-duplicates follows no such link.")
        if link.obstacle == "max_redirects":
            limit = f"--max-redirects {self._options.max_redirects}"
            return Cause(link.obstacle, f"The redirects that lead to it are more than {limit}.")
        if skip := self._by_scope(link):
            is_to_check = self._options.check_external and skip.code in ("off_site", "scope")
            if is_to_check and not self._by_exclude(link.url):
                return self._check_forbidden(link.url) or self._check_out_of_time() or skip
            return skip
        if link.obstacle == "nofollow":
            return NOFOLLOW
        if link.obstacle == "follow_links":
            return _NO_LINKS
        return self._by_guards(link) or self._by_limit(link)

    def rule_against(self, url: str) -> Cause | None:
        """Return the rule that would skip the URL wherever a link to it stood."""
        link = Link(url)
        return self._by_scope(link) or self._by_guards(link)

    def _by_guards(self, link: Link) -> Cause | None:
        return self._by_sign_out(link.url) or self._by_trap(link) or self._by_robots(link.url)

    def _by_sign_out(self, url: str) -> Cause | None:
        site = self._setup.site_of(url) or ""
        # A login by a header or a session shows only in the counts.
        has_login = self._setup.names_a_login or self._setup.skipped(site).get("sign_out")
        return _SIGN_OUT if has_login and signs_out(url) else None

    def _by_scope(self, link: Link) -> Cause | None:
        url, options = link.url, self._options
        site = self._setup.site_of(url)
        if site is None:
            where = f"{hostname_of(url)} is not part of the crawl"
            return Cause("off_site", f"It is off the site: {where} (--scope {options.scope}).")
        if link.obstacle == "off_site":
            problem = "Only other sites of the crawl link to it"
            return Cause("off_site", f"{problem}, and no link between sites is followed.")
        match self._setup.scope(site).reason_to_skip(url, link.is_seeded):
            case "scope":
                roots = _first_few(self._setup.roots(site))
                return Cause("scope", f"It is outside --scope {options.scope}, which is {roots}.")
            case "exclude":
                return self._by_exclude(url)
            case "include":
                patterns = _first_few([f"'{pattern}'" for pattern in options.include])
                return Cause("include", f"It does not match --include {patterns}.")
        return None

    def _by_exclude(self, url: str) -> Cause | None:
        pattern = self._exclusions.match(url)
        return None if pattern is None else Cause("exclude", f"It matches --exclude '{pattern}'.")

    def _by_lifted_exclusion(self, url: str) -> Cause | None:
        lifted = self._setup.info(self._setup.site_of(url) or "").lifted_exclusions
        if (pattern := UrlPatterns(lifted).match(url)) is None:
            return None
        return Cause("exclude", f"It matched --exclude '{pattern}', before that was lifted.")

    def _is_guarded(self, link: Link) -> bool:
        return not (
            self._options.ignore_traps or link.is_seeded or link.via in ("sitemap", "follow")
        )

    def _by_trap(self, link: Link) -> Cause | None:
        trap = trap_in(link.url) if self._is_guarded(link) else None
        if link.via == "follow" and not self._options.ignore_traps and has_repeating_path(link.url):
            trap = "repeating_path"
        if trap is None:
            return None
        sign = "parts of it repeat"
        if trap == "long_url":
            sign = f"it has over {MAX_URL_LENGTH:,} characters"
        return Cause(trap, f"It looks like a trap: {sign} {_SEE_TRAPS}.")

    def _by_robots(self, url: str) -> Cause | None:
        origin = origin_of(url)
        if status := self._setup.unavailable_robots.get(origin):
            sentence = f"{origin}/robots.txt answered {status}, which forbids everything."
            return Cause("robots_unavailable", sentence)
        robots = self._setup.robots(origin)
        if line := robots and robots.line_against(url):
            rule = line.written.decode(errors="replace")
            return Cause("robots", f"Line {line.number} of {origin}/robots.txt forbids it: {rule}")
        return None

    def _by_limit(self, link: Link) -> Cause | None:
        limit = self._options.max_depth
        if limit is not None and link.depth is not None and link.depth > limit:
            clicks = counted(link.depth, "click")
            return Cause("max_depth", f"It is {clicks} from a seed, past --max-depth {limit}.")
        return self._by_lifted_exclusion(link.url) or _one_of(dict(self._possible_limits(link)))

    def _possible_limits(self, link: Link) -> Iterator[tuple[str, str]]:
        """Yield a code and a clause for each limit that the site reached and that can apply."""
        options, site = self._options, self._setup.site_of(link.url) or ""
        skipped, info = self._setup.skipped(site), self._setup.info(site)
        if skipped.get("exclude") and not (options.exclude or info.lifted_exclusions):
            yield "exclude", "it matched a lifted --exclude, which the result does not name"
        if skipped.get("allow") and not link.is_seeded:
            yield "allow", "the spider's `allow` function refused it"
        if skipped.get("robots") and not info.robots:
            yield "robots", "a robots.txt forbids it, of which the result has no copy"
        if skipped.get("robots_unavailable") and not info.unavailable_robots:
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
        if self._setup.is_unfinished(site):
            yield self._unfinished()

    def _unfinished(self) -> tuple[str, str]:
        state = self._setup.status.state if self._setup.status else None
        if state == "cancelled":
            return "cancelled", "it was still queued when the crawl was cancelled"
        if state in ("running", "paused"):
            return "queued", "it is still queued: the crawl has not ended"
        return "queued", "it was still queued when the crawl stopped"

    def _check_forbidden(self, url: str) -> Cause | None:
        if skip := self._by_robots(url):
            return Cause("check_robots", f"It was not checked. {skip.sentence}")
        return None

    def _check_out_of_time(self) -> Cause | None:
        if self._setup.status and self._setup.status.skipped.get("max_time"):
            return Cause("max_time", "It was not checked before --max-time ran out.")
        return None

    def _unchecked(self, url: str) -> Cause | None:
        if skip := self._by_exclude(url) or self._by_sign_out(url) or self._check_forbidden(url):
            return skip
        if len(url) > MAX_URL_LENGTH:
            return Cause("long_url", f"No URL of over {MAX_URL_LENGTH:,} characters is checked.")
        status = self._setup.status
        if status is None or status.state != "done":
            return _one_of(dict([self._unfinished()]))
        if skip := self._check_out_of_time():
            return skip
        if status.skipped.get("check_private"):
            return Cause(
                "check_private", "A public host may not lead a check to a private address."
            )
        return None


def _one_of(clauses: dict[str, str]) -> Cause | None:
    """Join the possible reasons, given as clauses by code, into one sentence."""
    if not clauses:
        return None
    code, *others = clauses
    if not others:
        return Cause(code, f"{clauses[code][0].upper()}{clauses[code][1:]}.")
    either = ", or ".join(clauses.values())
    return Cause(code, f"Either {either}. The result does not tell which.", tuple(others))


def _first_few(names: list[str]) -> str:
    more = len(names) - _MOST_NAMED
    return " or ".join(names[:_MOST_NAMED]) + (f" or {more:,} more" if more > 0 else "")
