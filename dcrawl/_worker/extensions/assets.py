"""--assets: reads style sheets, modules, manifests and frames for the assets that they name.

A page's own assets are part of its content. Whatever is in a record's `assets` is then checked: see
`link_checks/`.
"""

from collections import Counter
from collections.abc import Callable
from functools import partial
from weakref import WeakKeyDictionary

from dcrawl._model.content import Content, ContentRequest, add_assets
from dcrawl._model.outcomes import is_ok
from dcrawl._model.page import Page
from dcrawl._parsing.messages import ParseJob
from dcrawl._transport import Headers
from dcrawl._web import mime
from dcrawl._web.assets import AssetKind, kind_of_asset, loaded_by_link, resolve_assets
from dcrawl._web.declared import links_in_headers
from dcrawl._web.urls import redirect_target
from dcrawl._worker.context import Attempt, CrawlContext
from dcrawl._worker.extension import Extension

# A server can make up files that name each other for ever. These bound what one page leads to.
MAX_NESTING = 100
MAX_FILES_PER_PAGE = 2000  # that name further assets, as far as one worker has seen

_ONLY_ASSETS = ContentRequest((), (), audit=False, assets=True, user_agent="", x_robots_tag="")


class NestedAssets(Extension):
    """It comes before LinkChecks, which takes the HTML out of a check's response."""

    def __init__(self, crawl: CrawlContext) -> None:
        super().__init__(crawl)
        self._bodies: WeakKeyDictionary[Attempt, bytes | None] = WeakKeyDictionary()
        self._files_by_page: Counter[str | None] = Counter()

    async def before_send(self, attempt: Attempt) -> None:
        request = attempt.request
        request.wants_body = partial(_wants_body, attempt, request.wants_body)

    def on_response(self, attempt: Attempt) -> None:
        self._bodies[attempt] = attempt.response.body

    async def on_page(self, attempt: Attempt) -> None:
        page, response, body = attempt.page, attempt.response, self._bodies.pop(attempt, None)
        if not is_ok(page):
            return
        if body and (kind := _kind_of(attempt, response.headers)):
            await _read_asset(attempt, kind, body)
        if page.assets is not None and "link" in response.headers:
            _add_preloads(page, response.headers)
        if page.checked_as and page.assets:
            self._keep_to_limits(attempt)

    def _keep_to_limits(self, attempt: Attempt) -> None:
        task, page = attempt.task, attempt.page
        self._files_by_page[task.parent] += 1
        has_too_many = self._files_by_page[task.parent] > MAX_FILES_PER_PAGE
        if has_too_many or task.trail.imports >= MAX_NESTING:
            page.assets, page.asset_roles, page.cut = [], None, "too_many_assets"


def _kind_of(attempt: Attempt, headers: Headers) -> AssetKind | None:
    task = attempt.task
    # A style sheet that a page also links to is fetched as a page, and gets no check.
    if task.kind not in ("page", "page:asset"):
        return None
    return kind_of_asset(task.url, mime.media_type(headers.get("content-type")), task.trail.role)


def _wants_body(
    attempt: Attempt, otherwise: Callable[[int, Headers], bool], status: int, headers: Headers
) -> bool:
    if status // 100 != 2 or not _kind_of(attempt, headers):
        return otherwise(status, headers)
    if attempt.task.checked_as or not otherwise(status, headers):
        attempt.request.truncate = True  # a large file is not a broken one
    return True


async def _read_asset(attempt: Attempt, kind: AssetKind, body: bytes) -> None:
    task, page = attempt.task, attempt.page
    content_type = attempt.response.headers.get("content-type")
    if kind == "frame":  # the HTML parser reads a drawing too
        as_html = content_type if page.content_type != "image/svg+xml" else "text/html"
        job = ParseJob(task.url, as_html, content=_ONLY_ASSETS)
    else:
        job = ParseJob(task.url, content_type, served_in=task.trail.encoding, asset=kind)
    if is_cut := len(body) >= attempt.request.max_bytes:
        body = body[: body.rfind(b">" if kind == "frame" else b"}") + 1]  # so as to cut no URL
    if not (parsed := await attempt.site.crawl.worker.parser.parse(job, body)):
        return
    content = parsed.content or Content(assets=[], cut="too_much_content")
    page.assets, page.asset_roles = content.assets, content.asset_roles
    page.cut = "large_asset" if is_cut else content.cut or parsed.document.cut
    if page.checked_as and kind in ("css", "frame"):  # the sheets that it names inherit this
        page.encoding = parsed.document.encoding


def _add_preloads(page: Page, headers: Headers) -> None:
    named = (found for link in links_in_headers(headers) for found in loaded_by_link(*link))
    add_assets(page, *resolve_assets(named, lambda href: redirect_target(href, page.url)))
