"""A real Redis Cluster of three nodes."""

import signal
import threading

import pytest
from redis.crc import key_slot

from dcrawl import Coordinator
from dcrawl._frontier.keys import REGISTRY, SiteKeys
from dcrawl._frontier.store import Store
from dcrawl._model.errors import DcrawlError, RedisUnavailable
from tests.faults.support import wait_until_written
from tests.support.commands import records_in
from tests.support.redis_server import free_port
from tests.support.waiting import eventually
from tests.support.website import Answer, html, in_turn, moved
from tests.support.workers import working

SLOTS = 16384
SEEDS = [f"http://{name}.test/" for name in ("site", *(f"s{n**3}" for n in range(23)))]


class Cluster:
    def __init__(self, start_redis, *settings):
        self.nodes = []
        for _ in range(3):
            bus = free_port()
            own = "--cluster-enabled", "yes", "--cluster-port", str(bus)
            self.nodes.append(start_redis(*own, *settings))
            self.nodes[-1].bus = bus
        for n, node in enumerate(self.nodes):
            self.tell(node, "ADDSLOTSRANGE", n * SLOTS // 3, (n + 1) * SLOTS // 3 - 1)
            self.tell(node, "SET-CONFIG-EPOCH", n + 1)
        for node in self.nodes[1:]:
            self.tell(self.nodes[0], "MEET", "127.0.0.1", node.port, node.bus)
        eventually(lambda: all(b"cluster_state:ok" in self.tell(n, "INFO") for n in self.nodes))
        self.url = f"redis+cluster://127.0.0.1:{self.nodes[0].port}"

    def tell(self, node, *command):
        return node.client.execute_command("CLUSTER", *command)

    def node_of(self, key):
        slot = key_slot(key.encode())
        return next(node for n, node in enumerate(self.nodes) if slot < (n + 1) * SLOTS // 3)

    def move(self, key, halfway=lambda: None):
        """Move a key's slot as an administrator's tools do, and stop halfway until it is missed."""
        slot = key_slot(key.encode())
        source = next(node for node in self.nodes if self.tell(node, "COUNTKEYSINSLOT", slot))
        target = next(node for node in self.nodes if node is not source)
        self.tell(target, "SETSLOT", slot, "IMPORTING", self.tell(source, "MYID"))
        self.tell(source, "SETSLOT", slot, "MIGRATING", self.tell(target, "MYID"))

        def migrate(keys):
            for name in keys:
                source.client.execute_command("MIGRATE", "127.0.0.1", target.port, name, 0, 60_000)

        keys = self.tell(source, "GETKEYSINSLOT", slot, 1000)
        migrate(keys[: len(keys) // 2])
        before = self.refusals()
        halfway()
        eventually(lambda: self.refusals() > before)
        # A script may have made more keys since they were listed.
        while keys := self.tell(source, "GETKEYSINSLOT", slot, 1000):
            migrate(keys)
        for node in target, source:
            self.tell(node, "SETSLOT", slot, "NODE", self.tell(target, "MYID"))

    def refusals(self):
        stats = [node.client.info("errorstats") for node in self.nodes]
        return sum(
            s.get(f"errorstat_{e}", {"count": 0})["count"]
            for s in stats
            for e in ("TRYAGAIN", "ASK")
        )


@pytest.fixture
def cluster(start_redis, dcrawl_cli):
    cluster = Cluster(start_redis)
    dcrawl_cli.env["DCRAWL_REDIS_URL"] = cluster.url
    return cluster


def test_sites_spread_over_the_nodes_and_slots_move_during_the_crawl(cluster, dcrawl_cli, serve):
    release = threading.Event()
    paths = [str(n) for n in range(20)]
    routes = {f"{SEEDS[0]}{path}": html("/last", until=release) for path in paths}
    proxy = serve({**routes, "*": html(*paths)})
    dcrawl_cli("submit", *SEEDS, "--name", "wide", "--proxy", proxy.origin, "--max-depth", "5")
    assert all(node.client.dbsize() for node in cluster.nodes)
    follower = dcrawl_cli.start("export", "wide", "--follow", "-o", "out.jsonl")
    workers = dcrawl_cli.start("worker", "--processes", "2", "--burst", "--lease-timeout", "120")
    eventually(lambda: f"{SEEDS[0]}0" in proxy.page_hits())
    # Only a Redis that has answered once is waited for.
    wait_until_written(dcrawl_cli.folder / "out.jsonl", 1)

    cluster.move(REGISTRY)
    cluster.move(SiteKeys("any", "site.test").site, halfway=release.set)

    assert (follower.wait(), workers.wait()) == (0, 0)
    expected = [seed + path for seed in SEEDS for path in ["", *paths]] + [f"{SEEDS[0]}last"]
    assert proxy.page_hits() == dict.fromkeys(expected, 1)
    assert sorted(record["url"] for record in dcrawl_cli.records("out.jsonl")) == sorted(expected)
    dcrawl_cli("delete", "wide")
    assert [node.client.dbsize() for node in cluster.nodes] == [0, 0, 0]


def test_seeds_are_added_and_a_limit_is_raised(cluster, serve):
    first, old, new = SEEDS[:3]
    checked = new.replace("//", "//sub.")
    routes = {first: html("1", checked), f"{first}1": html("2"), f"{first}2": html("3")}
    proxy = serve(routes | {old: moved(new), new: html(checked), "*": html()})
    options = {"check_external": True, "follow_seed_redirects": True, "scope": "subdomains"}
    crawl = Coordinator(cluster.url).submit(first, proxy=proxy.origin, max_depth=1, **options)
    with working(cluster.url):
        crawl.wait(60)
        crawl.add([old, f"{first}1"])
        crawl.wait(60)
        crawl.adjust(max_depth=2)
        assert crawl.wait(60).is_complete
    depths = {first: 0, f"{first}1": 0, f"{first}2": 1, f"{first}3": 2, old: 0, new: 0, checked: 1}
    assert sorted((page.url, page.depth) for page in crawl.pages()) == sorted(depths.items())
    assert proxy.page_hits() == dict.fromkeys(depths, 1) | {checked: 2}
    crawl.delete()
    assert [node.client.dbsize() for node in cluster.nodes] == [0, 0, 0]


@pytest.mark.parametrize(("fault", "has_registry"), [("frozen", False), ("killed", True)])
def test_a_node_that_is_away_holds_up_only_its_own_sites(start_redis, serve, fault, has_registry):
    cluster = Cluster(start_redis, "--cluster-require-full-coverage", "no", "--appendonly", "yes")
    away = next(n for n in cluster.nodes if (n is cluster.node_of(REGISTRY)) == has_registry)
    seeds, paths, release = SEEDS[:10], [str(n) for n in range(10)], threading.Event()
    sites = {seed: SiteKeys("any", seed.split("/")[2]).site for seed in seeds}
    others = [seed for seed in seeds if cluster.node_of(sites[seed]) is not away]
    assert 0 < len(others) < len(seeds)
    proxy = serve({"*": html()} | dict.fromkeys(seeds, html(*paths, until=release)))
    crawl = Coordinator(cluster.url).submit(seeds, proxy=proxy.origin)

    def renewals():
        client = cluster.node_of(sites[others[0]]).client
        [leases] = client.keys(f"*:{others[0].split('/')[2]}:leases")
        return client.zrange(leases, 0, -1, withscores=True)

    with working(cluster.url, lease_timeout=4):
        eventually(lambda: len(proxy.page_hits()) == len(seeds))
        away.process.send_signal(signal.SIGSTOP) if fault == "frozen" else away.kill()
        for _ in range(2):
            before = renewals()
            eventually(lambda before=before: renewals() != before)
        release.set()
        eventually(lambda: all(seed + p in proxy.page_hits() for seed in others for p in paths))
        away.process.send_signal(signal.SIGCONT) if fault == "frozen" else away.start()
        assert crawl.wait(60).is_complete
    expected = [seed + path for seed in seeds for path in ["", *paths]]
    assert sorted(page.url for page in crawl.pages()) == sorted(expected)


def test_a_client_starts_while_the_first_node_is_frozen(cluster):
    first, second, _ = cluster.nodes
    key = next(key for key in "abcdefgh" if cluster.node_of(key) is second)
    first.process.send_signal(signal.SIGSTOP)
    assert Store(f"redis+cluster://127.0.0.1:{second.port}").call("GET", key) is None


def test_rq_is_refused_there(cluster, dcrawl_cli):
    assert "RQ does not run" in dcrawl_cli("submit", SEEDS[0], "--rq-jobs", "1", code=2).stderr
    assert "No crawls" in dcrawl_cli("status").stdout


def test_checks_content_and_a_retry_cross_the_nodes(cluster, dcrawl_cli, serve):
    away = [f"http://away{n}.test/" for n in range(6)]
    proxy = serve({SEEDS[1]: in_turn(Answer(status=500), html(*away)), "*": html(*away[:3])})
    options = "--proxy", proxy.origin, "--retries", 0, "--check-external", "--content", "text"
    dcrawl_cli.start("worker")
    dcrawl_cli("submit", *SEEDS[:4], "--name", "wide", "--wait", *options)
    dcrawl_cli("retry", "wide", "--wait")

    records = records_in(dcrawl_cli("export", "wide").stdout)
    assert sorted(record["url"] for record in records) == sorted(SEEDS[:4] + away)
    assert all(record["text"] for record in records if "checked_as" not in record)
    dcrawl_cli("delete", "wide")
    assert not any(node.client.keys("*.test*") for node in cluster.nodes)


def test_a_large_request_finds_its_node(cluster):
    store = Store(cluster.url)
    for seed in SEEDS:
        store.run("site/read_counts", SiteKeys("any", seed).declared, {}, [bytes(100_000)])

    assert all(node.client.info("commandstats")["cmdstat_eval"] for node in cluster.nodes)


def test_a_client_limit_is_an_outage(cluster):
    store = Store(cluster.url)
    for node in cluster.nodes:
        node.client.config_set("maxclients", 1)
        node.client.client_kill_filter(_type="normal", skipme=True)

    with pytest.raises(RedisUnavailable):
        store.call("GET", "key")

    for node in cluster.nodes:
        node.client.config_set("maxclients", 100)
    assert store.retrying(lambda: store.call("GET", "key")) is None


def test_the_plain_url_of_a_node_is_explained(cluster):
    store = Store(cluster.url.replace("+cluster", ""))

    with pytest.raises(DcrawlError, match=r"is a Cluster: begin its URL with redis\+cluster://"):
        store.call("GET", "key")  # another node has its slot
