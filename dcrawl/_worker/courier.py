"""What one site's requests carry and where they may go, and what its answers say of the host.

Credentials, cookies and trust are for the site alone. Only errands ever leave it, by a redirect or
to a sitemap elsewhere.
"""

from dcrawl._frontier.messages import Reach, Result, Task
from dcrawl._options import Options
from dcrawl._transport import Headers, Request, Response
from dcrawl._web.robots import MAX_ROBOTS_BYTES
from dcrawl._web.scope import Scope
from dcrawl._web.sitemaps import MAX_SITEMAP_BYTES
from dcrawl._worker.cookies import Jar
from dcrawl._worker.outcome import asked_hold
from dcrawl._worker.records import wants_page_body

_SILENCES = frozenset({"dns", "connect", "tls", "proxy", "timeout", "protocol"})


class Courier:
    def __init__(self, scope: Scope, options: Options, public_only: bool) -> None:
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

        # A site that has shown itself public cannot lead to a private address, by DNS or otherwise.
        if self._is_on_site(task):
            request.cookie = self.jar.header_for(task.url)
            request.public_only = self._public_only or self.reach == "public"
        else:
            request.headers, request.anonymous = {"User-Agent": options.user_agent}, True
            request.public_only = self._public_only or self.reach != "private"
        return request

    def take_cookies(self, response: Response) -> dict[str, str] | None:
        set_cookie, request = response.headers.get("set-cookie"), response.request
        if set_cookie is None or request.anonymous:
            return None
        return self.jar.take(set_cookie, request.url) or None

    def has_cookies_for(self, url: str) -> bool:
        return self.jar.header_for(url) is not None

    def cookies_differ(self, request: Request, url: str) -> bool:
        return not request.anonymous and self.jar.header_for(url) != request.cookie

    def report_on_host(self, task: Task, response: Response, result: Result) -> None:
        if response.request.anonymous:
            return
        status = response.status
        self._has_sent_bad_http |= response.failure == "protocol"
        if status in (429, 503):
            result.health, result.hold = "pushback", asked_hold(response)
            result.is_news = status == 429 or task.tries == 0
        elif status in (502, 504) or (status is None and response.failure in _SILENCES):
            result.health, result.is_news = "silence", task.tries == 0
        elif status is not None:
            result.health = "fine"
        if self.reach is None and (status is not None or response.from_public):
            self.reach = result.reach = "private" if response.from_public is False else "public"

    def _is_on_site(self, task: Task) -> bool:
        return task.kind == "page" or self._scope.is_near(task.url)


def _is_success(status: int, headers: Headers) -> bool:
    return 200 <= status < 300
