"""Where things lie in Redis. The two `keys.lua` files list the keys under these roots.

The part in braces is a hash tag: a Redis Cluster keeps all keys with one tag on one node.
"""

from urllib.parse import quote

# The version of the layout as a whole. To raise it stops every older worker and renames every key,
# so a new feature raises the version of the crawls that use it instead: see registry/lib/keys.lua.
FORMAT_VERSION = 1

_PREFIX = f"dcrawl:v{FORMAT_VERSION}"

FORMAT = "dcrawl:{registry}:format"
REGISTRY = f"{_PREFIX}:{{registry}}"
NAME_SETS = f"{REGISTRY}:names", f"{REGISTRY}:later_names"

# All workers listen here, and each also on this name followed by its id.
WAKE_CHANNEL = f"{_PREFIX}:wake:"


def sites_of(crawl_name: str) -> str:
    return f"{REGISTRY}:sites:{crawl_name}"


def backlogs_of(crawl_name: str) -> str:
    return f"{REGISTRY}:backlogs:{crawl_name}"


class SiteKeys:
    def __init__(self, crawl_id: str, hostname: str) -> None:
        # A `www.` twin is the same server, so it shares the tag and with it the host limiter.
        host = f"{_PREFIX}:{{{quote(hostname.removeprefix('www.'), safe='')}}}"
        self.limiter = f"{host}:gate"
        self.site = f"{host}:{crawl_id}:{hostname}"
        self.declared = self.site, self.limiter, f"{host}:absent"  # the KEYS of each script
        self.queues = f"{self.site}:queue", f"{self.site}:parked"
        self.records = f"{self.site}:records"
        self.kept_links = f"{self.site}:kept_links"
        self.paths = f"{self.site}:paths"
        self.failed = f"{self.site}:failed"
        self.excluded = f"{self.site}:excluded"
        self.seeds = f"{self.site}:seeds"
        self.bodies = f"{self.site}:bodies"
        self.packed_bodies = f"{self.site}:packed_bodies"
        self.led_seeds = f"{self.site}:led_seeds"
        self.seed_metas = f"{self.site}:seed_metas"
        self.seed_redirects = f"{self.site}:seed_redirects"
        self.held_back = f"{self.site}:held_back"
        self.earlier = f"{self.site}:earlier"
        self.listings = f"{self.site}:listings"
        self.tallies = f"{self.site}:tallies"
        self.cookies = f"{self.site}:cookies"
        self.robots = f"{self.site}:robots"


def queue_name(pool: str | None) -> str:
    """Return the name of the RQ queue for the jobs of a pool's crawls."""
    return f"dcrawl-{pool}" if pool else "dcrawl"
