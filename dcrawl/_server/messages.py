"""Request bodies, answers, and how each error becomes an answer."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from msgspec import UNSET, Struct, UnsetType
from starlette.requests import ClientDisconnect

from dcrawl._model.errors import (
    CrawlBusy,
    CrawlExists,
    DcrawlError,
    InvalidInput,
    InvalidOption,
    RecordsForgotten,
    UnknownCrawl,
    UnsupportedCrawl,
)
from dcrawl._server.plain_pages import error_page, is_from_person

MAX_BODY_BYTES = 4 * 1024 * 1024


class Problem(Struct):
    """Why a request was refused."""

    error: str
    field: str | None = None  # the one at fault, in the body or the query
    warnings: list[str] | UnsetType = UNSET


class HttpError(DcrawlError):
    """An error that knows its HTTP status."""

    def __init__(
        self, status: int, message: str, field: str | None = None, warnings: Sequence[str] = ()
    ) -> None:
        super().__init__(message)
        self.status = status
        self.field = field
        self.warnings = list(warnings)


def answer(value: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(msgspec.json.encode(value), status, headers, "application/json")


def refuse(request: Request, error: DcrawlError) -> Response:
    problem = Problem(str(error))
    match error:
        case HttpError():
            status, problem.field = error.status, error.field
            problem.warnings = error.warnings or UNSET
        case InvalidOption():
            status, problem.field = 422, error.option
        case InvalidInput():
            status = 422
        case UnknownCrawl():
            status = 404
        case CrawlExists():
            status, problem.field = 409, "name"
        case UnsupportedCrawl() | CrawlBusy() | RecordsForgotten():
            status = 409
        case _:  # Redis is away or full, refuses the password, or holds a newer format
            status = 503
    headers = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}
    return _tell(request, problem, status, headers.get(status, {}))


def _tell(request: Request, problem: Problem, status: int, headers: Mapping[str, str]) -> Response:
    """Give a person a page, and a program JSON."""
    if is_from_person(request):
        return error_page(request, problem.error, status, headers)
    return answer(problem, status, headers)


def answer_errors(app: FastAPI) -> None:
    @app.exception_handler(DcrawlError)
    async def own(request: Request, error: DcrawlError) -> Response:
        return refuse(request, error)

    @app.exception_handler(RequestValidationError)
    async def wrong_query(request: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        problem = "is required" if first["type"] == "missing" else f"is wrong: {first['msg']}"
        return refuse(request, InvalidOption(str(first["loc"][1]), problem))

    @app.exception_handler(404)
    @app.exception_handler(405)
    async def no_route(request: Request, error: Any) -> Response:
        problem = Problem(f"there is no {request.method} {request.scope['path']}")
        return _tell(request, problem, error.status_code, error.headers or {})


def check_size(size: int, most: int = MAX_BODY_BYTES) -> None:
    if size > most:
        raise HttpError(413, f"the body is larger than {most:,} bytes")


async def read_body(request: Request, most: int = MAX_BODY_BYTES) -> bytes:
    """Read the body, checking its size as it comes, since a chunked one declares none."""
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            check_size(len(body), most)
    except ClientDisconnect:
        raise HttpError(400, "the body was cut short") from None
    return bytes(body)


async def json_object(request: Request) -> dict[str, Any]:
    # No HTML form can send this type, nor can another site's script without asking first.
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if media_type != "application/json":
        raise HttpError(415, "the body must be sent with Content-Type: application/json")
    try:
        return msgspec.json.decode(await read_body(request), type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise HttpError(400, f"the body must be a JSON object: {error}") from None
