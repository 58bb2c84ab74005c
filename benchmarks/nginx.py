"""A private nginx on loopback, and its log: the one witness that all crawlers share."""

import contextlib
import os
import resource
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from ipaddress import IPv4Address
from pathlib import Path
from typing import NamedTuple

from benchmarks.bench import Bench, Failure
from benchmarks.processes import free_port, program, started
from benchmarks.sites import Site

LOCALHOST = "127.0.0.1"
ROBOTS = "/robots.txt"

_ECHO_MODULE = Path("/usr/lib/nginx/modules/ngx_http_echo_module.so")

_CONFIGURATION = """
{modules}
daemon off;
master_process off;
pid nginx.pid;
error_log stderr crit;
events {{ worker_connections {connections}; }}
http {{
    types {{ text/html html; }}
    default_type application/octet-stream;
    charset utf-8;  # as most sites do; without it, Scrapy spends time on guessing
    log_format brief '$msec $request_time $server_addr $status $server_protocol '
        '$sent_http_content_encoding $request_uri';
    access_log access.log brief;
    keepalive_requests 100000000;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
    uwsgi_temp_path .; scgi_temp_path .;
    {maps}
    {servers}
}}
"""
_TLS = """
        listen {host}:{port} ssl http2;
        ssl_protocols TLSv1.2 TLSv1.3;
        ssl_certificate "{key}";
        ssl_certificate_key "{key}";
        gzip on;
"""
_SERVER = r"""
    server {{
        {listen}
        root "{site.root}";
        location = /robots.txt {{
            default_type text/plain;
            return 200 "User-agent: *\nDisallow: /private/\n";
        }}
        {site.locations}
    }}
"""


class Request(NamedTuple):
    start: float  # Unix time, to the millisecond
    end: float
    host: str
    path: str
    status: int
    protocol: str
    is_gzipped: bool


@dataclass
class Server:
    port: int
    log: Path
    scheme: str

    def url(self, site: Site, host: str = LOCALHOST) -> str:
        return f"{self.scheme}://{host}:{self.port}{site.start}"

    def take_requests(self) -> list[Request]:
        """Those answered since the last call."""
        time.sleep(0.05)  # a line is written just after its response
        with self.log.open() as log:
            requests = [_parse(line) for line in log]
        os.truncate(self.log, 0)
        return requests

    def take_pages(self) -> list[Request]:
        return [request for request in self.take_requests() if request.path != ROBOTS]


def _parse(line: str) -> Request:
    end, seconds, host, status, protocol, encoding, path = line.rstrip("\n").split(" ", 6)
    start = float(end) - float(seconds)
    return Request(start, float(end), host, path, int(status), protocol, encoding == "gzip")


def loopback_addresses(count: int) -> list[str]:
    return [str(IPv4Address("127.1.0.1") + number) for number in range(count)]


def span(requests: Sequence[Request]) -> float:
    """Seconds from the first request's arrival to the last response."""
    return max(r.end for r in requests) - min(r.start for r in requests)


def serving(bench: Bench, site: Site) -> contextlib.AbstractContextManager[Server]:
    return serving_hosts(bench, {site: [LOCALHOST]})


@contextlib.contextmanager
def serving_hosts(
    bench: Bench, hosts: Mapping[Site, Sequence[str]], keys: Mapping[str, Path] | None = None
) -> Iterator[Server]:
    """Each address gets a socket of its own, since a wildcard would be open to other machines.

    With `keys`, a file of a key and its certificates for each address, the sites are served over
    TLS, with HTTP/2 and gzip for clients that ask.
    """
    nginx, port = program("nginx", "nginx"), free_port()
    sleeps = any("echo_sleep" in site.locations for site in hosts)
    if sleeps and not _ECHO_MODULE.exists():
        raise Failure("nginx cannot delay responses: `apt-get install libnginx-mod-http-echo`")
    servers = [
        _SERVER.format(site=site, listen=listen)
        for site, addresses in hosts.items()
        for listen in _listeners(addresses, port, keys)
    ]
    configuration = _CONFIGURATION.format(
        modules=f"load_module {_ECHO_MODULE};" if sleeps else "",
        connections=min(30_000, resource.getrlimit(resource.RLIMIT_NOFILE)[0] - 1_000),
        maps="".join(site.maps for site in hosts),
        servers="".join(servers),
    )
    with bench.folder() as folder:
        (folder / "nginx.conf").write_text(configuration)
        with started([nginx, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as child:
            child.wait_until((folder / "nginx.pid").exists)  # written once it listens
            yield Server(port, folder / "access.log", "https" if keys else "http")


def _listeners(hosts: Sequence[str], port: int, keys: Mapping[str, Path] | None) -> list[str]:
    """The opening lines of each `server` block. Hosts with no certificate can share a block."""
    if keys:
        return [_TLS.format(host=host, port=port, key=keys[host]) for host in hosts]
    return [" ".join(f"listen {host}:{port};" for host in hosts)]
