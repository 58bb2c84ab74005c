"""Makes one site of pages that were saved from all over the web.

Each page keeps its markup and the number of its links. Only where the links lead is changed.
"""

import gzip
import re
import zlib
from collections import Counter
from pathlib import Path

# `<a ... href=`, and the value with its quotes.
_LINK = re.compile(
    rb"""(<a(?:rea)?\s(?:[^<>]*?[\s"'])??href\s*=\s*)("[^"]*"|'[^']*'|[^\s>]+)""", re.I
)
_HOST = re.compile(rb"(?:https?:)?//(?:www\.)?([^/?#]*)", re.I)
_NOT_A_PAGE = re.compile(rb"#|(?:mailto|tel|javascript):", re.I)
# Tags that would lead a crawler to pages that the site does not have.
_DETOUR = re.compile(rb"<(/?)(base|i?frame|meta(?=\s[^<>]*refresh))\b", re.I)


def files_in(folder: Path) -> list[Path]:
    files = [*folder.rglob("*.html"), *folder.rglob("*.html.gz")]
    return sorted(files, key=lambda file: (len(file.name), file))  # 9.html before 10.html


def read(file: Path) -> bytes:
    return gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()


def is_as_served(html: bytes) -> bool:
    """False for a page that was saved without its scripts, and so is much too easy to parse."""
    return b"<script" in html


def path_of(number: int) -> str:
    return f"/p/{number}.html"


def linked(html: bytes, number: int, count: int) -> bytes:
    """Returns `html` as page `number` of a site of `count` pages.

    A link within the page's own site, which is taken to be the host that it names most, leads to
    the page that a hash of its URL picks. Links to other sites lead to a host that cannot exist.
    Two more links make a binary tree of the pages, so that all can be reached from the first.
    """
    hosts = Counter(_host(_url(link)) for link in _LINK.finditer(html))
    del hosts[None]
    home = max(hosts, key=hosts.__getitem__, default=None)

    def redirect(link: re.Match[bytes]) -> bytes:
        url = _url(link)
        if _NOT_A_PAGE.match(url):
            return link[0]
        digest = zlib.crc32(url.partition(b"#")[0])
        is_internal = _host(url) in (None, home)
        target = path_of(digest % count) if is_internal else f"http://elsewhere.test/{digest}"
        return link[1] + f'"{target}"'.encode()

    html = _DETOUR.sub(rb"<\1was-\2", _LINK.sub(redirect, html))
    children = range(2 * number + 1, min(2 * number + 3, count))
    branches = "".join(f'<a href="{path_of(child)}">Next</a>' for child in children).encode()
    before, end, after = html.rpartition(b"</body>")
    return before + branches + end + after if end else html + branches


def _url(link: re.Match[bytes]) -> bytes:
    return link[2].strip(b"\"'").strip()


def _host(url: bytes) -> bytes | None:
    found = _HOST.match(url)
    return found[1].lower() if found else None
