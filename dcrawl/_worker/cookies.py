"""A worker's copy of one site's cookies, and the rule for which of them the site may set.

One link must not change what other pages say, as `/?lang=de` would. So by default the fleet keeps
only the cookies that a crawl needs. The others are *local*: they go on along the redirect or into
the browser with the task that got them, and no further. What a spider's Follow gets is not local,
and neither is what a page sets that a handler follows on from.

Some pages turn a visitor back to an entry page until they get its cookie. For those, the first
value of each local cookie is also kept as a *spare*, which only they get, with a second request.
"""

import re
import time
from collections.abc import Collection, Iterable
from urllib.parse import unquote

import msgspec
from msgspec.structs import replace

from dcrawl._frontier.tasks import Task, pack_cookie, url_id
from dcrawl._model.options import Options
from dcrawl._web.cookies import MAX_COOKIE_HEADER_BYTES, Cookie, cookie_header, parse_set_cookie
from dcrawl._web.urls import origin_of

Cookies = dict[str, Cookie]  # by key

# Many sites push a cookie's expiry on with every response. That is not worth telling the fleet.
_SAME_EXPIRY = 60.0
_MOST_PER_RESPONSE = 200

_MOST_COOKIES = 150  # of those that the site has set
_MOST_SPARES = 30

# Cookies with such names hold a visitor's choice, so a new value is no renewal.
_CHOICE = re.compile(r"lang|locale|currency|country|region|theme", re.IGNORECASE)

_decode = msgspec.json.Decoder(Cookie).decode


def unpack_cookies(packed: Iterable[str]) -> Cookies:
    return {cookie.key: cookie for cookie in map(_decode, packed)}


def names_in_header(header: str) -> list[str]:
    return [pair.partition("=")[0].strip() for pair in header.split(";") if "=" in pair]


def _is_sites(cookie: Cookie) -> bool:
    """Return False for one that was given, by the user or by a spider's login."""
    return cookie.set_by in ("seed", "site")


def _is_choice(cookie: Cookie, url: str) -> bool:
    # A value that the URL names is a choice that the link makes, and no token.
    words = re.split(r"[/?&=;]", unquote(url.removeprefix(origin_of(url))).lower())
    return cookie.value.lower() in words or bool(_CHOICE.search(cookie.name))


class Jar:
    def __init__(self, options: Options, session_cookies: Collection[str] = ()) -> None:
        """`session_cookies` are the names of those that a user's own session sends."""
        self._policy = options.keep_cookies
        self._session_cookies = session_cookies
        self.use_options(options)
        self._cookies: Cookies = {}
        self._spares: Cookies = {}
        self.version = 0

    def use_options(self, options: Options) -> None:
        headers = {name.lower(): value for name, value in options.site_headers().items()}
        header = headers.get("cookie", "")
        self._header_id, self._names_in_header = url_id(header), set(names_in_header(header))

    def header_for(self, url: str, local: Cookies) -> str | None:
        if not (self._cookies or local):
            return None
        return cookie_header((self._cookies | local).values(), url, time.time())

    def allowed_from_scripts(self, cookies: Iterable[str], local: Cookies) -> list[str]:
        """Filter the cookies that scripts have set. None may replace one that they cannot see."""
        hidden = {cookie.name for cookie in (self._cookies | local).values() if cookie.http_only}
        hidden |= self._names_in_header
        allowed = [cookie for cookie in cookies if cookie.partition("=")[0] not in hidden]
        return [] if self._policy == "none" else allowed

    def for_scripts(self, url: str, local: Cookies) -> list[tuple[str, str]]:
        """Return the names and values that a page at this URL sees in `document.cookie`."""
        shown = (cookie for cookie in (self._cookies | local).values() if not cookie.http_only)
        header = cookie_header(shown, url, time.time()) or ""
        pairs = (pair.partition("=") for pair in header.split("; "))
        return [(name, value) for name, is_named, value in pairs if is_named]

    def replace(self, version: int, packed: Iterable[str]) -> None:
        self.version, self._cookies, self._spares = version, {}, {}
        for key, cookie in unpack_cookies(packed).items():
            if not self._is_older_than_header(cookie):
                (self._spares if cookie.offered_by else self._cookies)[key] = cookie

    def spares_from(self, url: str) -> Cookies:
        """Return the spare cookies that the page at this URL has set."""
        spares = (replace(c, offered_by=None) for c in self._spares.values() if c.offered_by == url)
        return {cookie.key: cookie for cookie in spares}

    def take(
        self, set_cookie: str, task: Task, local: Cookies, redirect: str | None
    ) -> dict[str, str]:
        """Keep what a response sets, or add it to `local`. Return the changes for cookies.lua."""
        of_login = {kept.name for kept in self._cookies.values() if kept.set_by == "login"}
        if self._policy == "none" and not of_login:
            return {}
        now, source = time.time(), "seed" if task.seeded else "site"
        comes_back = redirect == task.url and not task.checked_as
        keeps_all = self._policy == "all" or task.follow is not None
        needs_all = task.seeded or task.is_robots_or_sitemap or comes_back or keeps_all
        changes: dict[str, str] = {}
        for line in set_cookie.split("\n")[:_MOST_PER_RESPONSE]:
            cookie = parse_set_cookie(line, task.url, now)
            if cookie and (self._policy != "none" or cookie.name in of_login):
                set_by = None if self._is_users(cookie) else source
                cookie = replace(cookie, set_by="login" if cookie.name in of_login else set_by)
                if cookie.name in self._names_in_header:
                    cookie = replace(cookie, overrides=self._header_id)
                if needs_all or self._is_renewal(cookie, task.url, now):
                    local.pop(cookie.key, None)
                    changes |= self._keep(cookie, now)
                else:
                    local[cookie.key] = cookie
                    if redirect is None and task.kind == "page" and not cookie.has_expired(now):
                        changes |= self._keep_spare(cookie, task.url)
        return self._within_limits(changes)

    def after_login(self, cookies: Collection[Cookie]) -> dict[str, str]:
        """Return all that the site is to have: a login's cookies, and others of its own."""
        names = {cookie.name for cookie in cookies}
        others = [c for c in self._cookies.values() if _is_sites(c) and c.name not in names]
        return {c.key: pack_cookie(c) for c in (*others, *self._spares.values(), *cookies)}

    def keep_for_follows(self, local: Cookies, url: str) -> dict[str, str]:
        """Keep the local cookies of a page that has Follows, but none that holds a choice."""
        changes: dict[str, str] = {}
        for cookie in local.values():
            if not _is_choice(cookie, url):
                changes |= self._keep(cookie, time.time())
        return self._within_limits(changes)

    def changes_to_keep(self, local: Cookies) -> dict[str, str]:
        """Return the changes that would keep local cookies, should their redirects come back."""
        changes = {key: pack_cookie(cookie) for key, cookie in local.items()}
        return changes | dict.fromkeys(self._too_many(local), "")

    def _within_limits(self, changes: dict[str, str]) -> dict[str, str]:
        for key in self._too_many({}) if changes else ():
            del self._cookies[key]
            changes[key] = ""
        return changes

    def _too_many(self, coming: Cookies) -> list[str]:
        """Return the keys of the site's cookies that pass the limits: the oldest, a seed's last."""
        set_by_site = [cookie for cookie in (self._cookies | coming).values() if _is_sites(cookie)]
        set_by_site.sort(key=lambda cookie: (cookie.set_by == "seed", cookie.created), reverse=True)
        size, dropped = 0, []
        for count, cookie in enumerate(set_by_site, 1):
            size += len(f"{cookie.name}={cookie.value}; ")
            if size > MAX_COOKIE_HEADER_BYTES or count > _MOST_COOKIES:
                dropped.append(cookie.key)
        return dropped

    def _is_users(self, cookie: Cookie) -> bool:
        given = (kept.name for kept in self._cookies.values() if not kept.set_by)
        sources = self._session_cookies, self._names_in_header, given
        return any(cookie.name in names for names in sources)

    def _is_older_than_header(self, cookie: Cookie) -> bool:
        """Return True if it would hide, or outlive, what `adjust` has done to the Cookie header."""
        if cookie.overrides:
            return cookie.overrides != self._header_id
        return _is_sites(cookie) and cookie.name in self._names_in_header

    def _is_renewal(self, cookie: Cookie, url: str, now: float) -> bool:
        """Return True if it only prolongs a cookie, or is a new token for a given one."""
        if cookie.has_expired(now):
            return False
        if (kept := self._cookies.get(cookie.key)) and kept.value == cookie.value:
            return True
        return not (_is_sites(cookie) or _is_choice(cookie, url))

    def _keep_spare(self, cookie: Cookie, url: str) -> dict[str, str]:
        cookie = replace(cookie, offered_by=url, set_by=None)
        if cookie.key in self._spares or len(self._spares) >= _MOST_SPARES:
            return {}
        self._spares[cookie.key] = cookie
        return {cookie.key: pack_cookie(cookie)}

    def _keep(self, cookie: Cookie, now: float) -> dict[str, str]:
        old = self._cookies.get(cookie.key)
        if cookie.has_expired(now):
            return {cookie.key: ""} if self._cookies.pop(cookie.key, None) else {}
        if old and old.value == cookie.value:
            cookie = replace(cookie, created=old.created, set_by=old.set_by)
            is_as_lasting = abs((cookie.expires or 0) - (old.expires or 0)) <= _SAME_EXPIRY
            if is_as_lasting and replace(cookie, expires=old.expires) == old:
                return {}
        self._cookies[cookie.key] = cookie
        return {cookie.key: pack_cookie(cookie)}
