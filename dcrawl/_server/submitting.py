"""What may be asked for over HTTP: the checks before a crawl is started."""

from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import urlsplit

from msgspec.structs import replace

from dcrawl._inputs.seed_list import parse_rows
from dcrawl._model.declaration import Declaration
from dcrawl._model.errors import InvalidInput, InvalidOption
from dcrawl._model.options import Options, options_that
from dcrawl._model.seed_row import SeedRow, seeds_of
from dcrawl._transport.addresses import has_private_host, is_public, look_up
from dcrawl._web.urls import hostname_of, normalize


def remote_options() -> Iterator[Declaration]:
    return (option for option in Options.declarations().values() if not option.local)


def check_submission(body: dict[str, Any], public_only: bool) -> tuple[list[SeedRow], Options]:
    """Return the seeds and options of a request to start a crawl."""
    given = {key: value for key, value in body.items() if key not in ("urls", "name")}
    # First, since to check the value of such an option may be to open the file.
    for name in options_that(lambda option: option.local):
        if given.get(name) is not None:
            raise InvalidOption(name, "names a file, a folder or code: not over HTTP")
    options, rows = Options.parse(given), _rows(body.get("urls"))
    if public_only:
        _refuse_private(seeds_of(rows), options.proxies)
        options = replace(options, public_only=True)  # names can change, and pages can redirect
    return rows, options


def check_changes(body: dict[str, Any], public_only: bool) -> None:
    """Hold the new proxies of a running crawl to the rule for those of a new one."""
    if public_only:
        _refuse_private([], Options.parse({"proxy": body.get("proxy")}).proxies)


def check_addition(body: dict[str, Any], options: Options, public_only: bool) -> list[SeedRow]:
    """Return the seeds of a request to add some to a crawl that has these options."""
    for name in body.keys() - {"urls"}:
        raise InvalidOption(name, "cannot be given with added seeds")
    rows = _rows(body.get("urls"))
    # The API never shows a crawl's login, so it must not send that to a host of the caller's.
    if options.has_login:
        raise InvalidOption("urls", "would be sent the crawl's login: use `dcrawl add`")
    if public_only:
        _refuse_private(seeds_of(rows), options.proxies)
    return rows


def _rows(urls: object) -> list[SeedRow]:
    if not urls or not isinstance(urls, list | str):
        raise InvalidOption("urls", "must be a list of one or more URLs")
    try:
        return parse_rows(urls)
    except InvalidInput as error:
        raise InvalidOption("urls", f"has a wrong entry: {error}") from None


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
