"""What a worker tells commit.lua of its leased tasks. They are encoded as in messages.py."""

from typing import Literal

from msgspec import Struct

Reach = Literal["public", "private"]  # the kind of address that a site has
# health.lua explains these.
Health = Literal["fine", "throttle", "busy", "error", "silence", "away", "back", "up"]

# "duplicate": accepted, but its links were ignored, as another page has the same body.
# "refused": its lease had ended, or its page is to be requested again with a Follow.
Ack = Literal["accepted", "duplicate", "refused"]


# Parts of commits


class LinkSource(Struct, omit_defaults=True):
    """The page or sitemap that a commit's links come from."""

    url: str
    id: str
    depth: int
    clicks: int  # that its links add to the depth: one, or none for a redirect
    hops: int  # redirects that lead to its links
    seeded: bool = False  # its link is where a seed redirects to
    adopts_twin: bool = False  # and that is on the site's `www.` twin
    body_id: str | None = None  # a hash, by which duplicates are found
    may_be_original: bool = False  # later pages with this body are duplicates of it


class OfferedFollow(Struct, omit_defaults=True):
    """A Follow on its way to follows.lua."""

    key: str
    id: str
    first_id: str  # only the first Follow for a request can claim this
    details: str  # the FollowRequest, as JSON
    changes_result: bool = False  # a plain link to its URL would not give the same record
    result_id: str | None = None  # claimed if its handler has made something of that record


class FollowList(Struct, omit_defaults=True):
    offered: list[OfferedFollow]
    skips: dict[str, list[str]]  # reason -> ids
    stray: str | None = None  # the URL of one that leaves the scope


class HostReport(Struct, omit_defaults=True):
    """What a request has shown of the site's host."""

    health: Health | None = None
    is_retry: bool = False
    retry_after: int | None = None
    reach: Reach | None = None
    cookies: dict[str, str] | None = None  # changes: see cookies.lua
    unrequested: bool = False  # the task needed no request, and gives back its turn
    proxy_failure: str | None = None  # with "away": every proxy has failed, the last in this way


class SitemapList(Struct):
    links: str
    hops: int = 0
    parent: str = "-"  # what names them; a /sitemap.xml that is only guessed has none


class UnrecordedLink(Struct, omit_defaults=True):
    """A URL or a Follow that a record leads to, and that has no record itself."""

    key: str
    id: str
    family: str | None = None  # whose budget it has counted against, if it was claimed
    first_id: str | None = None  # as in OfferedFollow


class Redirect(Struct, omit_defaults=True):
    """A redirect, which may be one step of a round trip for a cookie: see redirects.lua."""

    target: str
    cookies_sent: str  # a hash of those sent with its request
    cookies_now: str  # and of those that its target would get now
    next_try: str | None = None  # its task, if it has a try left
    cookies: dict[str, str] | None = None  # those of its chain so far, as changes for cookies.lua


# Commits. Each tag names an action in commit.lua.


class Commit(Struct, tag_field="action", omit_defaults=True):
    """What became of a leased task."""

    lease: str
    host: HostReport | None = None
    note: str | None = None  # for the user: what went wrong with a seed
    login: int = 0  # the generation that its request was sent with


class ReportHost(Commit, tag="report_host"):
    """Sends the host report ahead, while the task goes on and keeps its lease."""


class CommitWithLinks(Commit, kw_only=True):
    source: LinkSource
    preferred: list[str] | None = None  # the keys of some of its Follows and links
    follows: FollowList | None = None
    links: str | None = None
    skips: dict[str, list[str]] | None = None  # reason -> ids
    unskips: dict[str, list[str]] | None = None  # the same, for URLs that are followed after all
    excluded: dict[str, bool] | None = None  # the ids of those links that are to be set aside
    sitemaps: SitemapList | None = None  # those of an index, or the page itself if it is one


class AddLinks(CommitWithLinks, tag="add_links", kw_only=True):
    """Sends some of very many links ahead. The task keeps its lease."""


class OfferAgain(CommitWithLinks, tag="offer_again", kw_only=True):
    """Sends the links of a page that has its record. The task, if there is one, keeps its lease."""


class FinishPage(CommitWithLinks, tag="finish_page", kw_only=True):
    """Stores the payload: a record, and then its content."""

    tallies: list[str] | None = None  # the first says how it ended
    fetched: bool = False
    content_size: int | None = None
    items: int | None = None  # how many the record has, if any
    followed: bool = False  # it was requested with its Follow
    mark: str | None = None  # an id to claim, for Follows that come later: see OfferedFollow
    retry_task: str | None = None  # what `retry` is to queue, if it has failed
    retry_tallies: str | None = None  # those that a retry takes back, if more than the first
    missing: dict[str, str] | None = None  # for each cause, a resource that the page lacked
    refusal: Literal["expected", "unexpected"] | None = None  # see records.lua
    redirect: Redirect | None = None
    family: str | None = None  # only when a record is restored
    check_id: str | None = None  # only when a check's record is restored


class FinishSitemap(CommitWithLinks, tag="finish_sitemap", kw_only=True):
    """The payload is the list of its pages."""

    tally: str | None = None
    retry_task: str | None = None  # what `retry` is to queue, if it could not be fetched


class FinishRobots(Commit, tag="finish_robots", kw_only=True):
    """The payload is a RobotsFile."""

    origin: str
    crawl_delay: int
    lifetime: int
    unanswered: bool
    sitemaps: SitemapList | None = None


class SkipSitemap(Commit, tag="skip_sitemap"):
    """Leaves a sitemap unread, since max_pages is reached. It comes back if there is room again."""


class Skip(Commit, tag="skip", kw_only=True):
    """Takes out of the crawl a page that robots.txt turns out to forbid."""

    reason: str
    id: str  # of its URL, in the reason's namespace
    retry_task: str | None = None  # what to queue if that robots.txt becomes available


class Exclude(Commit, tag="exclude", kw_only=True):
    """Sets a page aside until an exclusion is lifted."""

    revision: int  # of the options by which the worker decided this


class Requeue(Commit, tag="requeue", kw_only=True):
    task: str | None = None  # if it is to change
    delay: int | None = None


class HandOn(Commit, tag="hand_on"):
    """Ends a check without a record, since its next step has been enqueued in its place."""


class AwaitBrowser(Commit, tag="await_browser"):
    """Leaves the task to a worker that has a browser."""


class FinishLogin(Commit, tag="finish_login", kw_only=True):
    cookies: dict[str, str] | None = None  # all that the site is to have, for cookies.lua
    headers: str | None = None  # as JSON
    failure: str | None = None  # why there are neither
    met_outage: bool = False


class Reject(Commit, tag="reject", kw_only=True):
    """Has a page that asks for a login wait for the next one."""

    why: str
    task: str | None = None  # a sitemap's next try, which waits in the queue instead


class Release(Commit, tag="release", kw_only=True):
    """Undoes the claims of some links, for a rescan. The task keeps its lease."""

    unrecorded: list[UnrecordedLink]


class Shorten(Commit, tag="shorten", kw_only=True):
    """Gives some records a shorter path, for a rescan. The task keeps its lease."""

    paths: dict[str, str]  # key -> "depth parent"


class FinishRescan(Commit, tag="finish_rescan", kw_only=True):
    """Ends one step of a rescan: see rescan.lua."""

    reasons: list[str] | None = None  # the skip reasons that the next step counts anew
    sitemap_roots: list[SitemapList] | None = None  # from which the site's sitemaps were found
    has_seed_redirects: bool = False  # a redirect has become a seed, for which fewer rules hold
    has_failed: bool = False


KEEP_THEIR_LEASE = ReportHost, AddLinks, OfferAgain, Release, Shorten
