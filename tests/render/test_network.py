"""What a page may ask for, and that it has no other way out."""

import select
import socket

import pytest

from tests.render.support import ORIGIN, job, needs_browser, script, text_of

pytestmark = needs_browser


@pytest.fixture
def listeners():
    """A TCP and a UDP socket on loopback. Either becomes readable if anything reaches it."""
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
    ):
        udp.bind(("127.0.0.1", 0))
        yield tcp, udp


def test_only_scripts_styles_and_data_reach_the_worker(desk):
    page = """
        <link rel=stylesheet href=/look.css><link rel=icon href=/icon.png>
        <link rel=prefetch href=/next><link rel=manifest href=/manifest.json>
        <p>text<img src=/photo.png><video src=/film.mp4 autoplay></video>
        <iframe src=/frame></iframe><object data=/object></object>
        <a id=file href=/file.zip download></a><a id=tab href=/tab target=_blank></a>
    """ + script("""
        fetch("/data", {headers: {"X-Token": "7", Accept: "text/csv"}});
        fetch("/post", {method: "POST", body: new Blob([new Uint8Array([0, 255])])});
        fetch("/parting", {method: "POST", body: "bye", keepalive: true});
        navigator.sendBeacon("/beacon");
        new EventSource("/events");
        open("/popup"); tab.click(); file.click();
    """)
    style = "@font-face {font-family: f; src: url(/f.woff)} p {font-family: f; background: url(/b)}"
    assert text_of(desk.render(page, {"/look.css": style})) == "text"
    assert sorted(desk.paths()) == ["/data", "/look.css", "/post"]
    wanted = dict(zip(desk.paths(), desk.wanted, strict=True))
    assert wanted["/data"].headers == {
        "accept": "text/csv",
        "x-token": "7",
        "referer": ORIGIN + "/",
    }
    assert (wanted["/post"].method, wanted["/post"].body) == ("POST", b"\0\xff")


def test_data_that_is_preloaded_reaches_the_fetch_that_wants_it(desk):
    page = "<link rel=preload as=fetch crossorigin href=/data>" + script("""
        fetch("/data").then((answer) => answer.text()).then((text) => document.body.append(text));
    """)
    assert text_of(desk.render(page, {"/data": "loaded"})) == "loaded"


def test_a_web_worker_asks_through_the_page(desk):
    page = script("""
        const waiting = setInterval(() => document.body.append(document.createElement("i")), 500);
        new Worker("/worker.js").onmessage = ({data}) => {
            document.body.append(data);
            clearInterval(waiting);
        };
    """)
    worker = "fetch('/data').then((reply) => reply.text()).then(postMessage)"
    assert text_of(desk.render(page, {"/worker.js": worker, "/data": "worked"})) == "worked"


def test_nothing_reaches_a_server_or_a_file(desk, listeners, tmp_path):
    tcp, udp = (f"127.0.0.1:{listener.getsockname()[1]}" for listener in listeners)
    (tmp_path / "local.js").write_text("document.body.append('read a file')")
    # The page is of the server's own origin, which is a secure context: no rule of the web's
    # own stands in its way.
    page = f"""
        <link rel=preconnect href=/><link rel=dns-prefetch href=/><link rel=prefetch href=/a>
        <script type=speculationrules>
            {{"prefetch": [{{"urls": ["/b"]}}], "prerender": [{{"urls": ["/c"]}}]}}
        </script>
        <script src="{tmp_path.as_uri()}/local.js"></script><iframe></iframe>
    """ + script(f"""
        const waiting = setInterval(() => document.body.append(document.createElement("i")), 500);
        const code = URL.createObjectURL(new Blob([`
            const tried = fetch("http://{tcp}/d").catch(() => {{}});
            tried.then(() => self.postMessage?.(0));
            onconnect = ({{ports}}) => tried.then(() => ports[0].postMessage(0));
        `], {{type: "text/javascript"}}));
        const peer = new RTCPeerConnection({{iceServers: [
            {{urls: "stun:{udp}"}},
            {{urls: "turn:{tcp}?transport=tcp", username: "a", credential: "b"}},
        ]}});
        peer.createDataChannel("");
        frames[0].open("/popup");
        ServiceWorkerContainer.prototype.register.call(navigator.serviceWorker, "/service.js");
        fetch("/e", {{keepalive: true}});
        Promise.allSettled([
            new Promise((end) => (new WebSocket("ws://{tcp}/").onclose = end)),
            new Promise((end) => (new Worker(code).onmessage = end)),
            new Promise((end) => (new SharedWorker(code).port.onmessage = end)),
            new Promise((end) => (peer.onicecandidate = (event) => event.candidate || end())),
            peer.setLocalDescription(),
            new WebTransport("https://{udp}/").ready,
        ]).then(() => {{
            document.body.append("all tried");
            clearInterval(waiting);
        }});
    """)
    assert text_of(desk.render(job(page, url=f"http://{tcp}/"))) == "all tried"
    assert select.select(listeners, [], [], 0)[0] == []
