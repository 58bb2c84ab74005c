"""The sites to crawl: their files, and how nginx serves them."""

import hashlib
import shutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from benchmarks import pages
from benchmarks.bench import WORK, Failure, say
from benchmarks.pages import FAR_LINKS, Pages

DELAY = 0.1

_MANUAL = Path("/usr/share/doc/python3/html"), Path("/usr/share/doc/python3.11/html")
# A change to the generator makes new sites, and so voids the peers' stored figures too.
_GENERATOR = hashlib.sha256(Path(pages.__file__).read_bytes()).hexdigest()[:8]


@dataclass(frozen=True)
class Site:
    name: str
    root: Path
    paths: frozenset[str] | None  # that a crawl must request, where that is known
    start: str = "/index.html"
    locations: str = ""  # for nginx's `server` block
    maps: str = ""  # for its `http` block


def plain(count: int) -> Site:
    site = Pages(count)
    name = f"plain-{count}-{_GENERATOR}"
    return Site(name, _written(name, site.paths, site.html), frozenset(site.paths))


def delayed(count: int, seconds: float = DELAY) -> Site:
    site = plain(count)
    locations = f"location / {{ echo_sleep {seconds}; echo_exec @file; }} location @file {{ }}"
    return Site(f"delayed-{site.name}", site.root, site.paths, locations=locations)


def in_volumes(volumes: int, count: int) -> Site:
    """`volumes` times `count` pages from `count` files, by server-side includes.

    Each volume has the same files under a prefix of its own. Nearby links stay in the volume, and
    random ones lead to others, so that the whole is one graph and no two bodies are the same.
    """
    site = Pages(count)
    near, *far = (f'<!--# echo var="link{n}" encoding="none" -->' for n in range(1 + FAR_LINKS))
    name = f"volume-{count}-{_GENERATOR}"
    root = _written(name, site.paths, lambda number: site.html(number, "/v0", near, far))
    steps = 0, *(3**n for n in range(FAR_LINKS))
    maps = "\n".join(
        f"map $volume $link{n} {{ "
        + " ".join(f"{volume} /v{(volume + step) % volumes};" for volume in range(volumes))
        + " }"
        for n, step in enumerate(steps)
    )
    locations = rf"""location ~ ^/v(?<volume>\d+)(?<file>/.+) {{
        alias "{root}$file"; ssi on; ssi_last_modified on;
    }}"""
    paths = frozenset(f"/v{volume}{path}" for volume in range(volumes) for path in site.paths)
    return Site(f"{volumes}-{name}", root, paths, "/v0/index.html", locations, maps)


def manual() -> Site:
    for root in _MANUAL:
        if root.is_dir():
            return Site("manual", root, paths=None)
    raise Failure(
        "the Python manual is missing: on Debian or Ubuntu, `apt-get install python3-doc`"
    )


def _written(name: str, paths: Iterable[str], html: Callable[[int], str]) -> Path:
    root = WORK / "sites" / name
    if not root.exists():
        say(f"generating {name}")
        draft = root.with_suffix(".draft")
        shutil.rmtree(draft, ignore_errors=True)
        for number, path in enumerate(paths):
            file = draft / path.lstrip("/")
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(html(number))
        draft.rename(root)
    return root
