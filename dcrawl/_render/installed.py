"""Finds Playwright and Chromium without starting them."""

import json
import os
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

from dcrawl._words import needs_extra

_PROGRAMS = (
    "chromium-headless-shell",  # first, since it builds no window around each page
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)


def why_no_browser() -> str | None:
    """One line that says what to install, or None if pages can be rendered here."""
    if not find_spec("playwright"):
        return needs_extra("rendering", "render", "playwright")
    if named := os.environ.get("DCRAWL_CHROMIUM"):
        return None if shutil.which(named) else f"DCRAWL_CHROMIUM names no program: {named}"
    if chromium_programs():
        return None
    return "rendering needs Chromium: install your system's, or run playwright install chromium"


def chromium_programs() -> list[str | None]:
    """Return the paths of the browsers to try, in order. None stands for Playwright's own."""
    if named := os.environ.get("DCRAWL_CHROMIUM"):
        return [shutil.which(named) or named]
    paths = (shutil.which(name, path=folder) for name in _PROGRAMS for folder in os.get_exec_path())
    distinct = {os.path.realpath(path): path for path in paths if path}
    return [*distinct.values(), *([None] if _has_own_chromium() else [])]


def _has_own_chromium() -> bool:
    """Whether Playwright has downloaded a Chromium. Asking it would mean starting its driver."""
    playwright = find_spec("playwright")
    if not playwright or not playwright.origin:
        return False
    driver = Path(playwright.origin).parent / "driver" / "package"
    try:
        builds = json.loads((driver / "browsers.json").read_bytes())["browsers"]
    except OSError:
        return False
    return any(
        (_downloads(driver) / f"chromium_headless_shell-{build['revision']}").is_dir()
        for build in builds
        if build["name"] == "chromium-headless-shell"
    )


def _downloads(driver: Path) -> Path:
    if chosen := os.environ.get("PLAYWRIGHT_BROWSERS_PATH"):
        return driver / ".local-browsers" if chosen == "0" else Path(chosen)
    if sys.platform == "darwin":
        return Path.home() / "Library" / "Caches" / "ms-playwright"
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ms-playwright"
