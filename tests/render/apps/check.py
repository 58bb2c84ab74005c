"""Crawls real builds of the apps in this folder, and compares them with what plain Chromium shows.

It needs Node.js and npm, so it is run by hand. The packages are installed in the folder TOOLS:

    python -m tests.render.apps.check TOOLS [APP...]
"""

import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from tests.render.apps.building import build, serving
from tests.support.browser import chromium
from tests.support.redis_server import RedisServer

OPTIONS = {
    "react": ["--render", "auto"],
    "vue": ["--hash-routes"],
    "docsify": ["--hash-routes"],
    "swagger": ["--hash-routes"],
}
# What follows a route to name a place in its page, in each app.
PLACES = {"vue": r"#water$", "docsify": r"\?id=.*"}
# Buttons such as "Try it out", whose text is no content.
COMMANDS = "button:not([aria-expanded])"


def words_of(text):
    return Counter(re.findall(r"[^\W_]+", text.lower()))


def shown_by_chromium(app, home):
    """Return the words of each page that links lead to, in a browser with a network of its own."""
    pages, left = {}, [home]
    with chromium() as browser:
        while left:
            if (url := left.pop()) in pages:
                continue
            with browser.new_page() as page:
                page.goto(url, wait_until="networkidle")
                page.wait_for_timeout(1000)
                page.add_style_tag(content=COMMANDS + "{ display: none !important }")
                pages[url] = words_of(page.inner_text("body"))
                hrefs = page.eval_on_selector_all("a[href]", "all => all.map((a) => a.href)")
            links = (re.sub(PLACES.get(app, "$"), "", href).removesuffix("#/") for href in hrefs)
            left += [link for link in links if link.startswith(home) and not Path(link).suffix]
    return pages


def crawled(app, home, redis):
    command = [sys.executable, "-m", "dcrawl", "crawl", home, "--redis", redis.url, "--strict"]
    command += ["--content", "text", "--content-selector", "body", *OPTIONS[app]]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        print(done.stderr)
    records = map(json.loads, done.stdout.splitlines())
    pages = {r["url"]: words_of(r["text"]) for r in records if r.get("rendered")}
    return pages, done.returncode


def differences(ours, theirs):
    for url in sorted(ours.keys() ^ theirs.keys()):
        yield f"{url} was found only by {'dcrawl' if url in ours else 'Chromium'}"
    for url in sorted(ours.keys() & theirs.keys()):
        if lacking := theirs[url] - ours[url]:
            yield f"{url} lacks {' '.join(lacking.elements())}"
        if added := ours[url] - theirs[url]:
            yield f"{url} adds {' '.join(added.elements())}"


def main(tools, apps):
    has_failed = False
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        redis = RedisServer(Path(folder))
        stack.callback(redis.kill)
        for app in apps:
            with serving(build(app, tools), tools) as home:
                (ours, status), theirs = crawled(app, home, redis), shown_by_chromium(app, home)
            found = list(differences(ours, theirs))
            print(f"{app}: {len(theirs)} pages, {len(found)} differences", *found, sep="\n  ")
            has_failed |= bool(found or status)
    return has_failed


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve(), sys.argv[2:] or OPTIONS))
