"""The record of one URL."""

import re
from typing import Any, Literal

from msgspec import Struct, json, structs

from dcrawl._model.follow import FollowRequest, request_key

CheckedAs = Literal["external", "asset"]
AssetRole = Literal["frame", "module", "manifest"]
Meta = dict[str, Any]


class Audit(Struct, gc=False):
    """What `--audit` collects of a page."""

    description: str | None = None
    h1: list[str] = []
    canonical: str | None = None
    robots: list[str] = []  # directives, from `meta` elements and the header
    language: str | None = None
    words: int = 0
    anchors: list[tuple[str, str]] = []  # each distinct URL, with its fragment, and link text
    ids: list[str] = []  # the ids and names that a `#fragment` can point to
    simhash: str | None = None  # of the main text: near duplicates differ in few of its 64 bits


class PageMetadata(Struct, gc=False):
    """What `--metadata` collects of a page."""

    description: str | None = None
    language: str | None = None
    canonical: str | None = None
    author: str | None = None  # several are joined by commas
    published: str | None = None  # these two are in ISO 8601
    modified: str | None = None
    json_ld: list[dict[str, Any]] = []


class MissingResource(Struct, frozen=True, gc=False):
    """A script, a style sheet or data that a rendered page asked for, and did not get."""

    url: str  # without its query
    method: str
    reason: str  # an HTTP status, an error code, or the rule that refused it
    is_gap: bool  # the page counts as incomplete without it


# The order of the fields is public. A new one goes last, and has a default.
class Page(Struct, gc=False):
    """What a crawl learnt of one fetched or failed URL. See docs/reference/records.md."""

    url: str
    status: int | None = None
    error: str | None = None
    depth: int = 0
    parent: str | None = None
    content_type: str | None = None
    encoding: str | None = None
    size: int | None = None
    title: str | None = None
    links: list[str] = []
    redirect_to: str | None = None
    content_hash: str | None = None
    duplicate_of: str | None = None
    etag: str | None = None
    last_modified: str | None = None
    fetched_at: str = ""
    elapsed: float = 0.0
    attempts: int = 0
    worker: str = ""
    cut: str | None = None
    nofollow: list[str] = []
    text_hash: str | None = None

    # A result file has the remaining fields only in the records in which they are set.
    script_shell: bool = False
    rendered: bool = False
    not_modified: bool = False
    checked_as: CheckedAs | None = None
    warc_id: str | None = None
    assets: list[str] | None = None
    audit: Audit | None = None
    extracted: dict[str, list[str]] | None = None
    markdown: str | None = None
    text: str | None = None
    html: str | None = None
    error_detail: str | None = None
    declared: list[str] | None = None
    is_sitemap: bool = False

    # Redis stores the site and its seed's `meta` once, and readers add them to each record.
    site: str | None = None
    meta: Meta | None = None  # the seed's, and on top of that the Follow's

    metadata: PageMetadata | None = None
    # A crawl with `--content` sets these, so that an export can follow the site's own order.
    next_page: str | None = None  # the one that it marks as the next
    refresh_to: str | None = None  # it only forwards there, by `Refresh` or a `meta` element
    selector_missed: bool = False  # no --content-selector matched, so dcrawl chose the content
    missing_resources: list[MissingResource] | None = None  # only for a rendered page

    hashes: dict[str, str] | None = None  # with `--content`: see `_web/changes.py`
    from_headers: list[str] | None = None  # see `_web/header_facts.py`

    unfollowed_routes: bool = False  # it links to routes that only --hash-routes would follow

    # Where a check was redirected with cookies, and how the last of these answered.
    redirect_chain: list[str] | None = None
    final_status: int | None = None
    final_redirect_to: str | None = None  # it was not followed
    soft_404: bool = False  # with `--audit`, or for a check: it says that there is no such page
    # Those of `assets` that may name further ones, where only the way they are loaded tells.
    asset_roles: dict[str, AssetRole] | None = None

    # Only a crawl with a spider sets these.
    method: str | None = None  # None for a GET
    request_hash: str | None = None  # tells apart the requests to one URL; None for a GET
    follows: list[FollowRequest] | None = None  # the requests that its handler yielded
    items: list[dict[str, Any]] | None = None
    item_types: list[str | None] | None = None  # each item's class, if any was a dataclass
    handler: str | None = None  # the one that its Follow named
    handled: bool = False  # a handler has dealt with the response, whatever its status
    followed: bool = False  # a Follow asked for it

    def to_dict(self) -> dict[str, Any]:
        """Return a copy of every field, as the plain values that JSON has."""
        return json.decode(json.encode(self), type=dict[str, Any])


OPTIONAL_FIELDS = Page.__struct_fields__[Page.__struct_fields__.index("script_shell") :]
SPIDER_FIELDS = OPTIONAL_FIELDS[OPTIONAL_FIELDS.index("method") :]
# These can be as large as the page itself, so Redis keeps them only until they are drained.
CONTENT_FIELDS = "audit", "extracted", "markdown", "text", "html", "items", "item_types", "metadata"
# The id of a worker of dcrawl 0.1.0. Later ones end in the crawl version that they know.
_FIRST_RELEASE_WORKER = re.compile(r".*-\d+-[0-9a-f]{4}")


def key_of(page: Page) -> str:
    """Return what identifies the record in its crawl: the URL, or for a POST `URL#request_hash`."""
    return request_key(page.url, page.request_hash)


def meta_over(of_seed: Meta | None, of_follow: Meta | None) -> Meta | None:
    """Return a Follow's `meta` on top of that of its site's seed."""
    return of_seed | (of_follow or {}) if of_seed else of_follow


def as_it_ended(page: Page) -> Page:
    """Return the record with the status and target that ended its `redirect_chain`, if any."""
    if not page.redirect_chain:
        return page
    return structs.replace(page, status=page.final_status, redirect_to=page.final_redirect_to)


def is_noindex(page: Page) -> bool:
    """Whether the page asks to be left out of search. Only `--audit` finds that out."""
    return page.audit is not None and not {"noindex", "none"}.isdisjoint(page.audit.robots)


def is_empty_shell(page: Page) -> bool:
    """Whether the page is empty until its scripts run, and they were not run."""
    return page.script_shell and not page.rendered


def links_and_declared(page: Page) -> list[str]:
    """Return all the URLs to which a crawl goes on from the page."""
    return page.links + page.declared if page.declared else page.links


def followed_keys(page: Page) -> list[str]:
    """Return the keys of the requests that the page's handler yielded."""
    return [follow.key for follow in page.follows or ()]


def follows_without_secrets(page: Page) -> list[dict[str, Any]] | None:
    """Return the page's Follows for showing: without headers or body, which may hold a token."""
    if page.follows is None:
        return None
    shown = "url", "method", "request_hash", "handler", "meta", "prefer"
    return [{name: getattr(follow, name) for name in shown} for follow in page.follows]


def predates_declared(page: Page) -> bool:
    """Whether its worker looked for no declared pages or sitemaps, so that it may lack some."""
    return _FIRST_RELEASE_WORKER.fullmatch(page.worker) is not None
