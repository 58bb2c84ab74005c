"""What one site's requests carry and where they may go, and what its answers say of the host.

Credentials, cookies and trust are for the site alone. Only errands ever leave it, by a redirect or
to a sitemap elsewhere.
"""

from collections.abc import Mapping

from dcrawl._frontier.messages import Detour, Reach, Result, SiteSpec, Task, url_id
from dcrawl._model.options import Options
from dcrawl._model.page import Page
from dcrawl._transport import Headers, Request, Response
from dcrawl._web.robots import MAX_ROBOTS_BYTES
from dcrawl._web.scope import Scope
from dcrawl._web.sitemaps import MAX_SITEMAP_BYTES
from dcrawl._worker.cookies import Jar
from dcrawl._worker.outcome import asked_hold, may_pass, next_try
from dcrawl._worker.records import wants_page_body


class Courier:
    def __init__(self, scope: Scope, options: Options, extent: SiteSpec, public_only: bool) -> None:
        self._extent = extent
        self._scope = scope
        self._options = options
        self._public_only = public_only or options.public_only
        self._site_headers = options.site_headers()
        self._has_sent_bad_http = False
        self.jar = Jar()
        self.reach: Reach | None = None

    def request_for(self, task: Task, earlier: Page | None = None) -> Request:
        """With an `earlier` record, it asks for the page only if that has changed."""
        options = self._options
        request = Request(
            task.url,
            # requests reads some malformed heads that browsers read and libcurl refuses.
            "requests" if task.tries and self._has_sent_bad_http else options.transport,
            self._site_headers,
            options.timeout,
            options.max_bytes,
            wants_page_body,
            proxy=options.proxy,
            guards_proxy=options.public_only and options.proxy is not None,
            ca_pem=options.cacert,
            insecure=options.insecure,
            keeps_wire=options.warc is not None and task.kind != "page:external",
        )
        if task.is_errand:
            request.wants_body, request.truncate = _is_success, True
            request.max_bytes = MAX_ROBOTS_BYTES if task.kind == "robots" else MAX_SITEMAP_BYTES
        elif task.kind != "page":
            request.wants_body = _never

        is_on_site = self._is_on_site(task)
        if task.kind == "page:external" or not self._may_carry_login(task.url):
            request.headers, request.anonymous = {"User-Agent": options.user_agent}, True
        if is_on_site and task.kind != "page:external":
            request.cookie = self.jar.header_for(task.url)
        # A site that has shown itself public cannot lead to a private address, by DNS or otherwise.
        is_guarded = self.reach == "public" if is_on_site else self.reach != "private"
        request.public_only = self._public_only or is_guarded
        if earlier:
            conditions = {"If-None-Match": earlier.etag, "If-Modified-Since": earlier.last_modified}
            request.headers = {**request.headers, **{k: v for k, v in conditions.items() if v}}
        return request

    def request_for_browser(self, url: str, headers: Mapping[str, str]) -> Request:
        request = self.request_for(Task("page", url, 0, 0, False, 0, 0, None))
        ours = {name.lower() for name in request.headers}
        theirs = {name: value for name, value in headers.items() if name.lower() not in ours}
        request.headers, request.wants_body = {**theirs, **request.headers}, _always
        return request

    def news_of_host(self, lease: str, task: Task, response: Response) -> Result:
        """For a response that does not end its lease."""
        news = Result(lease, "part", cookies=self.take_cookies(task, response))
        self.report_on_host(task, response, news)
        return news

    def take_cookies(self, task: Task, response: Response) -> dict[str, str] | None:
        set_cookie = response.headers.get("set-cookie")
        if set_cookie is None or not self._is_on_site(task):
            return None
        return self.jar.take(set_cookie, task.url) or None

    def detour(self, task: Task, request: Request, target: str) -> Detour:
        sent, now = request.cookie, self.jar.header_for(target) if self._is_on_site(task) else None
        again = next_try(task) if task.tries <= self._options.retries else None
        return Detour(target, url_id(sent or ""), url_id(now or ""), again)

    def report_on_host(self, task: Task, response: Response, result: Result) -> None:
        if not self._is_on_site(task):
            return
        status = response.status
        self._has_sent_bad_http |= response.failure == "protocol"
        if status in (429, 503):
            result.health = "throttle" if status == 429 else "busy"
            result.hold = asked_hold(response)
        elif status is None:
            result.health = "silence" if may_pass(response) else None
        else:
            result.health = "error" if status >= 500 and may_pass(response) else "fine"
        result.is_first_try = task.tries == 0 and result.health != "fine"
        if self.reach is None and (status is not None or response.from_public):
            self.reach = result.reach = "private" if response.from_public is False else "public"

    def _is_on_site(self, task: Task) -> bool:
        return not task.is_errand or self._scope.has_host(task.url)

    def _may_carry_login(self, url: str) -> bool:
        """One stray http link on an https site must not give a password away."""
        if self._extent.is_foreign or (self._extent.is_secure and not url.startswith("https:")):
            return False
        if self._options.scope == "origin":
            return self._scope.refusal(url, is_seed=True) is None
        return self._scope.has_host(url)


def _is_success(status: int, headers: Headers) -> bool:
    return 200 <= status < 300


def _always(status: int, headers: Headers) -> bool:
    return True


def _never(status: int, headers: Headers) -> bool:
    return False
