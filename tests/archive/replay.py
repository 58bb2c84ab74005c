"""Archives a static site, switches it off, and replays every page with pywb in Chromium.

    python -m tests.archive.replay SITE_FOLDER PYWB_BIN_FOLDER [CRAWL_OPTION...]

It fails if a request that worked on the live site misses, or if a page looks different. Nothing
leaves loopback, so the site must have its own fonts, as a build with sphinx_rtd_theme has.
"""

import contextlib
import json
import socket
import subprocess
import sys
import tempfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

from tests.support.browser import chromium
from tests.support.redis_server import free_port
from tests.support.waiting import eventually

OTHER_HOSTS = r"^https?://[^1]"
SILENT = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
# Two screenshots of one page differ in their anti-aliasing, so fonts and boxes are compared.
LOOKS = """async () => {
  do {
    await document.fonts.ready;
    await new Promise((resolve) => setTimeout(resolve, 500));
  } while (document.fonts.status !== "loaded" || document.readyState !== "complete");
  const fonts = [...document.fonts].map((font) => [font.family, font.weight, font.status]);
  const elements = [...document.body.querySelectorAll(":not(script)")].map((element) => {
    const { color, backgroundColor, font } = getComputedStyle(element);
    const { offsetLeft, offsetTop, offsetWidth, offsetHeight, naturalWidth } = element;
    const box = [offsetLeft, offsetTop, offsetWidth, offsetHeight];
    return [color, backgroundColor, font, box, naturalWidth];
  });
  return [fonts, elements];
}"""


class Visit(NamedTuple):
    requests: int
    misses: set
    looks: list


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@contextlib.contextmanager
def live_site(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@contextlib.contextmanager
def replay_of(warcs, programs, folder):
    """Yield what to put before a URL to see it replayed."""
    for arguments in ["init", "site"], ["add", "site", *warcs]:
        subprocess.run([programs / "wb-manager", *arguments], cwd=folder, check=True, **SILENT)
    port = free_port()
    command = [programs / "wayback", "--bind", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(command, cwd=folder, **SILENT) as server:
        try:
            eventually(lambda: is_listening(port))
            yield f"http://127.0.0.1:{port}/site/mp_/"
        finally:
            server.kill()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def visit(browser, url, prefix=""):
    """Load a page. Only its own server may answer, and a miss is named by its live URL."""
    origin, answers = "/".join((prefix + url).split("/")[:3]) + "/", []
    with browser.new_context() as context:
        context.route(lambda asked: not asked.startswith(origin), lambda route: route.abort())
        context.on("response", lambda response: answers.append((response.url, response.status)))
        context.on("requestfailed", lambda request: answers.append((request.url, 599)))
        # pywb sends a page that is not in a frame to its own one, which has a banner.
        frame = f"<iframe src='{prefix}{url}' style='border:0;width:99%;height:700px'></iframe>"
        context.route(
            f"{origin}frame", lambda route: route.fulfill(body=frame, content_type="text/html")
        )
        page = context.new_page()
        page.goto(f"{origin}frame", wait_until="networkidle")
        page.frames[1].wait_for_load_state("networkidle")
        looks = page.frames[1].evaluate(LOOKS)
    misses = {asked[asked.rfind("/http") + 1 :] for asked, status in answers if status >= 400}
    return Visit(len(answers), misses, looks)


def main(site, programs, *options):
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        folder = Path(scratch)
        with live_site(site) as url:
            crawl = ["crawl", url, "--assets", "--warc", "warc", "--exclude", OTHER_HOSTS, *options]
            subprocess.run([sys.executable, "-m", "dcrawl", *crawl, "-o", "a.jsonl"], cwd=folder)
            records = map(json.loads, (folder / "a.jsonl").read_text().splitlines())
            pages = [r["url"] for r in records if r["status"] == 200 and r["text_hash"]]
            live = {page: visit(browser, page) for page in pages}
        with replay_of(list(folder.glob("warc/*.gz")), Path(programs).resolve(), folder) as prefix:
            replayed = {page: visit(browser, page, prefix) for page in pages}

    misses = {miss for page in pages for miss in replayed[page].misses - live[page].misses}
    changed = [page for page in pages if replayed[page].looks != live[page].looks]
    requests = sum(one.requests for one in replayed.values())
    print(*(f"missed {url}" for url in misses), *(f"differs {url}" for url in changed), sep="\n")
    print(f"{len(pages)} pages, {requests} requests, {len(misses)} missed, {len(changed)} differ")
    return 1 if misses or changed or not pages else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
