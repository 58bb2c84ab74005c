"""The sites to crawl: their files, and how nginx serves them."""

import hashlib
import shutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from benchmarks import pages, real_pages
from benchmarks.bench import WORK, Bench, Failure, say
from benchmarks.pages import FAR_LINKS, Pages

DELAY = 0.1

# Real markup has links that lead nowhere, and crawlers differ in which of them they follow.
_STRAY_SHARE = 0.5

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
    stray_share: float = 0  # requests that a crawl may make beyond `paths`, for each of those


def plain(count: int) -> Site:
    site = Pages(count)
    name = f"plain-{count}-{_GENERATOR}"
    return Site(
        name,
        _written(name, site.paths, lambda number: site.html(number).encode()),
        frozenset(site.paths),
    )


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
    root = _written(name, site.paths, lambda number: site.html(number, "/v0", near, far).encode())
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


def real(bench: Bench, share: float = 1) -> Site:
    """The pages of `--pages`, or an evenly spread `share` of them.

    A folder that is such a site already is served as it is, if all of its pages are wanted.
    """
    if not bench.pages:
        raise Failure("give a folder of real pages with --pages: see docs/performance.md")
    folder, start = bench.pages.resolve(), real_pages.path_of(0)
    is_site = (folder / start.lstrip("/")).exists()
    files = real_pages.files_in(folder)
    if not is_site:
        files = [file for file in files if real_pages.is_as_served(real_pages.read(file))]
    if not files:
        raise Failure(f"{folder} has no .html or .html.gz files of pages with scripts")
    count = min(len(files), bench.scaled(round(len(files) * share), least=20))
    chosen = [files[number * len(files) // count] for number in range(count)]
    paths = [real_pages.path_of(number) for number in range(count)]
    sources = [(file, file.stat().st_mtime) for file in (Path(real_pages.__file__), *chosen)]
    name = f"real-{count}-{hashlib.sha256(repr(sources).encode()).hexdigest()[:8]}"

    def html(number: int) -> bytes:
        return real_pages.linked(real_pages.read(chosen[number]), number, count)

    root = folder if is_site and chosen == files else _written(name, paths, html)
    return Site(name, root, frozenset(paths), start, stray_share=_STRAY_SHARE)


def manual() -> Site:
    for root in _MANUAL:
        if root.is_dir():
            return Site("manual", root, paths=None, stray_share=_STRAY_SHARE)
    raise Failure(
        "the Python manual is missing: on Debian or Ubuntu, `apt-get install python3-doc`"
    )


def _written(name: str, paths: Iterable[str], html: Callable[[int], bytes]) -> Path:
    root = WORK / "sites" / name
    if not root.exists():
        say(f"generating {name}")
        draft = root.with_suffix(".draft")
        shutil.rmtree(draft, ignore_errors=True)
        for number, path in enumerate(paths):
            file = draft / path.lstrip("/")
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(html(number))
        draft.rename(root)
    return root
