"""A real nginx on loopback that speaks HTTP/2 over TLS, and its log."""

import shutil
import socket
import subprocess
from typing import NamedTuple

import pytest

from tests.support.redis_server import free_port
from tests.transport.support import eventually

CONFIGURATION = """
daemon off;
master_process off;
pid nginx.pid;
error_log error.log info;
events {{ }}
http {{
    log_format brief '$connection $server_protocol $status $body_bytes_sent $request_uri';
    access_log access.log brief;
    default_type text/html;
    limit_req_zone $server_port zone=slowly:32k rate=100r/s;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
    uwsgi_temp_path .; scgi_temp_path .;
    server {{
        listen {address}:{port} ssl {protocol};
        ssl_protocols TLSv1.2 TLSv1.3;
        ssl_certificate site.pem;
        ssl_certificate_key site.pem;
        root files;
        location /page {{ return 200 "$request_uri"; }}
        {directives}
    }}
}}
"""


class Line(NamedTuple):
    connection: int
    protocol: str
    status: int
    sent: int
    path: str


class Nginx:
    """Answers /page... with the request's own target, and anything else from `files`."""

    def __init__(self, folder, authority, directives="", *, address="127.0.0.1", http2=True):
        program = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")
        if not program:
            pytest.skip("nginx is not installed")
        self.server_address = (address, free_port())
        self.files = folder / "files"
        self.files.mkdir(parents=True)
        self._log = folder / "access.log"
        certificate = authority.issue_cert(address, "site.test")
        certificate.private_key_and_cert_chain_pem.write_to_path(folder / "site.pem")
        (folder / "nginx.conf").write_text(
            CONFIGURATION.format(
                address=address,
                port=self.server_address[1],
                protocol="http2" if http2 else "",
                directives=directives,
            )
        )
        self._process = subprocess.Popen(
            [program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
        )
        eventually(lambda: self._process.poll() is not None or (folder / "nginx.pid").exists())
        socket.create_connection(self.server_address).close()

    def url(self, path="/page"):
        return "https://{}:{}{}".format(*self.server_address, path)

    def log(self, count):
        """The log, once it has `count` lines. A line is written just after its response."""
        eventually(lambda: self._log.read_text().count("\n") >= count)
        rows = map(str.split, self._log.read_text().splitlines())
        return [Line(int(c), protocol, int(s), int(n), path) for c, protocol, s, n, path in rows]

    def close(self):
        self._process.kill()
        self._process.wait()
