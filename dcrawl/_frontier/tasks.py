"""Tasks, links and cookies, as the text that the site scripts store."""

from base64 import b64decode, b64encode
from collections.abc import Iterable
from typing import Literal, Self, cast

from msgspec import Struct, json, structs
from xxhash import xxh3_64_intdigest

from dcrawl._model.follow import FollowRequest, request_key, split_key
from dcrawl._model.page import AssetRole, CheckedAs
from dcrawl._web.cookies import Cookie

# A "resource" is requested with a permit, as by a rendered page. It is never stored.
TaskKind = Literal[
    "page", "page:external", "page:asset", "robots", "sitemap", "login", "rescan", "resource"
]


def url_id(url: str, namespace: str = "") -> str:
    """Return a signed 64-bit hash, which Redis can pack. It is text, as Lua's numbers are doubles.

    Sitemaps, checks and skipped URLs are claimed in namespaces of their own.
    """
    return str(xxh3_64_intdigest((namespace + url).encode()) - 2**63)


def pack_links(urls: Iterable[str], namespace: str = "") -> str:
    return " ".join([f"{url_id(url, namespace)} {url}" for url in urls])


def pack_family(family: tuple[str, int] | None) -> str:
    """Return what follows the id of a URL that counts against the budget of a family."""
    return f":{url_id(family[0])}:{family[1]}" if family else ""


def pack_cookie(cookie: Cookie) -> str:
    return json.encode(cookie).decode()


class Trail(Struct, frozen=True, omit_defaults=True):
    """What a check brings along from those that have led to it. See link_checks/chains.py."""

    imports: int = 0  # style sheets, modules and frames on the way
    role: AssetRole | None = None
    encoding: str | None = None  # of the page or sheet that names it, unless that is UTF-8
    # The rest is set from the first redirect that has set a cookie.
    urls: tuple[str, ...] = ()  # that redirect's, and those of the later ones
    statuses: tuple[int, ...] = ()  # one for each of them
    cookies: tuple[Cookie, ...] = ()
    is_guarded: bool = False  # one of them had a public address
    is_outgoing: bool = False  # it is yet to be handed to the site of its own host


_NO_TRAIL = Trail()


class Task(Struct, frozen=True):
    """One request to be made. Its text is a stored format: see tasks.lua."""

    kind: TaskKind
    url: str
    depth: int = 0
    hops: int = 0  # redirects that led here
    seeded: bool = False  # it is a seed, or where one redirects to
    tries: int = 0  # so far
    losses: int = 0  # workers that were lost while they held it
    parent: str | None = None  # for robots.txt and a login, the origin that it is for
    request_hash: str | None = None  # the text has it in the URL's place, as part of the key
    follow: FollowRequest | None = None  # this is stored apart from the text: see follows.lua
    trail: Trail = _NO_TRAIL  # the text has it after the parent and a `#`

    @property
    def key(self) -> str:
        return request_key(self.url, self.request_hash)

    @property
    def is_robots_or_sitemap(self) -> bool:
        return self.kind in ("robots", "sitemap")

    @property
    def checked_as(self) -> CheckedAs | None:
        return cast(CheckedAs, self.kind.partition(":")[2]) or None

    def from_scratch(self) -> Self:
        return structs.replace(self, tries=0, losses=0)

    @classmethod
    def of_lease(cls, lease: str, details: str = "") -> Self:
        _, kind, url, depth, hops, seeded, tries, losses, parent = lease.split(" ")
        numbers = int(depth), int(hops), seeded == "1", int(tries), int(losses)
        request_hash, trail = None, _NO_TRAIL
        if "#" in lease:
            (url, request_hash), (parent, rest) = split_key(url), split_key(parent)
            if rest and kind.startswith("page:"):
                trail = json.decode(b64decode(rest), type=Trail)
        follow = json.decode(details, type=FollowRequest) if details else None
        found_on = None if parent == "-" else parent
        return cls(cast(TaskKind, kind), url, *numbers, found_on, request_hash, follow, trail)

    def __str__(self) -> str:
        numbers = f"{self.depth} {self.hops} {self.seeded:d} {self.tries} {self.losses}"
        text = f"{self.kind} {self.key} {numbers} {self.parent or '-'}"
        if self.trail == _NO_TRAIL:
            return text
        return f"{text}#{b64encode(json.encode(self.trail)).decode()}"
