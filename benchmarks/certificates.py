"""Certificates for sites on loopback, which cost a client as much to check as public ones."""

from collections.abc import Sequence
from pathlib import Path

import certifi
import trustme


def issue(hosts: Sequence[str], folder: Path) -> tuple[Path, dict[str, Path]]:
    """Returns a file of trusted roots, and for each host a file with its key and chain.

    Each chain has an intermediate certificate. The roots are all of certifi's and one more, since
    the time that a client takes to load them grows with their number.
    """
    root = trustme.CA()
    roots = folder / "roots.pem"
    roots.write_bytes(Path(certifi.where()).read_bytes() + root.cert_pem.bytes())
    issuer = root.create_child_ca()
    keys = {host: folder / f"{host}.pem" for host in hosts}
    for host, file in keys.items():
        issuer.issue_cert(host).private_key_and_cert_chain_pem.write_to_path(file)
    return roots, keys
