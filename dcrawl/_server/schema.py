"""The OpenAPI document. Its schemas come from the types and options that the routes really use."""

from typing import Any, Literal

import msgspec
from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from msgspec import Struct

from dcrawl._analysis.why import Explanation
from dcrawl._coordinator.pagination import Slice
from dcrawl._model.declaration import Declaration
from dcrawl._model.options import options_that
from dcrawl._model.status import Activity, Overview, SiteStatus, Status, WorkerStatus
from dcrawl._server.contents import Items, PageContent
from dcrawl._server.crawl_list import Totals
from dcrawl._server.downloads import Downloads
from dcrawl._server.matches import Matches
from dcrawl._server.messages import MAX_BODY_BYTES, Problem
from dcrawl._server.submitting import remote_options
from dcrawl._server.summaries import CrawlSummary, SiteSummary


class FleetSummary(Struct):
    crawls: list[CrawlSummary]
    total: int  # that match
    totals: Totals
    workers: list[WorkerStatus]
    is_redis_full: bool


class Workers(Struct, omit_defaults=True):
    workers: list[WorkerStatus]
    is_redis_full: bool = False  # then live workers cannot report, and drop off the list


class Sites(Struct):
    sites: list[SiteStatus]
    total: int  # that match
    verdicts: dict[str, int]  # of all sites
    summaries: dict[str, SiteSummary]  # of `sites`, by hostname


class CrawlOptions(Struct):
    options: dict[str, Any]
    secrets: list[str]  # options that were given, and are left out


class Adjusted(CrawlOptions):
    warnings: list[str]


class Started(Status, kw_only=True):
    warnings: list[str]


class SeedsAdded(Started, kw_only=True):
    seeds: int  # that were given
    new_sites: int


class Health(Struct):
    status: Literal["ok", "no redis"]


class Retried(Struct):
    retried: int


class Server(Struct):
    version: str
    has_token: bool
    public_only: bool


_ANSWERS = (
    *(Adjusted, Matches, SeedsAdded, Started),
    *(Activity, CrawlOptions, CrawlSummary, Explanation, FleetSummary, Health, Overview, Problem),
    *(Retried, Server, Sites, Slice, Status, Workers),
    *(Downloads, Items, PageContent),
)
_REFERENCE = "#/components/schemas/{name}"


def documented(gives: type, *, takes: str | None = None, status: int = 200) -> dict[str, Any]:
    """Settings for a route, which FastAPI cannot infer from msgspec's types."""
    return {
        "status_code": status,
        "responses": {status: _json_of(gives.__name__)},
        "openapi_extra": takes and {"requestBody": {"required": True, **_json_of(takes)}},
    }


def openapi(app: FastAPI) -> dict[str, Any]:
    document = get_openapi(title=app.title, version=app.version, routes=app.routes)
    for operations in document["paths"].values():
        for operation in operations.values():
            operation["responses"].pop("422", None)  # FastAPI's own form, which is never sent
            operation["responses"]["default"] = {"description": "An error", **_json_of("Problem")}
    _, schemas = msgspec.json.schema_components(_ANSWERS, ref_template=_REFERENCE)
    document["components"] = {
        "schemas": schemas | _request_schemas(),
        "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
    }
    document["security"] = [{"token": []}, {}]
    health = document["paths"]["/healthz"]["get"]
    health["security"] = []
    health["responses"]["503"] = {"description": "Redis does not answer", **_json_of("Health")}
    return document


def _request_schemas() -> dict[str, Any]:
    options = {option.name: _schema_of(option) for option in remote_options()}
    texts = {"type": "array", "items": {"type": "string"}}
    seeds = {
        "urls": {
            "anyOf": [{"type": "string"}, texts],
            "description": "Seeds. Text is read as `-i` reads a file.",
        },
        "file": {
            "type": "string",
            "contentEncoding": "base64",
            "maxLength": MAX_BODY_BYTES,
            "description": "A file of seeds, as for `-i`.",
        },
        "url_column": {"type": "string", "description": "A table's column of URLs."},
        "keep": options.pop("keep"),
    }
    name = {
        "type": "string",
        "description": "The crawl's name, which must be new. Generated if left out.",
    }
    changes = {option.name: _change_of(option) for option in remote_options()}
    del changes["keep"]
    adjustable = {option: changes[option] for option in options_that(lambda one: one.adjustable)}
    patterns = msgspec.json.schema(list[str] | None)
    properties = {
        "NewCrawl": {**seeds, "name": name, **options},
        "Repetition": {"name": name, **changes},
        "MoreSeeds": seeds,
        "Changes": {
            **adjustable,
            "add_exclude": patterns | {"description": "Patterns to add to `exclude`."},
            "remove_exclude": patterns | {"description": "Patterns to take out of `exclude`."},
        },
        "Patterns": {"patterns": texts, **seeds},
    }
    closed = {"type": "object", "additionalProperties": False}
    return {title: closed | {"properties": fields} for title, fields in properties.items()}


def _schema_of(option: Declaration) -> dict[str, Any]:
    about = {"description": option.help, "default": option.default, "x-form": option.metavar}
    is_always_secret = option.secret_if("any value")
    return msgspec.json.schema(option.type) | about | {"writeOnly": is_always_secret}


def _change_of(option: Declaration) -> dict[str, Any]:
    """Describe a change of an option: left out, it stays; null restores its default."""
    return msgspec.json.schema(option.type | None) | {"description": option.help}


def _json_of(name: str) -> dict[str, Any]:
    return {"content": {"application/json": {"schema": {"$ref": _REFERENCE.format(name=name)}}}}
