"""Builds one site's requests, and keeps what its responses change about later ones.

Logins, cookies and the right to reach a private address are for the site alone. Only robots.txt,
sitemaps, a spider's login and a rendered page's requests ever leave it.
"""

from collections.abc import Mapping

from dcrawl._frontier.commits import Health, HostReport, Reach
from dcrawl._frontier.messages import SiteSpec
from dcrawl._frontier.tasks import Task
from dcrawl._model.options import Options
from dcrawl._transport import FetchResult, Headers, Request
from dcrawl._web.hash_routes import without_route
from dcrawl._web.robots import MAX_ROBOTS_BYTES
from dcrawl._web.scope import Scope
from dcrawl._web.sitemaps import MAX_SITEMAP_BYTES
from dcrawl._worker.config import WorkerConfig
from dcrawl._worker.cookies import Cookies, Jar
from dcrawl._worker.responses import redirect_of, retry_after_ms, wants_page_body


class RequestBuilder:
    def __init__(
        self, scope: Scope, options: Options, spec: SiteSpec, config: WorkerConfig
    ) -> None:
        self.spec = spec
        self._scope = scope
        self._options = options
        self._public_only = config.public_only or options.public_only
        self._site_headers = options.site_headers()
        self._login_headers: Mapping[str, str] = {}
        self._waits_to_retry = config.waits_to_retry
        self._has_sent_bad_http = False
        self.jar = Jar(options, config.session_cookies)
        self.reach: Reach | None = None

    @property
    def origin(self) -> str | None:
        return self.spec.origin or None

    def build(self, task: Task, local_cookies: Cookies) -> Request:
        options = self._options
        request = Request(
            without_route(task.url),
            # requests reads some malformed heads that browsers read and libcurl refuses.
            "requests" if task.tries and self._has_sent_bad_http else options.transport,
            self._site_headers,
            options.timeout,
            options.max_bytes,
            wants_page_body,
            proxy=options.proxy if isinstance(options.proxy, str) else None,  # see proxies.py
            guards_proxy=options.public_only and options.proxy is not None,
            ca_pem=options.cacert,
            insecure=options.insecure,
        )
        if task.is_robots_or_sitemap:
            request.wants_body, request.truncate = _is_success, True
            request.max_bytes = MAX_ROBOTS_BYTES if task.kind == "robots" else MAX_SITEMAP_BYTES

        is_external = task.kind == "page:external"
        if is_external or not self.may_carry_login(task.url):
            request.headers, request.anonymous = {"User-Agent": options.user_agent}, True
        if not is_external:
            request.cookie = self.cookie_for(task, task.url, local_cookies)
        if follow := task.follow:
            request.method, request.body = follow.method, follow.body
            request.headers = merged_headers(request.headers, follow.headers)
        # A site that has shown itself public cannot lead to a private address, by DNS or otherwise.
        is_guarded = self.reach == "public" if self._is_on_site(task) else self.reach != "private"
        request.public_only = self._public_only or is_guarded
        return request

    def use_options(self, options: Options) -> None:
        if options.header != self._options.header:
            self.jar.use_options(options)
            self.jar.version = -1  # so that the next exchange brings its cookies again
        self._options = options
        self.use_login_headers(self._login_headers)

    def use_login_headers(self, headers: Mapping[str, str]) -> None:
        self._login_headers = headers
        self._site_headers = merged_headers(self._options.site_headers(), headers)

    def is_for_the_site(self, task: Task) -> bool:
        """Return False if the task's request goes to somebody else's host."""
        is_foreign = self.spec.is_foreign or task.kind == "page:external"
        return not is_foreign and self._is_on_site(task)

    def cookie_for(self, task: Task, url: str, local_cookies: Cookies) -> str | None:
        return self.jar.header_for(url, local_cookies) if self._is_on_site(task) else None

    def learn_from(
        self,
        task: Task,
        response: FetchResult,
        health: Health | None,
        local_cookies: Cookies | None,
    ) -> HostReport | None:
        """Keep the response's cookies and the like, and return what the fleet must hear of it.

        Without `local_cookies`, its cookies are ignored.
        """
        if not self._is_on_site(task):
            return None
        report = HostReport(health, is_retry=task.tries > 0)
        if report.health in ("throttle", "busy") and self._waits_to_retry:
            report.retry_after = retry_after_ms(response)
        set_cookie = self.is_for_the_site(task) and response.headers.get("set-cookie")
        if set_cookie and local_cookies is not None:
            redirect = redirect_of(response)
            report.cookies = self.jar.take(set_cookie, task, local_cookies, redirect) or None
        if self.reach is None and (response.status is not None or response.from_public):
            self.reach = report.reach = "private" if response.from_public is False else "public"
        self._has_sent_bad_http |= response.failure == "protocol"
        return report

    def _is_on_site(self, task: Task) -> bool:
        may_leave = task.kind in ("robots", "sitemap", "login", "resource")
        return not may_leave or self._scope.has_host(task.url)

    def may_carry_login(self, url: str) -> bool:
        if self.spec.is_foreign or self.spec.is_anonymous:
            return False
        # One stray http link on an https site must not give a password away.
        if self.spec.is_secure and not url.startswith("https:"):
            return False
        if self._options.scope == "origin":
            return self._scope.reason_to_skip(url, is_seed=True) is None
        return self._scope.has_host(url)


def merged_headers(headers: Mapping[str, str], overrides: Mapping[str, str]) -> dict[str, str]:
    replaced = set(map(str.lower, overrides))
    return {k: v for k, v in headers.items() if k.lower() not in replaced} | dict(overrides)


def _is_success(status: int, headers: Headers) -> bool:
    return 200 <= status < 300
