"""Builds the apps in this folder from npm's packages, and serves them on loopback."""

import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

HERE = Path(__file__).resolve().parent
PACKAGES = [
    "docsify",
    "graphql",
    "react",
    "react-dom",
    "react-router",
    "swagger-ui-dist",
    "vite",
    "vue",
    "vue-router",
]
_READY_MADE = {"docsify": "docsify", "swagger": "swagger-ui-dist"}


def build(app: str, tools: Path) -> Path:
    """Return the folder of the built app. `tools` gets the packages, unless it has them."""
    modules = tools / "node_modules"
    if not all((modules / package).exists() for package in PACKAGES):
        options = "--no-package-lock", "--ignore-scripts", "--no-audit", "--no-fund"
        subprocess.run(["npm", "install", *options, "--prefix", tools, *PACKAGES], check=True)
    source = tools / app
    shutil.rmtree(source, ignore_errors=True)
    if app in _READY_MADE:
        shutil.copytree(modules / _READY_MADE[app], source)
    shutil.copytree(HERE / app, source, dirs_exist_ok=True)
    if app in _READY_MADE:
        return source
    # The server puts its second host in the place of /CDN/. Chunks are found from the bundle's URL.
    vite = [modules / ".bin" / "vite", "build", "--base", "./", "--logLevel", "error"]
    subprocess.run(vite, cwd=source, check=True)
    index = source / "dist" / "index.html"
    index.write_text(index.read_text().replace('"./', '"/CDN/' if app == "react" else '"/'))
    return index.parent


@contextmanager
def serving(folder: Path, tools: Path, teas: int = 12) -> Iterator[str]:
    """Yield the app's URL. The React app has a page for each of the `teas`, and one more."""
    command = ["node", shutil.copy(HERE / "server.mjs", tools), folder, str(teas)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            yield server.stdout.readline().strip()
        finally:
            server.kill()
