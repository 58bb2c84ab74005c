"""The routes that read a whole crawl.

Each runs in a process of its own. On a thread it would hold the interpreter's lock against every
other request, could not be stopped when its client leaves, and would leave the server large.
"""

import asyncio
import contextlib
import os
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, BinaryIO, Literal
from urllib.parse import quote

import msgspec
from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse, StreamingResponse

from dcrawl._analysis.report.as_html import CONTENT_SECURITY_POLICY
from dcrawl._analysis.why import Explanation
from dcrawl._interpreter import command_for, environment
from dcrawl._model import errors
from dcrawl._model.errors import DcrawlError, InvalidInput, InvalidOption
from dcrawl._server.export_process import ExportKind, ExportRequest
from dcrawl._server.messages import HttpError
from dcrawl._server.schema import documented

MAX_RUNNING = 2
MAX_ACCEPTED = 10  # running or waiting
_CHUNK = 256 * 1024
_BINARY = "application/octet-stream"

Format = Literal["jsonl", "jsonl.gz", "csv", "xlsx", "sqlite", "parquet"]
ReportFormat = Literal["html", "csv", "xlsx", "xml"]

router = APIRouter(prefix="/api/crawls/{name}")


@router.get("/why", **documented(Explanation))
async def explain_url(
    request: Request, name: str, url: Annotated[str, Query(min_length=1)]
) -> Response:
    """How a URL was reached, or which rule kept it out, as `dcrawl why --json` gives it."""
    try:
        file = await _run_export(request, name, "why", "why.json", url)
    except InvalidInput as error:
        raise InvalidOption("url", f"is wrong: {error}") from None
    return _file_response(file, {"Content-Type": "application/json"})


@router.get("/report", response_class=HTMLResponse)
async def get_report(request: Request, name: str) -> Response:
    """The site audit, as one HTML page."""
    file = await _run_export(request, name, "report", "report.html")
    headers = {"Content-Type": "text/html; charset=utf-8"}
    return _file_response(file, headers | {"Content-Security-Policy": CONTENT_SECURITY_POLICY})


@router.get(
    "/report/download", response_class=Response, responses={200: {"content": {_BINARY: {}}}}
)
async def download_report(request: Request, name: str, format: ReportFormat = "html") -> Response:
    """The site audit, as the file that `dcrawl report -o` writes. `xml` is JUnit."""
    file = await _run_export(request, name, "report", f"report.{format}")
    return _attachment(file, f"{name}-report.{format}")


@router.get("/download", response_class=Response, responses={200: {"content": {_BINARY: {}}}})
async def download_records(request: Request, name: str, format: Format = "jsonl") -> Response:
    """The records so far, as the file that `dcrawl export` writes."""
    file = await _run_export(request, name, "export", f"pages.{format}")
    return _attachment(file, f"{name}.{format}")


class Exporter:
    def __init__(self, redis_url: str) -> None:
        self._redis_url = redis_url
        self._running = asyncio.Semaphore(MAX_RUNNING)
        self._accepted = 0

    async def run(self, name: str, kind: ExportKind, file_name: str, url: str) -> BinaryIO:
        """Run an export in a child process. Return its file, open and already unlinked."""
        if self._accepted >= MAX_ACCEPTED:
            raise HttpError(429, "too many reports and downloads are being made: try again later")
        self._accepted += 1
        try:
            async with self._running:
                with tempfile.TemporaryDirectory(prefix="dcrawl-") as folder:
                    path = Path(folder, file_name)
                    await _in_process(
                        ExportRequest(self._redis_url, name, kind, str(path), url), folder
                    )
                    return path.open("rb")
        finally:
            self._accepted -= 1


async def _in_process(export: ExportRequest, folder: str) -> None:
    child = await asyncio.create_subprocess_exec(
        *command_for("dcrawl._server.export_process"),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        env=environment(TMPDIR=folder),
        process_group=0,  # Ctrl-C is for the server, which then ends its children
    )
    try:
        failure, _ = await child.communicate(msgspec.json.encode(export))
    finally:
        with contextlib.suppress(ProcessLookupError):
            child.kill()
        await child.wait()
    if failure:
        error_class, arguments = msgspec.json.decode(failure)
        error = getattr(errors, error_class, DcrawlError)(*arguments)
        raise HttpError(500, str(error)) if type(error) is DcrawlError else error
    if child.returncode:
        raise HttpError(500, f"the {export.kind} failed: see the server's log")


async def _run_export(
    request: Request, name: str, kind: ExportKind, file_name: str, url: str = ""
) -> BinaryIO:
    state = request.app.state
    await run_in_threadpool(state.fleet.require, name)
    export = asyncio.create_task(state.exporter.run(name, kind, file_name, url))
    disconnect = asyncio.create_task(_wait_for_disconnect(request))
    try:
        done, _ = await asyncio.wait([export, disconnect], return_when=asyncio.FIRST_COMPLETED)
    except asyncio.CancelledError:
        raise HttpError(503, "the server is stopping") from None
    finally:
        export.cancel()
        disconnect.cancel()
    if export not in done:
        raise HttpError(400, "the client has left")
    file: BinaryIO = export.result()
    return file


async def _wait_for_disconnect(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass


def _attachment(file: BinaryIO, name: str) -> Response:
    disposition = f"attachment; filename*=UTF-8''{quote(name, safe='')}"
    return _file_response(file, {"Content-Type": _BINARY, "Content-Disposition": disposition})


def _file_response(file: BinaryIO, headers: Mapping[str, str]) -> Response:
    def chunks() -> Iterator[bytes]:
        with file:
            while chunk := file.read(_CHUNK):
                yield chunk

    length = os.fstat(file.fileno()).st_size
    return StreamingResponse(chunks(), headers={**headers, "Content-Length": str(length)})
