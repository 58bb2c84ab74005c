"""All that decides whether one site's links are followed."""

from collections.abc import Callable, Iterable

from dcrawl._frontier.codec import RobotsFile
from dcrawl._frontier.messages import pack_family, url_id
from dcrawl._model.options import Options
from dcrawl._web.params import ParamFilter
from dcrawl._web.scope import Scope
from dcrawl._web.traps import crowd_of, family_of, trap_in
from dcrawl._web.urls import origin_of
from dcrawl._worker.outcome import LinkKind
from dcrawl._worker.robots import OriginRules


class Rules:
    def __init__(
        self,
        scope: Scope,
        options: Options,
        guards_traps: bool,
        stored_robots: Callable[[str], RobotsFile | None],
    ) -> None:
        self._stored_robots = stored_robots
        self.scope = scope
        self.options = options
        self.robots: dict[str, OriginRules] = {}  # by origin, those at hand
        self._guards_traps = guards_traps and not options.ignore_traps
        self._without_params = ParamFilter(options.ignore_param) if options.ignore_param else None

    def tidy(self, urls: list[str]) -> list[str]:
        """Less the parameters that are to be ignored."""
        strip = self._without_params
        return list(dict.fromkeys(map(strip, urls))) if strip else urls

    def robots_for(self, url: str) -> OriginRules | None:
        """Asks Redis if they are not at hand. None if it does not have them either."""
        origin = origin_of(url)
        if origin not in self.robots and (file := self._stored_robots(origin)):
            self.robots[origin] = OriginRules(file, self.options.user_agent)
        return self.robots.get(origin)

    def family(self, url: str) -> str:
        return pack_family(family_of(url) or crowd_of(url)) if self._guards_traps else ""

    def sort(self, urls: Iterable[str], kind: LinkKind) -> tuple[list[str], dict[str, list[str]]]:
        """The packed links to follow, and the URLs to keep out, by reason."""
        followed: list[str] = []
        refused: dict[str, list[str]] = {}
        for url in urls:
            if reason := self._refusal(url, kind):
                refused.setdefault(reason, []).append(url)
            else:
                followed.append(f"{url_id(url)}{self.family(url) if kind == 'link' else ''} {url}")
        return followed, refused

    def _refusal(self, url: str, kind: LinkKind) -> str | None:
        if reason := self.scope.refusal(url, is_seed=kind == "seed"):
            return reason
        # What a site lists in its sitemap is finite, and meant to be found.
        if kind == "link" and self._guards_traps and (reason := trap_in(url)):
            return reason
        # A robots.txt that is not at hand has its say when the page is leased.
        robots = self.robots.get(origin_of(url))
        return robots.refusal(url) if robots else None
