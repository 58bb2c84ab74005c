"""What one site's requests carry and where they may go, and what its answers say of the host.

Credentials, cookies and trust are for the site alone. Only errands ever leave it, by a redirect or
to a sitemap elsewhere.
"""

from dcrawl._frontier.messages import Detour, Reach, Result, Task, url_id
from dcrawl._options import Options
from dcrawl._transport import Headers, Request, Response
from dcrawl._web.robots import MAX_ROBOTS_BYTES
from dcrawl._web.scope import Scope
from dcrawl._web.sitemaps import MAX_SITEMAP_BYTES
from dcrawl._worker.cookies import Jar
from dcrawl._worker.outcome import asked_hold, may_pass, next_try
from dcrawl._worker.records import wants_page_body


class Courier:
    def __init__(self, scope: Scope, options: Options, is_secure: bool, public_only: bool) -> None:
        self._is_secure = is_secure
        self._scope = scope
        self._options = options
        self._public_only = public_only
        self._site_headers = options.site_headers()
        self._has_sent_bad_http = False
        self.jar = Jar()
        self.reach: Reach | None = None

    def request_for(self, task: Task) -> Request:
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
            ca_pem=options.cacert,
            insecure=options.insecure,
        )
        if task.kind != "page":
            request.wants_body, request.truncate = _is_success, True
            request.max_bytes = MAX_ROBOTS_BYTES if task.kind == "robots" else MAX_SITEMAP_BYTES

        if not self._may_carry_login(task.url):
            request.headers, request.anonymous = {"User-Agent": options.user_agent}, True
        # A site that has shown itself public cannot lead to a private address, by DNS or otherwise.
        if self._is_on_site(task):
            request.cookie = self.jar.header_for(task.url)
            request.public_only = self._public_only or self.reach == "public"
        else:
            request.public_only = self._public_only or self.reach != "private"
        return request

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
        return task.kind == "page" or self._scope.has_host(task.url)

    def _may_carry_login(self, url: str) -> bool:
        """One stray http link on an https site must not give a password away."""
        if self._is_secure and not url.startswith("https:"):
            return False
        if self._options.scope == "origin":
            return self._scope.refusal(url, is_seed=True) is None
        return self._scope.has_host(url)


def _is_success(status: int, headers: Headers) -> bool:
    return 200 <= status < 300
