"""Builds the sites in this folder, crawls them, and compares their Markdown with their sources.

It needs the generators, so it is run by hand. Install them in a folder of their own:

    python -m venv TOOLS && TOOLS/bin/pip install mkdocs-material sphinx sphinx-design sphinx-tabs
    npm install --prefix TOOLS @docusaurus/core @docusaurus/preset-classic react react-dom \\
        remark-math rehype-katex
    python -m tests.content.generators.check TOOLS

A site is built into TOOLS/sites, unless it is there already. The three sources say the same, which
`expected.md` gives in dcrawl's Markdown. Each leaves out what its generator cannot express.
"""

import difflib
import json
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

from tests.support.redis_server import RedisServer

HERE = Path(__file__).resolve().parent
# How the paragraphs of `expected.md` begin that a source lacks.
LEFT_OUT = {
    "mkdocs": (),
    "sphinx": ("- [x]", "The fee", "| Model"),
    "docusaurus": ("Then choose", "- a.", "| Model"),
}


def build(name, tools, site):
    source = HERE / name
    if name == "mkdocs":
        command = [tools / "bin/mkdocs", "build", "-f", source / "mkdocs.yml", "-d", site]
    elif name == "sphinx":
        command = [tools / "bin/sphinx-build", source, site]
    else:  # it must lie beside its node_modules
        shutil.copytree(source, tools, dirs_exist_ok=True)
        command = [tools / "node_modules/.bin/docusaurus", "build", "--out-dir", site]
    subprocess.run(command, cwd=tools, check=True)


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def served(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=folder)) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def crawled(site):
    with served(site) as url, tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "pages.jsonl")
        redis = RedisServer(Path(folder))
        crawl = ["crawl", url, "--content", "markdown", "--redis", redis.url, "-o", output]
        try:
            subprocess.run([sys.executable, "-m", "dcrawl", *crawl], check=True)
        finally:
            redis.kill()
        records = map(json.loads, output.read_bytes().splitlines())
        return next(record["markdown"] for record in records if record["url"] == url)


def differences(name, markdown):
    paragraphs = (HERE / "expected.md").read_text(encoding="utf-8").strip().split("\n\n")
    expected = "\n\n".join(text for text in paragraphs if not text.startswith(LEFT_OUT[name]))
    lines = expected.splitlines(), markdown.splitlines()
    return list(difflib.unified_diff(*lines, "source", name, lineterm=""))


def main(tools):
    differs = False
    for name in LEFT_OUT:
        site = tools / "sites" / name
        if not site.exists():
            build(name, tools, site)
        found = differences(name, crawled(site))
        print("\n".join(found) or f"{name}: the same as its source")
        differs |= bool(found)
    return differs


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve()))
