"""What other workers must be able to reach, if they are to help `dcrawl crawl --redis`."""

import socket
from collections.abc import Sequence
from ipaddress import ip_address

from dcrawl._frontier.registry import FEW_SITES, Reach
from dcrawl._model.options import Options
from dcrawl._transport.addresses import is_public, literal_address, look_up
from dcrawl._web.urls import hostname_of, origin_of


def reach_of(seeds: Sequence[str], options: Options) -> Reach:
    if options.public_only:
        return Reach()
    urls = [f"http://{options.proxy.partition('://')[2]}"] if options.proxy else seeds
    literals = {hostname_of(url): literal_address(origin_of(url)) for url in urls}
    addresses = [address for address in literals.values() if address]
    names = {host for host, address in literals.items() if not address}
    are_too_many = len(names) > FEW_SITES  # to look up, so any of them may be private
    if not are_too_many:
        addresses += [address for found in look_up(names).values() for address in found]
    is_local = any(ip.is_loopback or ip.is_unspecified for ip in map(ip_address, addresses))
    return Reach(
        private_addresses=are_too_many or not all(map(is_public, addresses)),
        machine=socket.gethostname() if is_local else None,
    )
