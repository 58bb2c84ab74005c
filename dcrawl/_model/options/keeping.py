"""The options that say what a crawl keeps of each page, and where that goes."""

import re

from dcrawl._model import validators
from dcrawl._model.declaration import declare
from dcrawl._model.options.fetching import FetchingOptions
from dcrawl._model.validators import number, whole_number


class KeepingOptions(FetchingOptions, frozen=True, kw_only=True):
    content: tuple[str, ...] = declare(
        (),
        "Keep each page's main content. Repeatable.",
        "markdown|text|html",
        validators.some_of("markdown", "text", "html"),
    )
    content_selector: tuple[str, ...] = declare(
        (),
        "Take what matches as the main content. Repeatable.",
        "CSS",
        validators.css_selectors,
        shapes_records=True,
        shapes_content=True,
        crawl_version=2,
    )
    content_drop: tuple[str, ...] = declare(
        (),
        "Leave what matches out of the main content. Repeatable.",
        "CSS",
        validators.css_selectors,
        shapes_records=True,
        shapes_content=True,
        crawl_version=2,
    )
    documents: bool = declare(
        False,
        "Take content from PDF, Markdown and plain text too.",
        shapes_records=True,
        crawl_version=2,
    )
    metadata: bool = declare(
        False, "Keep each page's description, author, dates and JSON-LD.", crawl_version=2
    )
    extract: tuple[str, ...] = declare(
        (),
        "Keep the text, or an @attribute, of what matches. Repeatable.",
        "NAME=CSS",
        validators.extractions,
        shapes_records=True,
    )
    keep: tuple[str, ...] = declare(
        (),
        "Copy this column of -i into `meta` on each record of the row's site. Repeatable.",
        "COLUMN",
        validators.texts,
        crawl_version=2,
    )
    audit: bool = declare(False, "Keep what `dcrawl report` needs for a full audit.")
    check_external: bool = declare(False, "Check each link that leaves the site.", sets_extent=True)
    assets: bool = declare(False, "Check all that a browser loads for a page.", sets_extent=True)
    spider: str | None = declare(
        None,
        "Run the spider in this file or module.",
        "FILE_OR_MODULE",
        validators.spider_id,  # the code stays with the workers, and the crawl has its id
        local=True,
        crawl_version=2,
    )
    args: tuple[str, ...] = declare(
        (),
        "Give this to the spider, as response.args. Repeatable.",
        "NAME=VALUE",
        validators.arguments,
        local=True,
        secret_if=bool,
        crawl_version=2,
    )
    handler_timeout: float = declare(
        60.0,
        "Seconds for one call of the spider's code.",
        "S",
        number(0.001, 86_400),
        may_change_on_resume=True,
        crawl_version=2,
    )
    content_limit: int = declare(
        256,
        "MiB of content that may wait in Redis.",
        "N",
        whole_number(1, 10**6),
        may_change_on_resume=True,
    )
    warc: str | None = declare(
        None,
        "Archive every response in this folder or fsspec URL.",
        "DIR",
        validators.folder_or_url,
        local=True,
        secret_if=lambda url: bool(re.search("://[^/]*@", url)),
    )
    on_page: str | None = declare(
        None,
        "Call this with each record, as an RQ job.",
        "MODULE.FUNCTION",
        validators.function_name,
        local=True,
    )
    on_done: str | None = declare(
        None,
        "Call this with the last status, as an RQ job.",
        "MODULE.FUNCTION",
        validators.function_name,
        local=True,
    )
