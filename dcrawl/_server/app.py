"""The application: access control, then the API, the routes for operations, and the dashboard."""

import functools
from pathlib import Path

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.responses import FileResponse, PlainTextResponse
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from dcrawl._model.errors import DcrawlError
from dcrawl._server import api, exports, forms
from dcrawl._server.access import AccessControl
from dcrawl._server.api import TheFleet, TheSettings
from dcrawl._server.fleet import Fleet
from dcrawl._server.messages import answer, answer_errors
from dcrawl._server.metrics import FleetMetrics
from dcrawl._server.schema import Health, documented, openapi
from dcrawl._server.settings import Settings
from dcrawl._server.sign_in import SignIn
from dcrawl._version import __version__

_STATIC = Path(__file__).with_name("static")

_router = APIRouter()


def create_app(settings: Settings) -> FastAPI:
    # FastAPI's own pages of documentation would load their scripts from a CDN.
    app = FastAPI(
        title="dcrawl",
        version=__version__,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,  # generated clients use it as a name
    )
    app.state.settings = settings
    app.state.fleet = Fleet(settings.redis_url)
    app.state.exporter = exports.Exporter(settings.redis_url)
    app.add_middleware(AccessControl, settings=settings)
    answer_errors(app)
    for router in (api.router, forms.router, exports.router, _router):
        app.include_router(router)
    app.mount("/static", StaticFiles(directory=_STATIC))
    app.openapi = functools.cache(lambda: openapi(app))  # type: ignore[method-assign]
    return app


@_router.head("/healthz", include_in_schema=False)
@_router.get("/healthz", **documented(Health))
def check_health(fleet: TheFleet) -> Response:
    """200 if Redis answers, else 503. It needs no token, and so tells no more than that."""
    try:
        fleet.check()
    except DcrawlError:
        return answer(Health("no redis"), 503)
    return answer(Health("ok"))


@_router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(fleet: TheFleet) -> Response:
    """For Prometheus."""
    crawls = fleet.statuses()
    verdicts = {crawl.name: fleet.verdicts(crawl) for crawl in crawls}
    figures = FleetMetrics(crawls, fleet.workers(), verdicts)
    return Response(generate_latest(figures), media_type=CONTENT_TYPE_PLAIN_0_0_4)


@_router.api_route("/", methods=["GET", "HEAD"], include_in_schema=False)
async def dashboard() -> Response:
    return FileResponse(_STATIC / "index.html")


@_router.post("/sign-out", status_code=204, include_in_schema=False)
async def sign_out(request: Request, response: Response, settings: TheSettings) -> None:
    if settings.token:
        SignIn(settings.token).sign_out(request, response)
