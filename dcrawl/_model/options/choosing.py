"""The options that say which URLs a crawl fetches."""

from typing import Literal

import msgspec

from dcrawl._model import validators
from dcrawl._model.declaration import declare
from dcrawl._model.validators import number, whole_number


class ChoosingOptions(msgspec.Struct, frozen=True, kw_only=True):
    max_depth: int | None = declare(
        None,
        "Most clicks from a seed, by the shortest path.",
        "N",
        whole_number(0),
        adjustable=True,
        raisable=True,
        sets_extent=True,
    )
    max_pages: int | None = declare(
        None,
        "Most URLs to schedule for each site.",
        "N",
        whole_number(1),
        adjustable=True,
        raisable=True,
        sets_extent=True,
    )
    max_time: float | None = declare(
        None, "Start no request after this many seconds.", "S", number(0.001), sets_extent=True
    )
    max_redirects: int = declare(
        20, "Longest chain of redirects to follow.", "N", whole_number(0), sets_extent=True
    )
    follow_seed_redirects: bool = declare(
        False,
        "If a seed redirects to another host, crawl that as a site too.",
        sets_extent=True,
        crawl_version=2,
    )
    scope: Literal["host", "origin", "subdomains", "prefix"] = declare(
        "host", "Which URLs belong to a seed's site.", chooses_pages=True
    )
    include: tuple[str, ...] = declare(
        (),
        "Follow only URLs that match. Repeatable.",
        "RE",
        validators.patterns,
        chooses_pages=True,
    )
    exclude: tuple[str, ...] = declare(
        (),
        "Follow no URL that matches. Repeatable.",
        "RE",
        validators.patterns,
        adjustable=True,
        chooses_pages=True,
    )
    prefer: tuple[str, ...] = declare(
        (),
        "Fetch URLs that match first, and put them first in line for --max-pages. Repeatable.",
        "RE",
        validators.patterns,
        sets_extent=True,
        crawl_version=2,
    )
    ignore_param: tuple[str, ...] = declare(
        (),
        "Drop this URL parameter; 'utm_*' works. Repeatable.",
        "NAME",
        validators.texts,
        chooses_pages=True,
        shapes_records=True,
        shapes_content=True,
    )
    sitemaps: bool = declare(False, "Also seed from the site's sitemaps.", chooses_pages=True)
    nofollow: bool = declare(
        False, "Follow no link that is marked nofollow.", chooses_pages=True, shapes_records=True
    )
    ignore_robots: bool = declare(False, "Neither fetch nor obey robots.txt.", chooses_pages=True)
    ignore_traps: bool = declare(
        False, "Turn off the guards against endless URLs, and keep session ids.", sets_extent=True
    )
    skip_duplicates: bool = declare(
        False, "Follow no links from a body already seen on the site.", chooses_pages=True
    )
