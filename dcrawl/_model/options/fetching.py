"""The options that say how a crawl fetches its URLs."""

from typing import Literal

from dcrawl._model import validators
from dcrawl._model.declaration import declare
from dcrawl._model.options.choosing import ChoosingOptions
from dcrawl._model.validators import number, whole_number
from dcrawl._version import __version__


class FetchingOptions(ChoosingOptions, frozen=True, kw_only=True):
    concurrency: int = declare(
        8,
        "Open requests per host, over all workers.",
        "N",
        whole_number(1, 10_000),
        adjustable=True,
        may_change_on_resume=True,
    )
    rate: float | None = declare(
        None,
        "Requests a second per host, over all workers.",
        "N",
        number(1e-5),
        adjustable=True,
        may_change_on_resume=True,
    )
    timeout: float = declare(
        30.0,
        "Seconds for one whole request.",
        "S",
        number(0.001, 86_400),
        may_change_on_resume=True,
    )
    retries: int = declare(
        2,
        "Further tries for a URL that fails.",
        "N",
        whole_number(0, 1000),
        may_change_on_resume=True,
    )
    patience: float = declare(
        300.0,
        "Seconds to wait for a site that has answered and then goes away.",
        "S",
        number(0),
        may_change_on_resume=True,
        crawl_version=2,
    )
    max_bytes: int = declare(
        32 * 1024 * 1024,
        "Largest body, after decompression.",
        "N",
        whole_number(1),
        sets_extent=True,
    )
    user_agent: str = declare(
        f"dcrawl/{__version__}",
        "The User-Agent header. The crawler's name in it picks the robots.txt group.",
        "TEXT",
        validators.user_agent,
    )
    header: tuple[str, ...] = declare(
        (),
        "Send this header to the site. Repeatable.",
        "'NAME: VALUE'",
        validators.headers,
        short_flag="-H",
        adjustable=True,
        may_change_on_resume=True,
        secret_if=bool,
    )
    user: str | None = declare(
        None,
        "Log in by Basic authentication.",
        "USER:PASSWORD",
        validators.login,
        short_flag="-u",
        may_change_on_resume=True,
        secret_if=bool,
    )
    cookies: str | None = declare(
        None,
        "Start with these cookies, in Netscape format.",
        "FILE",
        validators.file_path,
        may_change_on_resume=True,
        local=True,
        secret_if=bool,
    )
    keep_cookies: Literal["needed", "all", "none"] = declare(
        "needed", "Which of the cookies that a site sets are sent back.", crawl_version=2
    )
    cacert: str | None = declare(
        None,
        "Trust these certificates (PEM) and no others.",
        "FILE",
        validators.certificates,
        may_change_on_resume=True,
        local=True,
    )
    insecure: bool = declare(
        False, "Accept any certificate.", short_flag="-k", may_change_on_resume=True
    )
    proxy: str | tuple[str, ...] | None = declare(
        None,
        "Send every request through this proxy, or through several in turn. Repeatable.",
        "URL",
        validators.proxies,
        adjustable=True,
        may_change_on_resume=True,
        secret_if=lambda urls: "@" in "".join(urls),
    )
    transport: Literal["curl", "requests"] = declare(
        "curl", "The HTTP client.", may_change_on_resume=True
    )
    public_only: bool = declare(False, "Request nothing from a private address.")
    render: Literal["never", "auto", "always"] = declare(
        "never",
        "Run pages in a browser; auto runs only those that are empty without scripts.",
        chooses_pages=True,
    )
    hash_routes: bool = declare(
        False,
        "Take URLs that differ after #/ or #! for pages of their own. Implies --render always.",
        shapes_records=True,
        crawl_version=2,
    )
    max_scrolls: int = declare(
        100,
        "Most times that scrolling may load more of a rendered page; 0 scrolls nothing.",
        "N",
        whole_number(0),
        sets_extent=True,
        crawl_version=2,
    )
    render_block: tuple[str, ...] = declare(
        (),
        "Refuse a rendered page's requests for URLs that match. Repeatable.",
        "RE",
        validators.patterns,
        may_change_on_resume=True,
        sets_extent=True,
        crawl_version=2,
    )
    render_site_only: bool = declare(
        False,
        "Let a rendered page request nothing off the site, and only by GET.",
        may_change_on_resume=True,
        sets_extent=True,
        crawl_version=2,
    )
    since: str | None = declare(
        None,
        "Ask only for what has changed since this result file, or this crawl in the same Redis.",
        "SOURCE",
        validators.file_path,
        local=True,
    )
