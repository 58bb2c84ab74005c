"""Who gets in. Every request passes here before it is routed.

Without a token the server is on loopback, and the danger is a web page in the operator's browser.
Such a page can send requests here, which `Origin` and `Sec-Fetch-Site` give away. Or it can point
its own name at 127.0.0.1, which `Host` gives away. With a token any `Host` will do, as a proxy
needs: a page under another name has neither the token nor the cookie.
"""

import re

from fastapi import Request, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dcrawl._server.messages import HttpError, check_size, refuse
from dcrawl._server.plain_pages import is_from_person, sign_in_page
from dcrawl._server.settings import Settings
from dcrawl._server.sign_in import SignIn

_LOOPBACK = re.compile(r"([\w-]+\.)*localhost|127(\.\d{1,3}){3}|\[::1\]")
_PORT = re.compile(r":\d+$")
_REPORT = re.compile(r"/api/crawls/[^/]+/report")

# An answer gets each of these unless it has its own.
_HEADERS = {
    b"content-security-policy": (
        b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self';"
        b" connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none';"
        b" require-trusted-types-for 'script'"
    ),
    b"cache-control": b"no-store",
    b"cross-origin-resource-policy": b"same-origin",
    b"referrer-policy": b"same-origin",
    b"x-content-type-options": b"nosniff",
    b"x-frame-options": b"DENY",
}


class AccessControl:
    """ASGI middleware that refuses requests, and adds security headers to every response."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._own_name = settings.host.lower()
        self._sign_in = SignIn(settings.token) if settings.token else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                own = dict(message["headers"])
                usual = [header for header in _HEADERS.items() if header[0] not in own]
                message["headers"] = [*message["headers"], *usual]
            await send(message)

        request = Request(scope, receive)
        try:
            instead = await self._intercept(request)
        except HttpError as error:
            instead = refuse(request, error)
        await (instead or self._app)(scope, receive, send_with_headers)

    async def _intercept(self, request: Request) -> Response | None:
        """Return a response to send instead, or None to let the request through."""
        path, sign_in = request.scope["path"], self._sign_in
        if not sign_in and not self._is_own_name(request.headers.get("host", "")):
            raise HttpError(403, "Host must be a loopback name, unless DCRAWL_TOKEN is set")
        if _is_from_another_page(request, may_be_proxied=sign_in is not None):
            raise HttpError(403, "requests from other web pages are refused")
        is_for_people = path == "/" or is_from_person(request)
        if sign_in and is_for_people and _is_sign_in_form(request):
            return await sign_in.attempt(request)
        if sign_in and path != "/healthz" and not sign_in.admits(request):
            if is_for_people:
                return sign_in_page()
            raise HttpError(401, "send the server's token as Authorization: Bearer TOKEN")
        check_size(int(request.headers.get("content-length", 0)))
        return None

    def _is_own_name(self, host: str) -> bool:
        name = _PORT.sub("", host.lower())
        return name == self._own_name or bool(_LOOPBACK.fullmatch(name))


def _is_sign_in_form(request: Request) -> bool:
    """Whether it is a posted form, which only the sign-in page sends."""
    is_form = request.headers.get("content-type") == "application/x-www-form-urlencoded"
    return request.method == "POST" and (is_form or request.scope["path"] == "/")


def _follows_a_link(request: Request) -> bool:
    """Whether a browser opens the dashboard or a report, which a link anywhere may lead to.

    That changes nothing, and the linking page cannot read it. A report is costly to make, so it
    must be for a tab of its own, and not for a frame or a prefetch that nobody sees.
    """
    headers, path = request.headers, request.scope["path"]
    if request.method != "GET" or headers.get("sec-fetch-mode") != "navigate":
        return False
    is_seen = headers.get("sec-fetch-dest") == "document" and "sec-purpose" not in headers
    return path == "/" or (is_seen and bool(_REPORT.fullmatch(path)))


def _is_from_another_page(request: Request, may_be_proxied: bool) -> bool:
    headers = request.headers
    site, origin = headers.get("sec-fetch-site"), headers.get("origin")
    if site not in (None, "none", "same-origin"):
        return not _follows_a_link(request)
    if origin is None or (may_be_proxied and site == "same-origin"):
        return False
    hosts = [headers.get("host"), headers.get("x-forwarded-host") if may_be_proxied else None]
    own = [f"{scheme}://{host.lower()}" for host in hosts if host for scheme in ("http", "https")]
    return origin.lower() not in own
