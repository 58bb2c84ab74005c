"""--documents: downloads PDFs, Markdown and plain text, and has them read like pages."""

from collections.abc import Callable
from functools import partial
from weakref import WeakSet

from dcrawl._transport import Headers, Request
from dcrawl._web.documents import declared_kind, is_pdf, kind_of, may_be_pdf, suffix_of
from dcrawl._web.mime import media_type
from dcrawl._worker.context import Attempt, CrawlContext
from dcrawl._worker.extension import Extension
from dcrawl._worker.records import read_markup
from dcrawl._worker.stand_ins import reject


class Documents(Extension):
    def __init__(self, crawl: CrawlContext) -> None:
        super().__init__(crawl)
        self._on_trial: WeakSet[Attempt] = WeakSet()  # only the body tells whether it is a PDF

    def on_request(self, attempt: Attempt) -> None:
        if attempt.task.kind == "page":
            request = attempt.request
            request.wants_body = partial(self._wants_body, attempt, request.wants_body)

    def on_response(self, attempt: Attempt) -> None:
        if attempt not in self._on_trial:
            return
        self._on_trial.remove(attempt)
        request, response = attempt.request, attempt.response
        request.truncate = False
        if response.body and len(response.body) >= request.max_bytes:
            if is_pdf(response.body):
                response.failure = "too_large"
                response.detail = f"the PDF is larger than --max-bytes ({request.max_bytes:,})"
            response.body = None

    async def on_page(self, attempt: Attempt) -> None:
        page, body, headers = attempt.page, attempt.response.body, attempt.response.headers
        if attempt.task.kind != "page" or page.status != 200 or page.error or body is None:
            return
        kind = kind_of(*_type_and_suffix(attempt.request, headers), body)
        if kind is None or (attempt.parsed and not is_pdf(body)):
            return
        await read_markup(attempt, body, headers.get("content-type"), kind)
        # To the rest of the crawl it is a file: it has no encoding, and is never rendered.
        parsed, attempt.parsed, page.encoding = attempt.parsed, None, None
        assert parsed
        if parsed.failure:
            reject(attempt, *parsed.failure)
        elif parsed.content:
            parsed.content.add_to(page)

    def _wants_body(
        self,
        attempt: Attempt,
        otherwise: Callable[[int, Headers], bool],
        status: int,
        headers: Headers,
    ) -> bool:
        if (is_wanted := otherwise(status, headers)) or status != 200:
            return is_wanted
        described = _type_and_suffix(attempt.request, headers)
        if may_be_pdf(*described):
            attempt.request.truncate = True  # a large file of another kind is no failure
            self._on_trial.add(attempt)
            return True
        return declared_kind(*described) is not None


def _type_and_suffix(request: Request, headers: Headers) -> tuple[str | None, str]:
    suffix = suffix_of(request.url, headers.get("content-disposition", ""))
    return media_type(headers.get("content-type")), suffix
