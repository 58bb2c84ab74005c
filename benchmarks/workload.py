"""What a crawler is asked to crawl, and the checks that it did. No figure counts without them."""

import contextlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.bench import Bench, Failure, say
from benchmarks.nginx import LOCALHOST, Request, Server, serving
from benchmarks.processes import Usage
from benchmarks.sites import Site


@dataclass
class Run:
    """One run of a whole process."""

    pages: int
    usage: Usage
    requests: Sequence[Request] = ()

    @property
    def rate(self) -> float:
        return self.pages / self.usage.seconds

    def reported(self, who: str) -> "Run":
        say(
            f"{who}: {self.pages:,} pages in {self.usage.seconds:.2f} s, {self.rate:,.0f} a second;"
            f" CPU {self.usage.cpu_seconds:.2f} s, {len(self.requests):,} requests"
        )
        return self


class Workload:
    """A site that is being served at each of `hosts`."""

    def __init__(self, server: Server, site: Site, hosts: Sequence[str] = (LOCALHOST,)) -> None:
        self.server, self.site, self.hosts = server, site, hosts
        self.paths = site.paths

    def write_seeds(self, folder: Path) -> Path:
        seeds = folder / "seeds.txt"
        seeds.write_text("".join(f"{self.server.url(self.site, host)}\n" for host in self.hosts))
        return seeds

    def checked(self, who: str, usage: Usage) -> Run:
        """Returns the crawl that has just ended, if nginx's log shows that it got every page."""
        requests = self.server.take_pages()
        served = {request.host + request.path for request in requests if request.status == 200}
        if self.paths is None:  # the first crawl finds out which pages the site has
            self.paths = frozenset(request.path for request in requests if request.status == 200)
        pages = {host + path for host in self.hosts for path in self.paths}
        if missed := pages - served:
            raise Failure(f"{who} missed {_some(missed)} of {len(pages):,} pages")
        if len(requests) > len(pages) * (1 + self.site.stray_share):
            raise Failure(f"{who} made {len(requests):,} requests for {len(pages):,} pages")
        return Run(len(pages), usage, requests).reported(who)


@contextlib.contextmanager
def one_site(bench: Bench, site: Site) -> Iterator[Workload]:
    with serving(bench, site) as server:
        yield Workload(server, site)


def check_records(who: str, records: Path, least: int, most: int) -> None:
    with records.open("rb") as lines:
        count = sum(1 for _ in lines)
    if not least <= count <= most:
        raise Failure(f"{who} wrote {count:,} records for {least:,} pages")


def _some(pages: Collection[str]) -> str:
    return f"{len(pages):,} (such as {min(pages)})"
