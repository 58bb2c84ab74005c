"""Redis, the site and two workers on hosts of their own, with a network between them that fails."""

import contextlib
import ctypes
import os
import secrets
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import dcrawl
from tests.faults.support import (
    SHORT_LEASE,
    SLOTS,
    assert_ends_whole,
    exit_status,
    pid_of,
    start_worker,
    submit,
    wait_until_finished,
    wait_until_said,
)
from tests.support.waiting import eventually

pytestmark = pytest.mark.skipif(
    os.geteuid() != 0 or not shutil.which("ip"), reason="needs root and iproute2"
)

HOSTS = ["redis", "site", "coordinator", "unlucky", "steady"]


def ip(command):
    subprocess.run(["ip", *command.split()], check=True, capture_output=True)


def address_of(host):
    return f"192.0.2.{HOSTS.index(host) + 1}"


class Network:
    """A namespace for each host, and one for the switch. None has a route to anywhere else."""

    def __init__(self, stack):
        self._stack = stack
        self._prefix = f"dcrawl-{secrets.token_hex(4)}"
        self._switch = self._add_namespace("switch")
        ip(f"-n {self._switch} link add name br0 up type bridge")

    def add(self, host):
        namespace = self._add_namespace(host)
        ip(f"-n {self._switch} link add name {host} up type veth peer name eth0 netns {namespace}")
        ip(f"-n {namespace} address add {address_of(host)}/24 dev eth0")
        ip(f"-n {namespace} link set dev eth0 up")
        self.plug_in(host)

    def plug_in(self, host):
        ip(f"-n {self._switch} link set dev {host} master br0")

    def cut_off(self, host):
        """Its link stays up, so its packets vanish and nothing tells it so."""
        ip(f"-n {self._switch} link set dev {host} nomaster")

    def on(self, host, function, *arguments, **settings):
        """Call it on a thread in the host's namespace, where its sockets and children then stay."""

        def call():
            with Path(f"/var/run/netns/{self._prefix}-{host}").open() as namespace:
                if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), 0):
                    raise OSError(ctypes.get_errno(), "cannot enter the namespace")
            return function(*arguments, **settings)

        thread = ThreadPoolExecutor(1)
        try:
            return thread.submit(call).result()
        finally:
            thread.shutdown(wait=False)

    def _add_namespace(self, name):
        namespace = f"{self._prefix}-{name}"
        ip(f"netns add {namespace}")
        self._stack.callback(ip, f"netns delete {namespace}")
        ip(f"-n {namespace} link set dev lo up")
        return namespace


@pytest.fixture
def network():
    with contextlib.ExitStack() as stack:
        try:
            network = Network(stack)
        except subprocess.CalledProcessError as error:  # as root in most containers
            pytest.skip(f"cannot make a network namespace: {error.stderr.decode().strip()}")
        for host in HOSTS:
            network.add(host)
        yield network


def test_a_worker_that_is_cut_off_is_replaced_and_later_let_back_in(
    network, start_redis, grow, dcrawl_cli
):
    on = network.on
    redis = on("redis", start_redis, "--bind", address_of("redis"), "--protected-mode", "no")
    dcrawl_cli.env["DCRAWL_REDIS_URL"] = url = f"redis://{address_of('redis')}:{redis.port}"
    coordinator = dcrawl.Coordinator(url)
    tree = on("site", grow, 60, allowed=5, address=address_of("site"))
    crawl = on("coordinator", submit, coordinator, tree)
    unlucky = on("unlucky", start_worker, dcrawl_cli, lease=SHORT_LEASE)
    held = tree.wait_until_holding(SLOTS)

    network.cut_off("unlucky")
    steady = on("steady", start_worker, dcrawl_cli, "--burst")
    tree.allow(tree.size - 1)
    on("coordinator", wait_until_finished, crawl, tree.size - 1)
    wait_until_said("cannot reach Redis", unlucky)

    def has_had_its_late_answers():
        return any(pid_of(w.id) == unlucky.pid and not w.open for w in coordinator.workers())

    network.plug_in("unlucky")
    wait_until_said("Redis is back", unlucky)
    on("coordinator", eventually, has_had_its_late_answers)
    tree.allow()

    assert exit_status(steady) == 0
    on("coordinator", assert_ends_whole, crawl, tree)
    assert tree.repeats() == dict.fromkeys(held, 1)

    # The only worker left is the one that was cut off.
    next_tree = on("site", grow, 20, address=address_of("site"))
    next_crawl = on("coordinator", submit, coordinator, next_tree)
    on("coordinator", assert_ends_whole, next_crawl, next_tree)
