"""A real Redis behind TLS, a private CA, client certificates and passwords."""

import subprocess
import sys
from pathlib import Path
from urllib.parse import quote

import pytest
import redis
import trustme
from cryptography.hazmat.primitives import serialization

from dcrawl import Coordinator, InvalidInput
from tests.support.commands import records_in
from tests.support.redis_server import PROGRAM, RedisServer, free_port
from tests.support.waiting import eventually
from tests.support.website import html

ROOT = Path(__file__).parents[2]
PASSWORD = "sesame /?#@:%&+é"
RULES = "~dcrawl:* ~rq:* &dcrawl:* &rq:* +@all -@admin -@dangerous +info"  # docs/guides/fleet.md
ROUTES = {"/": html("/a", "/b"), "/a": html("/b"), "/b": html("/")}


class SecureRedis:
    def __init__(self, folder):
        self.folder = folder
        authority = trustme.CA()
        authority.cert_pem.write_to_path(folder / "ca.pem")
        for name, issuer in ("server", authority), ("client", authority), ("alien", trustme.CA()):
            certificate = issuer.issue_cert("127.0.0.1")
            certificate.cert_chain_pems[0].write_to_path(folder / f"{name}.pem")
            certificate.private_key_pem.write_to_path(folder / f"{name}.key")
        self.server = RedisServer(folder)
        admin = self.server.client
        admin.execute_command("ACL SETUSER crawler on", f">{PASSWORD}", *RULES.split())
        admin.config_set(
            *("tls-cert-file", str(folder / "server.pem")),
            *("tls-key-file", str(folder / "server.key")),
            *("tls-ca-cert-file", str(folder / "ca.pem")),
        )
        eventually(self._listen)
        admin.config_set("requirepass", PASSWORD)

    def _listen(self):
        self.port = free_port()
        try:
            return self.server.client.config_set("tls-port", self.port)
        except redis.ResponseError:  # another process took the port
            return False

    def url(self, user="crawler", password=PASSWORD, host="127.0.0.1", **changes):
        files = {"ca_certs": "ca.pem", "certfile": "client.pem", "keyfile": "client.key"} | changes
        query = "&".join(f"ssl_{key}={self.folder / name}" for key, name in files.items() if name)
        return f"rediss://{user}:{quote(password, safe='')}@{host}:{self.port}/0?{query}"


@pytest.fixture(scope="module")
def secure(tmp_path_factory):
    if not PROGRAM:
        pytest.skip("redis-server is not on PATH")
    secure = SecureRedis(tmp_path_factory.mktemp("redis"))
    yield secure
    secure.server.kill()


def test_a_fleet_works_over_tls_and_no_process_shows_the_password(secure, dcrawl_cli, serve):
    dcrawl_cli.env["DCRAWL_REDIS_URL"] = secure.url()
    secure.server.client.acl_log_reset()  # the tests of wrong passwords may have run before
    pool = dcrawl_cli.start("worker", "--processes", 2)
    eventually(lambda: pool.log.read_text().count("started") == 2)

    processes = subprocess.check_output(["ps", "-A", "-ww", "-o", "pgid=,args="], text=True)
    own = [line for line in processes.splitlines() if line.split()[0] == str(pool.pid)]
    dcrawl_cli("submit", serve(ROUTES).url(), "--name", "docs", "--wait")
    pool.terminate()

    assert len(own) == 3
    assert pool.wait() == 0
    assert "sesame" not in "".join(own) + pool.log.read_text()
    assert dcrawl_cli.status("docs")["statuses"] == {"200": 3}
    assert len(records_in(dcrawl_cli("export", "docs").stdout)) == 3
    assert secure.server.client.acl_log() == []  # the rules refused nothing


def test_an_rq_worker_works_over_tls(secure, dcrawl_cli, serve):
    dcrawl_cli.env["DCRAWL_REDIS_URL"] = secure.url()
    (dcrawl_cli.folder / "workers").symlink_to(ROOT / "workers")
    dcrawl_cli("submit", serve(ROUTES).url(), "--name", "on-rq", "--rq-jobs", 1)

    worker = dcrawl_cli.start(
        *("worker", "--config", "workers.rq_settings", "--serializer", "json"),
        program=Path(sys.executable).with_name("rq"),
    )

    assert Coordinator(secure.url()).get("on-rq").wait(60).statuses == {"200": 3}
    eventually(lambda: not secure.server.client.keys("rq:job:*"))
    assert "sesame" not in worker.log.read_text()


def test_a_password_needs_no_user(secure):
    assert isinstance(Coordinator(secure.url(user="")).workers(), list)


@pytest.mark.parametrize(
    ("command", "mistake", "words"),
    [
        ("worker --processes 2", {"password": "sesame?"}, "refused the one given"),
        ("serve --port 0", {"password": "sesame?"}, "refused the one given"),
        ("worker", {"ca_certs": None}, "certificate verify failed"),
        ("status --watch", {"host": "localhost"}, "not valid for 'localhost'"),
        ("submit http://127.0.0.1/", {"certfile": None, "keyfile": None}, "cannot reach"),
        ("export docs", {"certfile": "alien.pem", "keyfile": "alien.key"}, "cannot reach"),
    ],
)
def test_a_refusal_is_one_line_without_the_password(secure, dcrawl_cli, command, mistake, words):
    dcrawl_cli.env["DCRAWL_REDIS_URL"] = secure.url(**mistake)

    [line] = dcrawl_cli(*command.split(), code=1).stderr.splitlines()

    assert words in line
    assert "sesame" not in line


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        ({"ca_certs": "absent.pem"}, "absent.pem: No such file"),
        ({"ca_certs": "client.key"}, "client.key: .*no certificate"),
        ({"keyfile": "alien.key"}, "alien.key: .*key values mismatch"),
        ({"certfile": None}, "ssl_certfile= with ssl_keyfile="),
    ],
)
def test_a_wrong_file_is_named(secure, mistake, words):
    with pytest.raises(InvalidInput, match=words):
        Coordinator(secure.url(**mistake))


def test_an_encrypted_key_takes_its_password_from_the_url(secure):
    key = serialization.load_pem_private_key((secure.folder / "client.key").read_bytes(), None)
    locked = key.private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.PKCS8,
        serialization.BestAvailableEncryption(b"open"),
    )
    (secure.folder / "locked.key").write_bytes(locked)
    url = secure.url(keyfile="locked.key")

    assert isinstance(Coordinator(f"{url}&ssl_password=open").workers(), list)
    with pytest.raises(InvalidInput, match=r"cannot load .*locked\.key"):
        Coordinator(url)


@pytest.mark.parametrize("password", ["1/sesame", "1?sesame", "1#sesame", "sesame@x/y=="])
def test_a_password_that_would_be_cut_short_is_refused(password):
    with pytest.raises(InvalidInput, match="write / as %2F") as error:
        Coordinator(f"redis://:{password}@127.0.0.1:1/0")
    assert "sesame" not in str(error.value)
