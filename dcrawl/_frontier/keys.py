"""Where things lie in Redis. The two `state.lua` files list the keys under these roots.

The part in braces is a hash tag: a Redis Cluster keeps all keys with one tag on one node.
"""

from urllib.parse import quote

FORMAT_VERSION = 1

_PREFIX = f"dcrawl:v{FORMAT_VERSION}"

FORMAT = "dcrawl:{registry}:format"
REGISTRY = f"{_PREFIX}:{{registry}}"
NAMES = f"{REGISTRY}:names"

# All workers listen here, and each also on this name followed by its id.
WAKE_CHANNEL = f"{_PREFIX}:wake:"


def sites_of(crawl_name: str) -> str:
    return f"{REGISTRY}:sites:{crawl_name}"


def backlogs_of(crawl_name: str) -> str:
    return f"{REGISTRY}:backlogs:{crawl_name}"


class SiteKeys:
    def __init__(self, crawl_id: str, hostname: str) -> None:
        # A `www.` twin is the same server, so it shares the tag and with it the gate.
        host = f"{_PREFIX}:{{{quote(hostname.removeprefix('www.'), safe='')}}}"
        self.gate = f"{host}:gate"
        self.absent = f"{host}:absent"
        self.site = f"{host}:{crawl_id}:{hostname}"
        self.declared = self.site, self.gate, self.absent  # to Redis, by each script
        self.records = f"{self.site}:records"
        self.seeds = f"{self.site}:seeds"
        self.earlier = f"{self.site}:earlier"
        self.listings = f"{self.site}:listings"
        self.robots = f"{self.site}:robots"
