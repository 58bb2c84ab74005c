"""The scripts that give sites their seeds, run for many sites in one round trip."""

from collections.abc import Iterator, Mapping, Sequence

import msgspec

from dcrawl._frontier.messages import Limits, SeedPart, SiteSpec
from dcrawl._frontier.site import SiteFrontier
from dcrawl._frontier.store import Call, Store
from dcrawl._frontier.tasks import url_id

_FEWEST_IDS_PER_SET = 128


def seeding_call(
    site: SiteFrontier,
    part: SeedPart,
    limits: Limits,
    spec: SiteSpec,
    last: bool,
    cookies: Mapping[str, str] | None = None,
    offset: int | None = None,
) -> Call:
    """Return a call for `seed_all`. `offset` is that of the URLs among those claimed ahead."""
    request = {"part": part, "limits": limits, "last": last}
    request |= {"cookies": cookies} if cookies else {}
    if offset is not None:
        request |= {"offset": offset, "count": len(part.links.split()) // 2}
    return site.call(request, [msgspec.json.encode(spec)])


def claiming_calls(
    site: SiteFrontier,
    urls: Sequence[str],
    limits: Limits,
    spec: SiteSpec,
    cookies: Mapping[str, str],
    size: int,
) -> Iterator[Call]:
    """Yield calls for `seed_all` that create the site, and claim `size` of these URLs each."""
    # Ids that agree in the low bits of their last nine digits share a set: see seen.lua.
    modulus = 1 << (len(urls) // _FEWEST_IDS_PER_SET).bit_length()
    ids = sorted({*map(url_id, urls)}, key=lambda id: int(id[-9:]) % modulus)
    for offset in range(0, len(ids), size):
        part = " ".join(ids[offset : offset + size])
        request = {"ids": part, "offset": offset, "total": len(ids), "limits": limits}
        request |= {"cookies": cookies} if cookies else {}
        yield site.call(request, [msgspec.json.encode(spec)])


def seed_all(store: Store, seedings: Sequence[Call]) -> None:
    list(store.run_all("site/seed_site", seedings))


def leaving_call(
    site: SiteFrontier,
    part: SeedPart,
    stored_spec: bytes | None,
    spec: SiteSpec,
    cookies: Mapping[str, str],
    is_new: bool,
) -> Call:
    """Return a call for `leave_seeds_all`."""
    request = {"before": (stored_spec or b"").decode(), "is_new": is_new}
    request |= {"cookies": cookies} if cookies else {}
    return site.call(request, [msgspec.json.encode(spec), msgspec.json.encode(part)])


def leave_seeds_all(store: Store, calls: Sequence[Call]) -> list[bytes]:
    return list(store.run_all("site/leave_seeds", calls))
