"""What may be asked for over HTTP: the checks before a crawl is started or changed."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from msgspec.structs import asdict, replace

from dcrawl._coordinator.crawl import CrawlClient
from dcrawl._coordinator.seeding import shared_login_warning, sites_for
from dcrawl._frontier.entries import CrawlEntry
from dcrawl._inputs.seed_list import SeedList
from dcrawl._model import validators
from dcrawl._model.declaration import Declaration, flag_of
from dcrawl._model.errors import InvalidOption
from dcrawl._model.options import Options, options_that
from dcrawl._model.seed_row import SeedRow, rows_of, seeds_of, unpack_rows
from dcrawl._server.matches import pattern_warning
from dcrawl._server.seeds import SEED_FIELDS, read_seeds
from dcrawl._transport.addresses import has_private_host, is_public, look_up
from dcrawl._web.urls import hostname_of, normalize

_EXCLUSION_EDITS = ("add_exclude", "remove_exclude")
_LOCAL = "names a file, a folder or code: not over HTTP"


class Submission(NamedTuple):
    rows: list[SeedRow]
    options: Options
    name: Any  # the submit checks it
    warnings: list[str]


class Adjustment(NamedTuple):
    options: dict[str, Any]
    exclude: Sequence[str]  # patterns to add
    readmit: Sequence[str]  # patterns to remove
    warnings: list[str]


def remote_options() -> Iterator[Declaration]:
    return (option for option in Options.declarations().values() if not option.local)


def local_in(options: Options) -> list[str]:
    """Return the names of those in use that name a file, a folder or code."""
    return [name for name in options_that(lambda option: option.local) if getattr(options, name)]


def barring_seeds(options: Options) -> list[str]:
    """Return the options that a seed of the caller's would get the use of, and must not."""
    return _sent_to_sites(options) + local_in(options)


def check_submission(body: dict[str, Any], public_only: bool) -> Submission:
    options = _parse({k: v for k, v in body.items() if k not in ("name", *SEED_FIELDS)})
    return _submission(read_seeds(body), options, body.get("name"), public_only)


def check_repetition(body: dict[str, Any], crawl: CrawlClient, public_only: bool) -> Submission:
    """Check a request to run a crawl again. It inherits nothing that the caller could not send."""
    given = {key: value for key, value in body.items() if key != "name"}
    for name in given.keys() & SEED_FIELDS:
        raise InvalidOption(name, "cannot be given: the seeds are those of the earlier crawl")
    earlier = crawl.options()
    for name in local_in(earlier):
        if name not in given:
            raise InvalidOption(name, f"of the earlier crawl {_LOCAL}")
    for name in earlier.secrets():
        if name not in given:
            raise InvalidOption(name, "is a secret, and is not copied: give it again, or null")
    usual = asdict(Options())
    options = _parse({k: v for k, v in asdict(earlier).items() if v != usual[k]} | given)
    rows = list(unpack_rows(crawl.packed_rows())) or rows_of(crawl.seeds())
    left_out = [
        f"the earlier crawl had {flag_of(name)}, and this one runs without it"
        for name in earlier.secrets()
        if not given[name]
    ]
    return _submission(SeedList(rows, left_out), options, body.get("name"), public_only)


def check_changes(body: dict[str, Any], entry: CrawlEntry, public_only: bool) -> Adjustment:
    changes = {key: value for key, value in body.items() if key not in _EXCLUSION_EDITS}
    exclude, readmit = (
        validators.checked(name, body.get(name) or (), validators.patterns)
        for name in _EXCLUSION_EDITS
    )
    if "exclude" in changes and (exclude or readmit):
        raise InvalidOption("exclude", "cannot be given with add_exclude or remove_exclude")
    present, given = entry.options(), _parse(changes)
    # The caller's proxy would see what the API never shows.
    if given.proxies and (secrets := [s for s in _sent_to_sites(present) if s not in changes]):
        raise InvalidOption(
            "proxy", f"would see what {flag_of(secrets[0])} sends: use `dcrawl adjust`"
        )
    if public_only:
        _refuse_private([], given.proxies)
    new_patterns = [p for p in (*given.exclude, *exclude) if p not in present.exclude]
    warnings = _warnings(given, entry.seeded + entry.added, new_patterns)
    return Adjustment(changes, exclude, readmit, warnings)


def check_addition(body: dict[str, Any], options: Options, public_only: bool) -> SeedList:
    """Return the seeds of a request to add some to a crawl that has these options."""
    for name in body.keys() - SEED_FIELDS:
        raise InvalidOption(name, "cannot be given with added seeds")
    if barring := barring_seeds(options):
        what = "login" if options.has_login else flag_of(barring[0])
        raise InvalidOption("urls", f"would be crawled with the crawl's {what}: use `dcrawl add`")
    seeds = read_seeds(body, options.keep)
    if public_only:
        _refuse_private(seeds_of(seeds.rows), options.proxies)
    return seeds


def _parse(given: dict[str, Any]) -> Options:
    # First, since to check the value of such an option may be to open the file.
    for name in options_that(lambda option: option.local):
        if given.get(name) is not None:
            raise InvalidOption(name, _LOCAL)
    return Options.parse(given)


def _submission(listed: SeedList, options: Options, name: object, public_only: bool) -> Submission:
    seeds = seeds_of(listed.rows)
    if public_only:
        _refuse_private(seeds, options.proxies)
        options = replace(options, public_only=True)  # names can change, and pages can redirect
    patterns = (*options.include, *options.exclude, *options.prefer, *options.render_block)
    warnings = _warnings(options, len(sites_for(seeds, options, ())), patterns)
    return Submission(listed.rows, options, name, warnings + listed.problems)


def _warnings(options: Options, sites: int, patterns: Iterable[str]) -> list[str]:
    warnings = shared_login_warning(options, sites), *map(pattern_warning, patterns)
    return list(filter(None, warnings))


def _sent_to_sites(options: Options) -> list[str]:
    """Return the options that may show a secret to a site. A spider's code may hold a login."""
    secrets = [name for name in options.secrets() if name not in ("proxy", "warc")]
    return [*secrets, "spider"] if options.spider else secrets


def _refuse_private(seeds: list[str], proxies: Sequence[str]) -> None:
    _refuse_hosts("urls", [hostname_of(seed) for seed in seeds if has_private_host(seed)])
    for proxy in proxies:
        _refuse_private_proxy(proxy)
    if proxies:  # they resolve the seeds' names themselves, in a network of their own
        return
    # A name that gets no answer here is left to the workers, which check what they connect to.
    addresses = look_up(set(map(hostname_of, seeds)))
    _refuse_hosts("urls", [host for host in addresses if not all(map(is_public, addresses[host]))])


def _refuse_private_proxy(proxy: str) -> None:
    """Refuse it now. Workers check it too, but then every page of the crawl would fail."""
    url = normalize(f"http://{proxy.partition('://')[2]}")
    if url and has_private_host(url):
        _refuse_hosts("proxy", [hostname_of(url)])
    # HTTP clients differ on odd URLs, such as those with a backslash.
    if url is None or hostname_of(url).strip("[]") != urlsplit(proxy).hostname:
        raise InvalidOption("proxy", "must have a plainly written host")
    host = hostname_of(url)
    addresses = look_up({host}).get(host)
    if not addresses:
        raise InvalidOption("proxy", f"names {host}, which does not resolve")
    _refuse_hosts("proxy", [host for address in addresses if not is_public(address)])


def _refuse_hosts(field: str, private: list[str]) -> None:
    if private:
        problem = f"names {min(private)}, which is private: this server runs with --public-only"
        raise InvalidOption(field, problem)
