import ssl
import time

import pytest
import trustme

from dcrawl._transport import Fetcher
from tests.support.addresses import network  # noqa: F401
from tests.support.redis_server import free_port
from tests.transport.support import PATIENCE, drive_until, fetch_one, gather, make_request


@pytest.fixture(params=["curl", "requests"])
def transport(request):
    return request.param


@pytest.fixture
def new_fetcher():
    fetchers = []

    def make(**settings):
        fetchers.append(Fetcher(**settings))
        return fetchers[-1]

    yield make
    for fetcher in fetchers:
        fetcher.close()


@pytest.fixture
def fetcher(new_fetcher):
    return new_fetcher()


@pytest.fixture
def fetch(new_fetcher, transport):
    """`fetch(url)` gives the FetchResult. The Fetcher is made on first use, after any `setenv`."""
    made = []

    def run(url, **changes):
        if not made:
            made.append(new_fetcher())
        return fetch_one(made[0], make_request(url, transport, **changes))

    return run


@pytest.fixture
def outlast(fetcher, transport, monkeypatch):
    """`outlast(url, condition)` fetches, and skips most of the timeout once the condition holds.

    A short timeout would do instead only if a busy machine always got that far in time.
    """

    def later():
        return time.monotonic() + PATIENCE - 0.4

    def run(url, condition, **changes):
        fetcher.start(make_request(url, transport, timeout=PATIENCE, **changes))
        drive_until(fetcher, condition)
        for module in "fetcher", "transfer":
            monkeypatch.setattr(f"dcrawl._transport.{module}.monotonic", later)
        [response] = gather(fetcher, 1)
        return response

    return run


@pytest.fixture
def skip_time(monkeypatch):
    def skip(seconds):
        for module in "fetcher", "transfer", "curl.multi", "curl.resolver":
            target = f"dcrawl._transport.{module}.monotonic"
            monkeypatch.setattr(target, lambda: time.monotonic() + seconds)

    return skip


@pytest.fixture
def dead_address():
    """Nothing listens here."""
    return f"127.0.0.1:{free_port()}"


@pytest.fixture
def authority(tmp_path, monkeypatch):
    """A certificate authority that is the only one trusted."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "roots.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "roots.pem"))
    return authority


@pytest.fixture
def serve_tls(serve, authority):
    def start(routes, name="127.0.0.1", issuer=authority, **certificate):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        issuer.issue_cert(name, **certificate).configure_cert(context)
        return serve(routes, tls=context)

    return start
