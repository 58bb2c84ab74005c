"""A Fetcher with the user's requests.Session."""

import gzip
import io
import ssl

import pytest
import requests
import trustme
import urllib3
from requests.adapters import BaseAdapter, HTTPAdapter
from requests.auth import HTTPDigestAuth

from dcrawl._transport.heads import DEFAULT_HEADERS
from tests.support.website import Answer, in_turn, plain
from tests.transport.support import PATIENCE, Staller, drive_until, fetch_one, make_request, pem_of

OK = {"*": plain("ok")}


@pytest.fixture
def session():
    with requests.Session() as session:
        yield session


@pytest.fixture
def fetch(new_fetcher, session):
    fetchers = []

    def run(url, **changes):
        if not fetchers:
            fetchers.append(new_fetcher(session=session))
        return fetch_one(fetchers[0], make_request(url, "curl", **changes))

    return run


class Counting(HTTPAdapter):
    sent = 0

    def send(self, request, **options):
        self.sent += 1
        return super().send(request, **options)


class Canned(BaseAdapter):
    def __init__(self, outcome):
        self.outcome = outcome

    def send(self, request, **options):
        if isinstance(self.outcome, Exception):
            raise self.outcome
        response = requests.Response()
        response.status_code = 200
        response.headers["Content-Type"] = "text/html"
        vars(response).update(self.outcome)
        return response

    def close(self):
        pass


def test_whose_headers_win(fetch, session, serve):
    session.headers.update({"X-Session": "1", "X-Both": "session", "Accept": "text/plain"})
    site = serve(OK)
    fetch(site.url(), headers={"x-both": "request"})
    sent = site.log[0].headers
    assert (sent["X-Session"], sent["X-Both"], sent["Accept"]) == ("1", "request", "text/plain")
    assert sent["Accept-Encoding"] == DEFAULT_HEADERS["Accept-Encoding"]


@pytest.mark.parametrize(
    ("on_session", "on_request", "sent"),
    [(None, "dcrawl/1", "dcrawl/1"), ("mine", "dcrawl/1", "mine"), ("mine", "bot/2", "bot/2")],
)
def test_whose_user_agent_wins(fetch, session, serve, on_session, on_request, sent):
    if on_session:
        session.headers["User-Agent"] = on_session
    site = serve(OK)
    fetch(site.url(), headers={"User-Agent": on_request})
    assert site.log[0].headers["User-Agent"] == sent


def test_auth_yields_to_the_requests_own(fetch, session, serve):
    session.auth = ("user", "p@ss")
    site = serve(OK)
    fetch(site.url())
    fetch(site.url(), headers={"authorization": "Bearer 1"})
    assert [hit.headers["Authorization"] for hit in site.log] == ["Basic dXNlcjpwQHNz", "Bearer 1"]


def test_auth_sees_the_url_that_is_sent(fetch, session, serve):
    def sign(request):
        request.headers["X-Signed"] = request.url
        return request

    session.auth = sign
    site = serve(OK)
    fetch(site.url("/%7e|?"))
    assert site.log[0].headers["X-Signed"] == site.url(site.log[0].target) == site.url("/%7e|?")


def test_auth_that_takes_two_requests(fetch, session, serve):
    session.auth = HTTPDigestAuth("user", "secret")
    challenge = Answer("who?", 401, {"WWW-Authenticate": 'Digest realm="r", nonce="n"'})
    assert fetch(serve({"/": in_turn(challenge, plain("ok"))}).url()).body == b"ok"


def test_params_are_added(fetch, session, serve):
    session.params = {"key": "1"}
    site = serve(OK)
    fetch(site.url("/?a=b"))
    assert site.log[0].target == "/?a=b&key=1"


def test_cookies_are_sent_but_not_kept_and_the_session_is_untouched(new_fetcher, session, serve):
    session.cookies.set("login", "1")
    adapter = session.get_adapter("http://")
    before = (dict(vars(session)), dict(session.adapters), dict(vars(adapter)))
    site = serve({"/": Answer(headers={"Set-Cookie": "visit=2"})})
    session.head(site.url("/other"))  # leaves a pool, which closing the session would remove
    fetcher = new_fetcher(session=session)
    for _ in range(2):
        fetch_one(fetcher, make_request(site.url(), "requests"))
    fetcher.close()
    assert site.log[-1].headers["Cookie"] == "login=1"
    assert session.cookies.get_dict() == {"login": "1"}
    assert (vars(session), session.adapters, vars(adapter)) == before
    assert len(adapter.poolmanager.pools) == 1


def test_whose_cookies_win(fetch, session, serve):
    session.cookies.update(dict.fromkeys("abcd", "jar"))
    session.cookies.set("elsewhere", "jar", domain="other.test")
    session.headers["Cookie"] = b"b=session; c=session; d=session"
    site = serve(OK)
    fetch(site.url(), headers={"cookie": "c=user; d=user"}, cookie="d=site")
    assert site.log[0].headers.get_all("Cookie") == ["a=jar; b=session; c=user; d=site"]


def test_auth_gets_back_the_cookie_set_with_its_challenge(fetch, session, serve):
    session.auth = HTTPDigestAuth("user", "secret")
    headers = {"WWW-Authenticate": 'Digest realm="r", nonce="n"', "Set-Cookie": "a=1"}
    site = serve({"/": in_turn(Answer("who?", 401, headers), plain("ok"))})
    fetch(site.url())
    assert site.log[1].headers["Cookie"] == "a=1"
    assert not session.cookies


def test_a_hook_may_read_the_body(fetch, session, serve):
    seen = []
    session.hooks["response"].append(lambda response, **options: seen.append(response.content))
    twice = gzip.compress(gzip.compress(b"file"))
    response = fetch(serve({"/": Answer(twice, headers={"Content-Encoding": "gzip"})}).url())
    assert seen == [response.body] == [gzip.decompress(twice)]


def test_a_hook_that_raises(fetch, session, caplog):
    session.hooks["response"].append(lambda response, **options: 1 / 0)
    with Staller(b"HTTP/1.1 200 OK\r\n\r\n") as server:
        assert fetch(server.url).failure == "protocol"
        assert server.saw_hang_up()
    assert "ZeroDivisionError" in caplog.text


def test_a_hook_that_raises_for_status(fetch, session, serve):
    session.hooks["response"].append(lambda response, **options: response.raise_for_status())
    response = fetch(serve({}).url())
    assert (response.status, response.failure) == (404, None)


def test_proxies(fetch, session, serve, monkeypatch):
    url = serve({"*": plain("direct")}).url()
    monkeypatch.setenv("http_proxy", serve({"*": plain("environment")}).origin)
    assert fetch(url).body == b"environment"
    session.trust_env = False
    assert fetch(url).body == b"direct"
    session.proxies["http"] = serve({"*": plain("session")}).origin
    assert fetch(url).body == b"session"
    assert fetch(url, proxy=serve({"*": plain("request")}).origin).body == b"request"


@pytest.mark.filterwarnings("ignore::urllib3.exceptions.InsecureRequestWarning")
def test_verify(fetch, session, serve_tls, tmp_path):
    private = trustme.CA()
    private.cert_pem.write_to_path(tmp_path / "private.pem")
    url = serve_tls(OK, issuer=private).url()
    for verify, failure in [(str(tmp_path / "private.pem"), None), (False, None), (True, "tls")]:
        session.verify = verify
        assert fetch(url).failure == failure


def test_a_client_certificate(fetch, session, serve, authority, tmp_path):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.verify_mode = ssl.CERT_REQUIRED
    authority.configure_trust(context)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    client = authority.issue_cert("client.test")
    client.private_key_and_cert_chain_pem.write_to_path(tmp_path / "client.pem")
    session.cert = str(tmp_path / "client.pem")
    assert fetch(serve(OK, tls=context).url()).body == b"ok"


def test_an_adapter_with_its_own_tls_context(fetch, session, serve_tls):
    private = trustme.CA()

    class Trusting(HTTPAdapter):
        def init_poolmanager(self, *args, **options):
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            private.configure_trust(context)
            super().init_poolmanager(*args, ssl_context=context, **options)

    session.mount("https://", Trusting())
    assert fetch(serve_tls(OK, issuer=private).url()).body == b"ok"
    # What one request trusts does not stay in that context.
    stranger = trustme.CA()
    url = serve_tls(OK, issuer=stranger).url()
    for changes in ({"ca_pem": pem_of(stranger)}, {"insecure": True}):
        assert fetch(url, **changes).body == b"ok"
        assert fetch(url).failure == "tls"


def test_given_roots_beat_verify(fetch, session, serve_tls):
    session.verify = False
    assert fetch(serve_tls(OK).url(), ca_pem=pem_of(trustme.CA())).failure == "tls"


def test_an_adapter_keeps_its_state_and_retries(fetch, session, serve):
    adapter = Counting(max_retries=urllib3.Retry(1, status_forcelist=[503]))
    session.mount("http://", adapter)
    site = serve({"*": in_turn(Answer(status=503), plain("ok"))})
    assert fetch(site.url("/%7e?")).body == b"ok"
    assert [hit.target for hit in site.log] == ["/%7e?", "/%7e?"]
    assert adapter.sent == 1


def test_abort_reaches_into_an_adapter(new_fetcher, session):
    session.mount("http://", Counting())
    fetcher = new_fetcher(session=session)
    with Staller() as server:
        request = make_request(server.url, "requests", timeout=10 * PATIENCE)
        fetcher.start(request)
        drive_until(fetcher, lambda: server.callers)
        fetcher.abort(request)
        assert server.saw_hang_up()


@pytest.mark.parametrize(
    ("parts", "body"),
    [
        ({}, b""),
        ({"_content": b"made up"}, b"made up"),
        ({"raw": io.BytesIO(b"made up")}, b"made up"),
        ({"raw": urllib3.HTTPResponse(io.BytesIO(b"made up"), preload_content=False)}, b"made up"),
    ],
    ids=["nothing", "content", "file", "urllib3"],
)
def test_a_synthetic_response(fetch, session, parts, body):
    session.mount("http://", Canned(parts))
    response = fetch("http://site.test/")
    assert (response.status, response.body, response.failure) == (200, body, None)
    assert response.headers == {"content-type": "text/html"}


@pytest.mark.parametrize(
    ("error", "failure"),
    [
        (requests.ConnectionError(), "connect"),
        (requests.ReadTimeout(), "timeout"),
        (requests.exceptions.SSLError(), "tls"),
    ],
)
def test_a_synthetic_failure(fetch, session, error, failure):
    session.mount("http://", Canned(error))
    assert fetch("http://site.test/").failure == failure


def test_the_guard_reaches_into_an_adapter(fetch, session, network):
    session.mount("http://", Counting(max_retries=3))
    public, private = network.serve_both(OK, OK)
    assert fetch(public.url(), public_only=True).from_public
    assert fetch(private.url(), public_only=True).failure == "private_address"
    assert private.connections == 0


def test_an_adapter_without_pools_is_guarded_like_a_proxy(fetch, session):
    session.mount("http://", Canned({}))
    response = fetch("http://site.test/", public_only=True)
    assert (response.status, response.from_public) == (200, None)
    assert fetch("http://localhost/", public_only=True).failure == "private_address"
