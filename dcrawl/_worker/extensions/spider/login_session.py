"""The `requests.Session` that a spider's login gets.

It opens no connection. The worker sends its requests like any others, so they have the crawl's
proxy, certificates, timeout, pace and address guard. Its `headers` and `auth` are for the site
alone, and its cookies follow a browser's rules, so the login may visit a single sign-on host.
"""

import http.client
import http.cookiejar
import io
import re
import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple
from urllib.parse import unquote_plus

import requests
from requests import exceptions
from requests.adapters import BaseAdapter
from requests.cookies import create_cookie
from requests.structures import CaseInsensitiveDict
from requests.utils import get_encoding_from_headers

from dcrawl._transport import FetchResult
from dcrawl._transport.cookies import merge_cookies
from dcrawl._transport.heads import without_framing
from dcrawl._web.cookies import Cookie, belongs_to, cookie_header, parse_set_cookie
from dcrawl._web.scope import twin_of
from dcrawl._web.urls import hostname_of, normalize, origin_of
from dcrawl._worker.extensions.spider.secrets import masked
from dcrawl._worker.responses import redirect_of

_EXCEPTIONS: dict[str, type[exceptions.RequestException]] = {
    "timeout": exceptions.Timeout,
    "tls": exceptions.SSLError,
    "proxy": exceptions.ProxyError,
}
_VALUES = re.compile(r'=([^&;\s]+)|:\s*"([^"]+)"')  # in a form, a query, cookies or JSON


class LoginRequest(NamedTuple):
    method: str
    url: str
    headers: dict[str, str]
    body: bytes | None
    is_for_site: bool  # it may carry the site's secrets


class LoginSession(requests.Session):
    def __init__(
        self,
        origin: str,
        headers: Mapping[str, str],
        cookies: Iterable[Cookie],
        may_carry_login: Callable[[str], bool],
        fetch: Callable[[LoginRequest], FetchResult],
    ) -> None:
        super().__init__()
        self.trust_env = False
        self.headers = CaseInsensitiveDict(headers)
        for cookie in cookies:
            self.cookies.set_cookie(_for_requests(cookie))
        self._origin = origin
        self._crawls_headers = CaseInsensitiveDict(headers)
        self._may_carry_login = may_carry_login
        self._fetch = fetch
        self._twin: str | None = None  # the site's `www.` twin, once it has redirected there
        self._adapter = _Adapter(self._exchange)
        self._secrets: set[str] = set()

    # What the login has achieved

    def site_cookies(self) -> list[Cookie]:
        hostname = hostname_of(self._origin)
        cookies = self._cookies_for(hostname, twin_of(hostname))
        return [cookie for cookie in cookies if belongs_to(cookie, hostname)]

    def added_headers(self) -> dict[str, str]:
        """Return what `headers` and `auth` put on a request, beyond the crawl's own headers."""
        headers = _as_text(super().prepare_request(requests.Request("GET", self._origin)).headers)
        if "Cookie" not in self.headers:
            headers.pop("Cookie", None)
        return {k: v for k, v in headers.items() if v != self._crawls_headers.get(k)}

    def without_secrets(self, text: str) -> str:
        """Mask every value that the session has sent or been given, in any of its spellings."""
        headers = _as_text(self.headers)
        values = {*self._secrets, *headers.values(), *(c.value or "" for c in self.cookies)}
        values |= set(self.auth) if isinstance(self.auth, tuple) else set()
        tokens = (str(value).split(" ")[-1] for value in values)  # as after "Bearer"
        return masked(text, [*map(str, values), *tokens])

    # Where it differs from any session

    def get_adapter(self, url: str) -> BaseAdapter:
        return self._adapter

    def prepare_request(self, request: requests.Request) -> requests.PreparedRequest:
        """Leave out the jar's cookies, which `_exchange` adds by stricter rules."""
        given = [CaseInsensitiveDict(request.headers).get("Cookie") or ""]
        given += [f"{name}={value}" for name, value in (request.cookies or {}).items()]
        if self._is_for_site(normalize(request.url) or ""):
            prepared = super().prepare_request(request)
        else:
            prepared = request.prepare()
            prepared.headers.setdefault("User-Agent", self._crawls_headers["User-Agent"])
        prepared.headers["Cookie"] = merge_cookies(*given)
        return prepared

    def rebuild_auth(self, prepared_request: Any, response: requests.Response) -> None:
        """After a redirect to somebody else, keep only the headers that describe the body."""
        headers = prepared_request.headers
        headers.pop("Cookie", None)
        ends = [normalize(url) or "" for url in (response.url, prepared_request.url)]
        if not (all(map(self._is_for_site, ends)) or origin_of(ends[0]) == origin_of(ends[1])):
            of_body = {k: v for k, v in headers.items() if k.lower().startswith("content-")}
            headers.clear()
            headers.update(self.prepare_request(requests.Request("GET", ends[1])).headers)
            headers.update(of_body)

    def _exchange(self, prepared: requests.PreparedRequest) -> requests.Response:
        if (url := normalize(prepared.url or "")) is None:
            raise exceptions.InvalidURL("the login has asked for a URL that is not http(s)")
        headers, body = _as_text(prepared.headers), _as_bytes(prepared.body)
        if cookie := self._cookie_header(url, headers.pop("Cookie", "")):
            headers["Cookie"] = cookie
        self._note_secrets(url, headers, body)
        method, is_for_site = prepared.method or "GET", self._is_for_site(url)
        sent = dict(without_framing(tuple(headers.items())))
        answer = self._fetch(LoginRequest(method, url, sent, body, is_for_site))
        if answer.failure:
            kind = _EXCEPTIONS.get(answer.failure, exceptions.ConnectionError)
            raise kind(f"{origin_of(url)}: {answer.detail}", request=prepared)

        response = _as_requests_response(answer, prepared)
        for line in answer.headers.get("set-cookie", "").split("\n"):
            if received := parse_set_cookie(line, url, time.time()):
                for jar in self.cookies, response.cookies:
                    jar.set_cookie(_for_requests(received))
                    jar.clear_expired_cookies()
        if is_for_site and (target := redirect_of(answer)):
            if hostname_of(target) == twin_of(hostname_of(self._origin)):
                self._twin = hostname_of(target)
            if self._has_only_moved(url, target):
                response.status_code = 308  # or a form that was posted would go on as a GET
        return response

    def _is_for_site(self, url: str) -> bool:
        if not url or self._may_carry_login(url):
            return bool(url)
        is_on_twin, hostname = hostname_of(url) == self._twin, hostname_of(self._origin)
        return is_on_twin and self._may_carry_login(url.replace(self._twin or "", hostname, 1))

    def _has_only_moved(self, url: str, target: str) -> bool:
        """Whether the target is the same path of the site, under its other name or on https."""
        here, there = origin_of(url), origin_of(target)
        is_same_path = url.removeprefix(here) == target.removeprefix(there)
        return here != there and is_same_path and self._is_for_site(target)

    def _cookie_header(self, url: str, given: str) -> str:
        is_for_site = self._is_for_site(url)
        cookies = self._cookies_for(*([hostname_of(url)] if is_for_site else []))
        fixed = _as_text(self.headers).get("Cookie", "") if is_for_site else ""
        return merge_cookies(fixed, cookie_header(cookies, url, time.time()) or "", given)

    def _cookies_for(self, *hostnames: str) -> list[Cookie]:
        """Return the jar's cookies. One that was set by hand with no domain is for these hosts."""
        jar: http.cookiejar.CookieJar = self.cookies
        found = (
            _from_requests(cookie, domain)
            for cookie in sorted(jar, key=lambda cookie: bool(cookie.domain))
            for domain in ([cookie.domain] if cookie.domain else hostnames)
        )
        return list({cookie.key: cookie for cookie in found}.values())

    def _note_secrets(self, url: str, headers: Mapping[str, str], body: bytes | None) -> None:
        text = f"{url} {headers.get('Cookie', '')} {(body or b'').decode(errors='replace')}"
        for in_form, in_json in _VALUES.findall(text):
            self._secrets.add(unquote_plus(in_form) or in_json)
        self._secrets.update(v for k, v in headers.items() if not k.lower().startswith("content-"))


class _Adapter(BaseAdapter):
    def __init__(self, exchange: Callable[[requests.PreparedRequest], requests.Response]) -> None:
        self._exchange = exchange

    def send(
        self, request: requests.PreparedRequest, *_: Any, **settings: Any
    ) -> requests.Response:
        if settings.get("proxies") or settings.get("cert"):
            raise ValueError("a login takes its proxy and certificates from the crawl")
        response = self._exchange(request)
        response.connection = self  # type: ignore[assignment]  # digest auth sends through this
        return response


def _as_requests_response(answer: FetchResult, sent: requests.PreparedRequest) -> requests.Response:
    response = requests.Response()
    response.request, response.url = sent, sent.url or ""
    response.status_code = answer.status or 0
    response.reason = http.client.responses.get(response.status_code, "")
    response.headers = CaseInsensitiveDict(answer.headers)
    response.encoding = get_encoding_from_headers(response.headers)
    response.raw = io.BytesIO(answer.body or b"")
    return response


def _as_text(headers: Mapping[str, Any]) -> CaseInsensitiveDict[str]:
    return CaseInsensitiveDict(
        (name, value.decode("latin-1") if isinstance(value, bytes) else str(value))
        for name, value in headers.items()
        if value is not None
    )


def _as_bytes(body: Any) -> bytes | None:
    if body is None or isinstance(body, bytes):
        return body
    if isinstance(body, str):
        return body.encode()
    parts = [body.read()] if hasattr(body, "read") else body
    return b"".join(_as_bytes(part) or b"" for part in parts)


def _for_requests(cookie: Cookie) -> http.cookiejar.Cookie:
    return create_cookie(  # type: ignore[no-any-return, no-untyped-call]
        cookie.name,
        cookie.value,
        domain=cookie.domain if cookie.host_only else f".{cookie.domain}",
        path=cookie.path,
        secure=cookie.secure,
        expires=cookie.expires,
        rest={"HttpOnly": None} if cookie.http_only else {},
    )


def _from_requests(cookie: http.cookiejar.Cookie, domain: str) -> Cookie:
    return Cookie(
        cookie.name,
        cookie.value or "",
        domain.removeprefix("."),
        cookie.path or "/",
        host_only=not domain.startswith("."),
        secure=cookie.secure,
        expires=cookie.expires,
        http_only=cookie.has_nonstandard_attr("HttpOnly"),
        set_by="login",
    )
