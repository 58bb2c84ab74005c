"""Decides which of one site's links are followed: by its scope, trap guards and robots.txt."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Literal, NamedTuple

from msgspec.structs import replace

from dcrawl._frontier.codec import RobotsFile
from dcrawl._frontier.entries import CrawlEntry
from dcrawl._frontier.tasks import pack_family, url_id
from dcrawl._model.errors import DcrawlError
from dcrawl._model.follow import FollowRequest
from dcrawl._model.page import Page, links_and_declared
from dcrawl._transport import describe
from dcrawl._web.params import ParamFilter
from dcrawl._web.patterns import UrlPatterns
from dcrawl._web.robots import Robots
from dcrawl._web.scope import Scope
from dcrawl._web.sessions import signs_out, tidier_for, without_session_ids
from dcrawl._web.traps import family_of, has_repeating_path, suspected_family_of, trap_in
from dcrawl._web.urls import origin_of

if TYPE_CHECKING:
    from dcrawl._spider import Spider

# On a page or in a redirect; where a seed redirects to; in a sitemap; a spider's Follow.
LinkKind = Literal["link", "seed", "listed", "follow"]


class AllowFailed(DcrawlError):
    """A spider's `allow` function has raised."""


class OriginRules:
    """An origin's robots.txt, as it applies to this crawl."""

    def __init__(self, file: RobotsFile, user_agent: str) -> None:
        self.file = file
        self.parsed = Robots(file.body, user_agent)

    def allows(self, url: str) -> bool:
        return not (self.file.failure or self.file.server_error) and self.parsed.allows(url)


class ClassifiedLinks(NamedTuple):
    followed: list[str]  # each as "id url", for links.lua
    skipped: dict[str, list[str]]  # URLs by reason
    excluded: list[str]  # those of the followed URLs that match an added exclusion
    unskipped: list[str]  # followed URLs that a lifted exclusion may have skipped before
    preferred: list[str]  # followed URLs that match --prefer


class LinkFilter:
    """A link that is skipped here leaves only a count in Redis, and cannot be queued later.

    So a link is not skipped for a rule that is likely to change. If it matches an exclusion that
    `adjust` has added, or its robots.txt is unavailable, Redis gets its task and sets that aside.
    """

    def __init__(
        self,
        scope: Scope,
        crawl: CrawlEntry,
        guards_traps: bool,
        load_robots: Callable[[str], RobotsFile | None],
        has_session: bool = False,
        spider: "Spider | None" = None,
    ) -> None:
        self._load_robots = load_robots
        self._robots: dict[str, OriginRules] = {}  # by origin, those that have been loaded
        self.scope = scope
        self._has_session = has_session or bool(spider and spider.login_hook)
        self.update(crawl)
        options = self.options
        self.spider = spider
        self.follows_links = spider is None or spider.follow_links
        self.preferences = UrlPatterns(options.prefer)
        self._allow = spider.allow_hook if spider else None
        self._guards_traps = guards_traps and not options.ignore_traps
        self._tidy_target = tidier_for(options)
        self._without_params = ParamFilter(options.ignore_param) if options.ignore_param else None

    def update(self, crawl: CrawlEntry) -> None:
        """Take up the crawl's present exclusions and login."""
        self.options = options = crawl.options()
        self.has_login = self._has_session or options.has_login
        # The password of --user goes with every request, so there is no session to lose.
        self.has_login_that_can_end = self._has_session or replace(options, user=None).has_login
        present, first = set(self.options.exclude), set(crawl.first_exclusions())
        self.scope.exclusions = UrlPatterns(present & first)
        self.exclusions = UrlPatterns(present)
        self._added, self._lifted = UrlPatterns(present - first), UrlPatterns(first - present)

    def tidy(self, urls: list[str]) -> list[str]:
        """Remove session ids and ignored parameters from one response's links."""
        urls = without_session_ids(urls) if self._guards_traps else urls
        drop = self._without_params
        return list(dict.fromkeys(map(drop, urls))) if drop else urls

    def tidy_record(self, page: Page) -> None:
        """Tidy a record's URLs, and leave in `declared` only those that it has nowhere else."""
        found, page.links = page.links, self.tidy(page.links)
        if page.declared:
            others = dict.fromkeys(url for url in self.tidy(page.declared) if url != page.url)
            linked = others.keys() & page.links if others else ()
            page.declared = [url for url in others if url not in linked] or None
        if page.nofollow:
            marked = {*page.nofollow, *self.tidy(page.nofollow)}
            page.nofollow = [url for url in links_and_declared(page) if url in marked]
        # A site that redirects only to add a parameter will not answer without it.
        if page.redirect_to and (target := self._tidy_target(page.redirect_to)) != page.url:
            page.redirect_to = target
        if page.follows:
            untidy = {*found}.difference(page.links)
            page.follows = [
                follow if follow.url == page.redirect_to else self._tidy_follow(follow, untidy)
                for follow in page.follows
            ]

    def _tidy_follow(self, follow: FollowRequest, untidy_links: set[str]) -> FollowRequest:
        """Give a GET the URL that a link to it gets, so that the two are one request."""
        if follow.method != "GET":
            return follow
        url = follow.url
        url = self.tidy([url])[0] if url in untidy_links else self._tidy_target(url)
        return replace(follow, url=url)

    def would_sign_out(self, url: str) -> bool:
        return self.has_login and signs_out(url)

    def robots_for(self, url: str) -> OriginRules | None:
        """Return the rules for the URL's origin, or None if Redis does not have them yet."""
        origin = origin_of(url)
        if origin not in self._robots and (file := self._load_robots(origin)):
            self._robots[origin] = OriginRules(file, self.options.user_agent)
        return self._robots.get(origin)

    def use_robots(self, origin: str, rules: OriginRules) -> None:
        self._robots[origin] = rules

    def forget_robots(self) -> None:
        self._robots.clear()

    def family(self, url: str) -> str:
        return pack_family(family_of(url) or suspected_family_of(url)) if self._guards_traps else ""

    def classify(self, urls: Iterable[str], kind: LinkKind) -> ClassifiedLinks:
        followed, skipped, excluded, unskipped, preferred = links = ClassifiedLinks(
            [], {}, [], [], []
        )
        is_adjusted, prefers = bool(self._added or self._lifted), bool(self.preferences)
        for url in urls:
            if reason := self.reason_to_skip(url, kind):
                skipped.setdefault(reason, []).append(url)
                continue
            followed.append(f"{url_id(url)}{self.family(url) if kind == 'link' else ''} {url}")
            if is_adjusted and kind != "seed" and url in self._added:
                excluded.append(url)
            if is_adjusted and url in self._lifted:
                unskipped.append(url)
            if prefers and url in self.preferences:
                preferred.append(url)
        return links

    def reason_to_skip(self, url: str, kind: LinkKind) -> str | None:
        if reason := self.scope.reason_to_skip(url, is_seed=kind == "seed"):
            return reason
        if self.would_sign_out(url):
            return "sign_out"
        # What a site lists in its sitemap is finite, and meant to be found.
        if kind == "link" and self._guards_traps and (reason := trap_in(url)):
            return reason
        # A Follow's query is made on purpose, but a relative path may grow for ever by mistake.
        if kind == "follow" and self._guards_traps and has_repeating_path(url):
            return "repeating_path"
        # A robots.txt that has not been loaded is applied when the page is leased.
        rules = self._robots.get(origin_of(url))
        if rules and not rules.parsed.allows(url):
            return "robots"
        return "allow" if self._allow and kind != "seed" and not self._is_allowed(url) else None

    def _is_allowed(self, url: str) -> bool:
        assert self._allow
        try:
            return bool(self._allow(url))
        except (Exception, SystemExit) as error:
            raise AllowFailed(f"allow({url!r}) raised {describe(error)}") from error
