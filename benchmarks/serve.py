"""Only serves the sites, for a crawl under a profiler."""

import contextlib
import os
import time

from benchmarks import sites
from benchmarks.bench import Bench
from benchmarks.nginx import serving
from benchmarks.rows import many_sites, million, speed, tls


def serve(bench: Bench) -> None:
    single = {
        "plain": speed.main_site(bench),
        "delayed": sites.delayed(bench.scaled(speed.PAGES)),
        "manual": sites.manual(),
        "large": million.site_of(bench, million.SMALLER),
        "million": million.site_of(bench, million.LARGER),
    }
    if bench.pages:
        single["real"] = sites.real(bench)
    with contextlib.ExitStack() as stack:
        web = stack.enter_context(many_sites.small_web(bench))
        secure, roots = stack.enter_context(tls.secure_web(bench))
        servers = [web.server, secure.server]
        for name, site in single.items():
            servers.append(stack.enter_context(serving(bench, site)))
            size = f"{len(site.paths):,} pages" if site.paths else ""
            print(f"{name:<8} {servers[-1].url(site):<40} {size}".rstrip())
        print(f"{'sites':<8} -i {web.seeds}")
        print(f"{'tls':<8} -i {secure.write_seeds(bench.scratch)}, with SSL_CERT_FILE={roots}")
        print("Serving until interrupted.", flush=True)
        while True:
            time.sleep(60)
            for server in servers:
                os.truncate(server.log, 0)  # the logs are in memory, and nobody reads them
