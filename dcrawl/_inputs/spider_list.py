"""The spiders that a worker's environment names."""

import os


def spiders_in_environment() -> list[str]:
    """Return the files and modules in DCRAWL_SPIDER, which are separated as in PATH."""
    return list(filter(None, os.environ.get("DCRAWL_SPIDER", "").split(os.pathsep)))
