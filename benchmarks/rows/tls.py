"""A broad crawl: many small sites, each with a TLS handshake of its own, HTTP/2 and gzip."""

import contextlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from benchmarks import certificates, peers, sites
from benchmarks.bench import Bench, Failure
from benchmarks.contest import Contender, against, take_turns
from benchmarks.crawler import crawl_on_redis
from benchmarks.nginx import loopback_addresses, serving_hosts
from benchmarks.table import Line
from benchmarks.workload import Run, Workload

_SITES = 2_000
_PAGES = 3


@contextlib.contextmanager
def secure_web(bench: Bench) -> Iterator[tuple[Workload, Path]]:
    """Yields the sites, and the file of root certificates that a client needs to trust them."""
    site, hosts = sites.plain(_PAGES), loopback_addresses(bench.scaled(_SITES, least=20))
    with bench.folder() as folder:
        roots, keys = certificates.issue(hosts, folder)
        with serving_hosts(bench, {site: hosts}, keys) as server:
            yield Workload(server, site, hosts), roots


def measure(bench: Bench) -> list[Line]:
    """2,000 sites over TLS with gzip, against Scrapy."""
    protocols: Counter[str] = Counter()
    with secure_web(bench) as (work, roots):

        def crawl() -> Run:
            done = crawl_on_redis(bench, work, environment={"SSL_CERT_FILE": roots})
            if not all(request.is_gzipped for request in done.requests):
                raise Failure("dcrawl was sent pages without gzip")
            protocols.update(request.protocol for request in done.requests)
            return done

        contenders = [Contender("dcrawl", crawl), peers.crawler(bench, "Scrapy", work)]
        figures = take_turns(bench, f"{len(work.hosts)}-tls-{work.site.name}", contenders)
    ours, share = figures["dcrawl"], protocols["HTTP/2.0"] / protocols.total()
    how = f"{len(work.hosts):,} sites of {_PAGES} pages over TLS with gzip, one process on Redis"
    return [
        Line(how, str(ours)),
        against(ours, "Scrapy", figures.get("Scrapy"), 4),
        Line("dcrawl's requests that used HTTP/2", f"{share:.0%}"),
    ]
