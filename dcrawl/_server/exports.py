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
from typing import Annotated, Any, BinaryIO, Literal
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
from dcrawl._server.contents import SUFFIXES, PageContent, Part
from dcrawl._server.export_process import ExportKind, ExportRequest
from dcrawl._server.messages import HttpError
from dcrawl._server.schema import documented

MAX_RUNNING = 2
MAX_ACCEPTED = 10  # running or waiting
_CHUNK = 256 * 1024
_BINARY = "application/octet-stream"
_FILE: dict[str, Any] = {"response_class": Response, "responses": {200: {"content": {_BINARY: {}}}}}

Format = Literal["jsonl", "jsonl.gz", "csv", "xlsx", "sqlite", "parquet"]
SheetFormat = Literal["jsonl", "csv", "xlsx"]
ReportFormat = Literal["html", "csv", "xlsx", "xml"]
Url = Annotated[str, Query(min_length=1)]

router = APIRouter(prefix="/api/crawls/{name}")


@router.get("/why", **documented(Explanation))
async def explain_url(request: Request, name: str, url: Url) -> Response:
    """How a URL was reached, or which rule kept it out, as `dcrawl why --json` gives it."""
    return await _answer_about(request, name, "why", url)


@router.get("/content", **documented(PageContent))
async def get_content(request: Request, name: str, url: Url) -> Response:
    """What the crawl has kept of one page, as texts."""
    return await _answer_about(request, name, "content", url)


@router.get("/content/download", **_FILE)
async def download_content(request: Request, name: str, url: Url, part: Part) -> Response:
    """One of those texts, whole."""
    file = await _run_export(request, name, "part", "part", url, part)
    return _attachment(file, f"{name}-{part}.{SUFFIXES.get(part, 'json')}")


@router.get("/report", response_class=HTMLResponse)
async def get_report(request: Request, name: str) -> Response:
    """The site audit, as one HTML page."""
    file = await _run_export(request, name, "report", "report.html")
    headers = {"Content-Type": "text/html; charset=utf-8"}
    return _file_response(file, headers | {"Content-Security-Policy": CONTENT_SECURITY_POLICY})


@router.get("/report/download", **_FILE)
async def download_report(request: Request, name: str, format: ReportFormat = "html") -> Response:
    """The site audit, as the file that `dcrawl report -o` writes. `xml` is JUnit."""
    file = await _run_export(request, name, "report", f"report.{format}")
    return _attachment(file, f"{name}-report.{format}")


@router.get("/download", **_FILE)
async def download_records(
    request: Request,
    name: str,
    format: Literal[Format, "md"] = "jsonl",
    status: Literal["spider", ""] = "",
) -> Response:
    """The records so far, as `dcrawl export` writes them, or only those with a spider's error."""
    file = await _run_export(request, name, "export", f"pages.{format}", choice=status)
    return _attachment(file, f"{name}{'-spider-errors' if status else ''}.{format}")


@router.get("/items/download", **_FILE)
async def download_items(
    request: Request, name: str, format: Format = "jsonl", item_type: str = ""
) -> Response:
    """A spider's items so far, as `dcrawl export --items` writes them."""
    file = await _run_export(request, name, "items", f"items.{format}", choice=item_type)
    return _attachment(file, f"{name}-items.{format}")


@router.get("/seeds/download", **_FILE)
async def download_seeds(request: Request, name: str, format: Format = "jsonl") -> Response:
    """Each row of the input with its verdict, as `dcrawl export --seeds` writes them."""
    file = await _run_export(request, name, "seeds", f"seeds.{format}")
    return _attachment(file, f"{name}-seeds.{format}")


@router.get("/sites/download", **_FILE)
async def download_sites(request: Request, name: str, format: SheetFormat = "jsonl") -> Response:
    """Each site's verdict, as `dcrawl export --sites` writes them."""
    file = await _run_export(request, name, "sites", f"sites.{format}")
    return _attachment(file, f"{name}-sites.{format}")


class Exporter:
    def __init__(self, redis_url: str) -> None:
        self._redis_url = redis_url
        self._running = asyncio.Semaphore(MAX_RUNNING)
        self._accepted = 0

    async def run(
        self, name: str, kind: ExportKind, file_name: str, url: str, choice: str = ""
    ) -> BinaryIO:
        """Run an export in a child process. Return its file, open and already unlinked."""
        if self._accepted >= MAX_ACCEPTED:
            raise HttpError(429, "too many reports and downloads are being made: try again later")
        self._accepted += 1
        try:
            async with self._running:
                with tempfile.TemporaryDirectory(prefix="dcrawl-") as folder:
                    path = Path(folder, file_name)
                    await _in_process(
                        ExportRequest(self._redis_url, name, kind, str(path), url, choice), folder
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
        error_class, arguments = msgspec.json.decode(failure.replace(f"{folder}/".encode(), b""))
        error = getattr(errors, error_class, DcrawlError)(*arguments)
        raise HttpError(500, str(error)) if type(error) is DcrawlError else error
    if child.returncode:
        raise HttpError(500, f"the {export.kind} failed: see the server's log")


async def _answer_about(request: Request, name: str, kind: ExportKind, url: str) -> Response:
    try:
        file = await _run_export(request, name, kind, f"{kind}.json", url)
    except InvalidInput as error:
        raise InvalidOption("url", f"is wrong: {error}") from None
    return _file_response(file, {"Content-Type": "application/json"})


async def _run_export(
    request: Request, name: str, kind: ExportKind, file_name: str, url: str = "", choice: str = ""
) -> BinaryIO:
    state = request.app.state
    await run_in_threadpool(state.fleet.require, name)
    export = asyncio.create_task(state.exporter.run(name, kind, file_name, url, choice))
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
