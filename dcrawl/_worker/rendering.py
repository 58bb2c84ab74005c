"""One site's pages in the browser, and the requests that they make.

The browser has no network. What a page asks for is fetched like anything else: within the site's
scope and robots.txt, past the address guard, and with a permit from the host gate.
"""

import time
from collections import OrderedDict, deque
from collections.abc import Callable
from dataclasses import dataclass

from dcrawl._frontier.messages import Result, Task
from dcrawl._model.options import Options
from dcrawl._render import Answer, Job, Rendered, Wanted
from dcrawl._transport import Request, Response
from dcrawl._web.urls import normalize, origin_of
from dcrawl._worker.courier import Courier
from dcrawl._worker.outcome import Draft, may_pass
from dcrawl._worker.records import redirect_of
from dcrawl._worker.rules import Rules
from dcrawl._worker.studio import Studio

_MOST_REDIRECTS = 5
_CACHED_BYTES = 32 * 1024 * 1024


@dataclass
class _Need:
    url: str
    askers: list[Wanted]  # several, if pages want the same script at once
    key: str | None  # under which its answer may be shared
    hops: int = 0
    tries: int = 0
    patience: float = 0.0  # until when it waits for a robots.txt


class Renderings:
    def __init__(
        self,
        studio: Studio,
        rules: Rules,
        courier: Courier,
        options: Options,
        on_end: Callable[[Draft, Rendered], None],
    ) -> None:
        self._studio = studio
        self._rules = rules
        self._courier = courier
        self._options = options
        self._on_end = on_end
        self.drafts: dict[Job, Draft] = {}
        self.requests: dict[Request, _Need] = {}
        self._unjudged: list[_Need] = []  # robots.txt has yet to have its say
        self._cleared: deque[_Need] = deque()
        self._shared: dict[str, _Need] = {}
        self._cache: OrderedDict[str, Response] = OrderedDict()
        self.has_news = False

    @property
    def permits_wanted(self) -> int:
        return len(self._cleared)

    @property
    def awaited_origins(self) -> list[str]:
        return list({origin_of(need.url) for need in self._unjudged})

    def start(self, draft: Draft) -> None:
        response, options = draft.response, self._options
        job = Job(
            url=draft.task.url,
            status=response.status or 200,
            headers=response.headers,
            body=response.body or b"",
            user_agent=options.user_agent,
            timeout=options.timeout,
            max_bytes=options.max_bytes,
            cookies=self._courier.jar.for_scripts(draft.task.url),
        )
        self.drafts[job] = draft
        self._studio.start(job, self._hear)

    def judge_needs(self) -> None:
        """May ask Redis for a robots.txt, and so raise."""
        for need in list(self._unjudged):
            robots = None if self._options.ignore_robots else self._rules.robots_for(need.url)
            if robots or self._options.ignore_robots:
                self._unjudged.remove(need)
                if robots and (robots.file.failure or robots.refusal(need.url)):
                    self._settle(need, None)
                else:
                    self._cleared.append(need)
            elif time.monotonic() > need.patience:
                self._unjudged.remove(need)
                self._give_up(need)
        self.has_news = False

    def next_request(self) -> Request | None:
        """For a permit that the gate has given."""
        if not self._cleared:
            return None
        need = self._cleared.popleft()
        request = self._courier.request_for_browser(need.url, need.askers[0].headers)
        self.requests[request] = need
        return request

    def receive(self, response: Response) -> Result:
        """Returns what Redis should hear of the host."""
        need = self.requests.pop(response.request)
        drafts = self._drafts_of(need)
        task = Task("page", need.url, 0, 0, False, need.tries, 0, None)
        news = self._courier.news_of_host(drafts[0].lease if drafts else "", task, response)
        if drafts and may_pass(response) and need.tries < self._options.retries:
            need.tries += 1
            self._cleared.append(need)
        elif drafts and (target := redirect_of(response)) and need.hops < _MOST_REDIRECTS:
            need.url, need.hops = target, need.hops + 1
            self._admit(need)
        else:
            for draft in drafts:
                draft.lacks_answers |= may_pass(response)
            self._settle(need, response)
        return news

    def refuse_all(self) -> None:
        while self._cleared:
            self._give_up(self._cleared.popleft())

    def abandon(self) -> tuple[list[str], list[Request]]:
        """Returns the leases to hand back, and the requests to abort."""
        leases, requests = [draft.lease for draft in self.drafts.values()], list(self.requests)
        for job in self.drafts:
            self._studio.abort(job)
        for place in self.drafts, self.requests, self._unjudged, self._cleared, self._shared:
            place.clear()
        return leases, requests

    def _hear(self, event: Wanted | Rendered) -> None:
        if isinstance(event, Rendered):
            self._on_end(self.drafts.pop(event.job), event)
            self._unjudged = list(filter(self._is_still_wanted, self._unjudged))
            self._cleared = deque(filter(self._is_still_wanted, self._cleared))
        elif (url := normalize(event.url)) is None:
            self._studio.renderer.answer(event, None)
        elif event.is_static and url in self._cache:
            self._cache.move_to_end(url)
            self._settle(_Need(url, [event], None), self._cache[url])
        elif event.is_static and url in self._shared:
            self._shared[url].askers.append(event)
        else:
            need = _Need(url, [event], url if event.is_static else None)
            if need.key:
                self._shared[need.key] = need
            self._admit(need)

    def _drafts_of(self, need: _Need) -> list[Draft]:
        return [self.drafts[asker.job] for asker in need.askers if asker.job in self.drafts]

    def _is_still_wanted(self, need: _Need) -> bool:
        if self._drafts_of(need):
            return True
        self._shared.pop(need.key or "", None)
        return False

    def _admit(self, need: _Need) -> None:
        scope = self._rules.scope
        # --include picks pages, and says nothing of what they are made of.
        if scope.refusal(need.url, is_seed=True) or scope.excludes(need.url):
            self._settle(need, None)
        else:
            need.patience = time.monotonic() + self._options.timeout
            self._unjudged.append(need)
            self.has_news = True

    def _give_up(self, need: _Need) -> None:
        for draft in self._drafts_of(need):
            draft.lacks_answers = True
        self._settle(need, None)

    def _settle(self, need: _Need, response: Response | None) -> None:
        answer = None
        if response and response.status and response.body is not None:
            has_moved = response.request.url != normalize(need.askers[0].url)
            moved_to = response.request.url if has_moved else None
            answer = Answer(response.status, response.headers, response.body, moved_to)
        for asker in need.askers:
            self._studio.renderer.answer(asker, answer)
        if need.key:
            del self._shared[need.key]
            if response and response.status == 200 and response.body is not None:
                self._keep(need.key, response)

    def _keep(self, url: str, response: Response) -> None:
        response.wire, self._cache[url] = None, response
        while sum(len(kept.body or b"") for kept in self._cache.values()) > _CACHED_BYTES:
            self._cache.popitem(last=False)
