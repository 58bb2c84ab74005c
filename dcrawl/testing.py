"""Test a spider: crawl pages that you give, with the real engine and no network or Redis server."""

import dataclasses
import http.client
import io
import json
from collections.abc import Callable, Iterable, Mapping
from types import SimpleNamespace
from typing import Any, TypeAlias

import requests
import urllib3
from requests.adapters import BaseAdapter, HTTPAdapter

from dcrawl._coordinator.client import Client
from dcrawl._frontier.servers import in_process_redis
from dcrawl._inputs.seed_list import parse_rows
from dcrawl._model.errors import InvalidInput, hide_password
from dcrawl._model.options import Options
from dcrawl._model.page import Page
from dcrawl._model.seed_row import seeds_of
from dcrawl._solo import check_capabilities, crawl_in_batches
from dcrawl._spider import OutgoingRequest, Response, load_spider
from dcrawl._spider.loading import SpiderSource
from dcrawl._web.urls import normalize
from dcrawl._worker import Worker

__all__ = ["run"]

_Answer: TypeAlias = Response | str | bytes | dict[str, Any] | list[Any]
_Pages: TypeAlias = Mapping[str, _Answer | Callable[[OutgoingRequest], _Answer]]


def run(
    spider: SpiderSource, seeds: str | Iterable[str], pages: _Pages, **options: Any
) -> list[Page]:
    """Crawl from the seeds, and return the records. The options are those of `dcrawl.crawl`.

    `pages` maps each URL to its body, to a dict or list for JSON, to a `Response`, or to a function
    of the request that returns one of those. Any other URL is a 404. No retry is waited for.
    """
    site = _FakeSite(pages)
    spider = load_spider(spider)
    rows = parse_rows(seeds, options.pop("meta", None))
    parsed = Options.parse({"patience": 0, **options, "spider": spider.id})
    check_capabilities(parsed)
    redis_client = in_process_redis()
    client = Client(redis_client)
    submitted, seeding = client.start(seeds_of(rows), parsed, rows=rows, is_private=True)
    with requests.Session() as session:
        session.trust_env = False
        for scheme in "http://", "https://":
            session.mount(scheme, site)
        worker = _HastyWorker(
            redis_client, crawls=[submitted.name], session=session, spider=spider, pool=parsed.pool
        )
        records = [page for batch in crawl_in_batches(submitted, seeding, worker) for page in batch]
    if site.errors:
        raise site.errors[0]
    return records


class _HastyWorker(Worker):
    """A worker that waits for no retry, and does not take its session for a login."""

    def run(self, *, burst: bool = False) -> None:
        self._config = dataclasses.replace(self._config, waits_to_retry=False, has_session=False)
        super().run(burst=burst)


class _FakeSite(BaseAdapter):
    """Answers a session's requests from the test's pages."""

    def __init__(self, pages: _Pages) -> None:
        if not isinstance(pages, Mapping):
            raise InvalidInput(f"pages must map URLs to bodies, not be a {type(pages).__name__}")
        self._pages = {_checked_url(url): answer for url, answer in pages.items()}
        self.errors: list[BaseException] = []  # the test's own, such as a failed assertion

    def send(self, request: requests.PreparedRequest, *_: Any, **__: Any) -> requests.Response:
        url, body = _checked_url(request.url), request.body
        answer = self._pages.get(url, Response(url, "Not found", status=404))
        try:
            if callable(answer):
                sent = body.encode() if isinstance(body, str) else body
                headers = {name: str(value) for name, value in request.headers.items()}
                method = str(request.method)
                answer = answer(OutgoingRequest(url, method=method, body=sent, headers=headers))
            return _as_received(_as_response(url, answer), request)
        except BaseException as error:
            self.errors.append(error)
            return _as_received(Response(url, status=501), request)

    def close(self) -> None:
        pass


def _checked_url(url: object) -> str:
    if not (isinstance(url, str) and (normalized := normalize(url))):
        raise InvalidInput(f"pages has {hide_password(str(url))!r}, which is no absolute URL")
    return normalized


def _as_response(url: str, answer: object) -> Response:
    if isinstance(answer, Response):
        return answer
    if isinstance(answer, dict | list):
        return Response(url, json.dumps(answer))
    if isinstance(answer, str | bytes):
        return Response(url, answer)
    raise InvalidInput(f"the page {url} must be a body or a Response, not {type(answer).__name__}")


def _as_received(response: Response, request: requests.PreparedRequest) -> requests.Response:
    head = http.client.HTTPMessage()
    for name, value in response.headers.items():
        head[name] = value
    if "Content-Type" not in head:
        head["Content-Type"] = _guess_type(response.body)
    raw = urllib3.HTTPResponse(
        io.BytesIO(response.body),
        urllib3.HTTPHeaderDict(head.items()),
        response.status,
        preload_content=False,
    )
    # requests reads cookies from here.
    vars(raw)["_original_response"] = SimpleNamespace(msg=head, isclosed=lambda: False)
    return HTTPAdapter().build_response(request, raw)


def _guess_type(body: bytes) -> str:
    start = body.lstrip()
    if start.startswith((b"{", b"[")):
        return "application/json"
    return "application/xml" if start.startswith(b"<?xml") else "text/html"
