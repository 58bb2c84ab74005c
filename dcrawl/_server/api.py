"""The routes under /api. A docstring here is the route's description in OpenAPI."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, TypeVar

from fastapi import APIRouter, Depends, Query, Request, Response

from dcrawl._coordinator import control
from dcrawl._coordinator.crawl import CrawlClient
from dcrawl._coordinator.pagination import PageFilter, Slice
from dcrawl._model.errors import DcrawlError
from dcrawl._model.gaps import count_verdicts
from dcrawl._model.status import Activity, Overview, State, Status, Verdict
from dcrawl._results.jsonl import as_shown
from dcrawl._server.contents import Items, item_of
from dcrawl._server.crawl_list import filtered, in_order, total_up
from dcrawl._server.downloads import Downloads, list_downloads
from dcrawl._server.fleet import Fleet
from dcrawl._server.messages import HttpError, answer, json_object
from dcrawl._server.schema import (
    CrawlOptions,
    FleetSummary,
    Retried,
    Server,
    Sites,
    Workers,
    documented,
)
from dcrawl._server.settings import Settings
from dcrawl._server.summaries import CrawlSummary, summarize_sites
from dcrawl._version import __version__
from dcrawl._web.search import Search


async def _fleet(request: Request) -> Any:
    return request.app.state.fleet


async def _settings(request: Request) -> Any:
    return request.app.state.settings


T = TypeVar("T")

TheFleet = Annotated[Fleet, Depends(_fleet)]
TheSettings = Annotated[Settings, Depends(_settings)]
Body = Annotated[dict[str, Any], Depends(json_object)]
Offset = Annotated[int, Query(ge=0)]
Limit = Annotated[int, Query(ge=1, le=1000)]
Typed = Annotated[str, Query(max_length=2000)]

router = APIRouter(prefix="/api")


@router.get("/crawls", **documented(Overview))
def list_crawls(fleet: TheFleet) -> Response:
    """All crawls and workers, as `dcrawl status --json` gives them."""
    return answer(Overview(fleet.statuses(), fleet.workers()))


@router.get("/crawls/{name}", **documented(Status))
def get_status(name: str, fleet: TheFleet) -> Response:
    """One crawl, as `dcrawl status NAME --json` gives it."""
    return answer(fleet.status(name))


@router.get("/summary", **documented(FleetSummary))
def get_fleet_summary(
    fleet: TheFleet,
    offset: Offset = 0,
    limit: Limit = 100,
    search: Typed = "",
    verdict: Literal[Verdict, State, "troubled", ""] = "",
    pool: str = "",
) -> Response:
    """Crawls and workers as the dashboard lists them, with its totals and sentences."""
    crawls = fleet.summaries()
    names = fleet.names_found_by(Search(search))
    found = in_order(filtered((each for each in crawls if each.name in names), verdict, pool))
    shown, workers = found[offset : offset + limit], fleet.workers()
    fleet.find_broken_links(shown)
    return answer(FleetSummary(shown, len(found), total_up(crawls), workers, fleet.is_redis_full()))


@router.get("/crawls/{name}/summary", **documented(CrawlSummary))
def get_summary(name: str, fleet: TheFleet) -> Response:
    """One crawl's status, with the totals and sentences that the dashboard shows."""
    return answer(fleet.summary(name))


@router.get("/crawls/{name}/pages", **documented(Slice))
def list_pages(
    name: str,
    fleet: TheFleet,
    cursor: str = "",
    limit: Limit = 100,
    search: Typed = "",
    status: Annotated[str, Query(examples=["404", "4xx", "error", "broken", "problem"])] = "",
    content: bool = True,
) -> Response:
    """Records. Send `next` as `cursor` until it is null, even after a short or empty answer."""
    wanted = PageFilter(search, status)
    with fleet.crawl(name) as cached:
        found = cached.pages(cursor, limit, wanted, content)
    return answer({"pages": list(map(as_shown, found.pages)), "next": found.next})


@router.get("/crawls/{name}/items", **documented(Items))
def list_items(
    name: str, fleet: TheFleet, cursor: str = "", limit: Limit = 100, content: bool = True
) -> Response:
    """A spider's items, with a cursor as for records. Without `content`, only their previews."""
    with fleet.crawl(name) as cached:
        found, next_cursor = cached.items(cursor, limit)
        drained = cached.status().drained
    items = [item_of(page, index, content) for page, index in found]
    return answer(Items(items, next_cursor, drained))


@router.get("/crawls/{name}/downloads", **documented(Downloads))
def get_downloads(name: str, fleet: TheFleet) -> Response:
    """The files that can be made of the crawl."""
    with fleet.crawl(name) as cached:
        return answer(list_downloads(cached.status(), cached.entry.options()))


@router.get("/crawls/{name}/sites", **documented(Sites))
def list_sites(
    name: str,
    fleet: TheFleet,
    offset: Offset = 0,
    limit: Limit = 100,
    search: Typed = "",
    verdict: Literal[Verdict, ""] = "",
) -> Response:
    """The table of sites, in the order of their seeds."""
    with fleet.crawl(name) as cached:
        sites, links = cached.sites(), cached.broken_links.found(cached.status())
    is_wanted = Search(search).finds_site
    found = [site for site in sites if verdict in ("", site.verdict) and is_wanted(site.site)]
    shown = found[offset : offset + limit]
    summaries = summarize_sites(shown, links)
    return answer(Sites(shown, len(found), count_verdicts(sites), summaries))


@router.get("/crawls/{name}/activity", **documented(Activity))
def get_activity(name: str, fleet: TheFleet) -> Response:
    """Pages a second over time, and the latest errors."""
    with fleet.crawl(name) as cached:
        return answer(cached.activity())


@router.get("/crawls/{name}/options", **documented(CrawlOptions))
def get_options(name: str, fleet: TheFleet) -> Response:
    """The crawl's current options, without those that hold a secret."""
    with fleet.crawl(name) as cached:
        options = cached.entry.options()
    return answer(CrawlOptions(options.without_secrets(), options.secrets()))


@router.post("/crawls/{name}/pause", **documented(Status))
def pause_crawl(name: str, fleet: TheFleet) -> Response:
    """Open requests finish, and no more start."""
    run_command(fleet, name, control.pause)
    return get_status(name, fleet)


@router.post("/crawls/{name}/resume", **documented(Status))
def resume_crawl(name: str, fleet: TheFleet, extend: bool = False) -> Response:
    """Continue a paused crawl. With `extend`, first add the length of the pause to `max_time`."""
    run_command(fleet, name, lambda crawl: control.resume(crawl, extend=extend))
    return get_status(name, fleet)


@router.post("/crawls/{name}/cancel", **documented(Status))
def cancel_crawl(name: str, fleet: TheFleet) -> Response:
    """End the crawl for good, and keep its records."""
    run_command(fleet, name, control.cancel)
    return get_status(name, fleet)


@router.post("/crawls/{name}/retry", **documented(Retried))
def retry_failures(name: str, fleet: TheFleet) -> Response:
    """Queue the URLs and handler jobs that failed once more."""
    return answer(Retried(run_command(fleet, name, control.retry)))


@router.delete("/crawls/{name}", status_code=204)
def delete_crawl(name: str, fleet: TheFleet) -> None:
    """Stop the crawl, and remove it and its records."""
    run_command(fleet, name, control.delete)


@router.get("/workers", **documented(Workers))
def list_workers(fleet: TheFleet, crawl: str | None = None) -> Response:
    """The workers that are alive, or those with the pool and spider of the `crawl` named."""
    workers = fleet.workers()
    if crawl is not None:
        with fleet.crawl(crawl) as cached:
            workers = list(filter(cached.entry.is_for, workers))
    return answer(Workers(workers, fleet.is_redis_full()))


@router.get("/server", **documented(Server))
async def get_server(settings: TheSettings) -> Response:
    """How this server was started."""
    return answer(Server(__version__, settings.token is not None, settings.public_only))


def run_command(fleet: Fleet, name: str, command: Callable[[CrawlClient], T]) -> T:
    """Run a command on the crawl. If its state does not allow that, answer 409."""
    with fleet.connected() as client:
        crawl = client.get(name)
        try:
            return command(crawl)
        except DcrawlError as error:
            if type(error) is DcrawlError:  # no subclass, so Redis is not at fault
                raise HttpError(409, str(error)) from None
            raise
