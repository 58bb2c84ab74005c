"""The classification, on strings alone. Nothing here opens a socket."""

import pytest

from dcrawl._transport.addresses import has_private_host, is_public

PUBLIC_V4 = """
    1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 126.255.255.255 128.0.0.0
    169.253.255.255 172.15.255.255 172.32.0.0 192.0.1.0 192.169.0.0 198.20.0.0 223.255.255.255
"""
OTHER_V4 = """
    0.0.0.0 0.1.2.3 10.0.0.0 10.255.255.255 100.64.0.0 100.127.255.255 127.0.0.1 127.255.255.254
    169.254.0.1 172.16.0.0 172.31.255.255 192.0.0.200 192.0.2.1 192.88.99.1 192.168.0.1 198.19.0.1
    198.51.100.1 203.0.113.1 224.0.0.1 239.255.255.255 240.0.0.1 255.255.255.255
"""
OTHER_V6 = """
    :: ::1 ::10.0.0.1 ::ffff:0:10.0.0.1 64:ff9b:1::1 100::1 2001::1 2001:2::1 2001:db8::1 3fff::1
    5f00::1 fc00::1 fdff::1 fe80::1 fe80::1%eth0 fec0::1 ff02::1 ff0e::1
"""


@pytest.mark.parametrize(
    ("addresses", "expected"), [(PUBLIC_V4, True), (OTHER_V4, False)], ids=["public", "other"]
)
def test_ipv4_and_the_ipv6_forms_that_embed_it(addresses, expected):
    for address in addresses.split():
        digits = bytes(map(int, address.split("."))).hex(":", 2)
        for form in (address, f"::ffff:{address}", f"64:ff9b::{address}", f"2002:{digits}::1"):
            assert is_public(form) is expected, form


def test_ipv6():
    assert all(map(is_public, ["2001:200::1", "2600::1", "2a00::1"]))
    assert not list(filter(is_public, OTHER_V6.split()))


@pytest.mark.parametrize("text", ["", "site.test", "1.2.3", "/run/socket"])
def test_what_is_no_address_is_not_public(text):
    assert not is_public(text)


@pytest.mark.parametrize(
    "host",
    [
        "localhost",
        "LOCALHOST.:81",
        "a.localhost",
        "10.0.0.1:81",
        "[::1]",
        "[::ffff:a00:1]:81",
        "0x7f.1",
        "2130706433",
    ],
)
def test_a_private_host(host):
    assert has_private_host(f"http://{host}/")


@pytest.mark.parametrize(
    "host",
    ["site.test", "notlocalhost", "localhost.test", "10.0.0.1.test", "11.0.0.1", "[2600::1]"],
)
def test_any_other_host(host):
    assert not has_private_host(f"https://{host}/")
