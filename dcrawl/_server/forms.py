"""The routes that start or change a crawl. A docstring here is a route's description in OpenAPI."""

import contextlib
from collections.abc import Sequence
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Header, Query, Response
from msgspec.structs import asdict

from dcrawl._coordinator import adding, control
from dcrawl._coordinator.client import AlreadySubmitted
from dcrawl._coordinator.crawl import CrawlClient
from dcrawl._model import validators
from dcrawl._model.errors import InvalidInput, InvalidOption
from dcrawl._model.seed_row import seeds_of
from dcrawl._server.api import Body, TheFleet, TheSettings, run_command
from dcrawl._server.fleet import Fleet
from dcrawl._server.matches import Matches, find_matches, urls_around, urls_of_crawl
from dcrawl._server.messages import HttpError, answer
from dcrawl._server.schema import Adjusted, SeedsAdded, Started, documented
from dcrawl._server.seeds import SEED_FIELDS, read_seeds
from dcrawl._server.submitting import (
    Submission,
    check_addition,
    check_changes,
    check_repetition,
    check_submission,
)

Strict = Annotated[bool, Query(description="If the request deserves a warning, refuse it.")]
Key = Annotated[str | None, Header(description="Random. A repeat with it starts no other crawl.")]

router = APIRouter(prefix="/api")


@router.post("/crawls", **documented(Started, takes="NewCrawl", status=201))
def start_crawl(
    body: Body,
    fleet: TheFleet,
    settings: TheSettings,
    strict: Strict = False,
    idempotency_key: Key = None,
) -> Response:
    """Start a crawl, as `dcrawl submit` does."""
    return _start(fleet, check_submission(body, settings.public_only), strict, idempotency_key)


@router.post("/crawls/{name}/again", **documented(Started, takes="Repetition", status=201))
def run_again(
    name: str,
    body: Body,
    fleet: TheFleet,
    settings: TheSettings,
    strict: Strict = False,
    idempotency_key: Key = None,
) -> Response:
    """Start a new crawl with this one's seeds and options, but for the options that are given."""
    with fleet.connected() as client:
        submission = check_repetition(body, client.get(name), settings.public_only)
    return _start(fleet, submission, strict, idempotency_key)


@router.patch("/crawls/{name}", **documented(Adjusted, takes="Changes"))
def adjust_crawl(
    name: str, body: Body, fleet: TheFleet, settings: TheSettings, strict: Strict = False
) -> Response:
    """Change the options that are given, or raise a limit. Null restores a default."""

    def adjust(crawl: CrawlClient) -> Adjusted:
        changes = check_changes(body, crawl.entry, settings.public_only)
        _heed(changes.warnings, strict)
        control.adjust(crawl, changes.options)
        if changes.exclude or changes.readmit:
            control.edit_exclusions(crawl, changes.exclude, changes.readmit)
        options = crawl.options()
        return Adjusted(options.without_secrets(), options.secrets(), changes.warnings)

    return answer(run_command(fleet, name, adjust))


@router.post("/crawls/{name}/seeds", **documented(SeedsAdded, takes="MoreSeeds"))
def add_seeds(
    name: str, body: Body, fleet: TheFleet, settings: TheSettings, strict: Strict = False
) -> Response:
    """Add seeds to a crawl that is running or done, as `dcrawl add` does."""

    def add(crawl: CrawlClient) -> SeedsAdded:
        seeds = check_addition(body, crawl.options(), settings.public_only)
        _heed(seeds.problems, strict)
        added = adding.add(crawl, seeds.rows, must_be_public=settings.public_only)
        return SeedsAdded(
            **asdict(fleet.status(name)),
            warnings=seeds.problems,
            seeds=added.seeds,
            new_sites=added.new_sites,
        )

    return answer(run_command(fleet, name, add))


@router.post("/matches", **documented(Matches, takes="Patterns"))
def try_patterns(body: Body, fleet: TheFleet, crawl: str | None = None) -> Response:
    """Which URLs each pattern matches, of the `crawl` or of earlier crawls of the given seeds."""
    for name in body.keys() - {"patterns", *SEED_FIELDS}:
        raise InvalidOption(name, "cannot be given with patterns")
    patterns = validators.checked("patterns", body.get("patterns"), validators.patterns)
    seeds = []
    with contextlib.suppress(InvalidInput, HttpError):  # they may not have been typed yet
        seeds = seeds_of(read_seeds(body).rows)
    with fleet.connected() as client:
        urls = urls_around(seeds, client) if crawl is None else urls_of_crawl(client.get(crawl))
        return answer(find_matches(patterns, urls))


def _start(fleet: Fleet, submission: Submission, strict: bool, key: str | None) -> Response:
    rows, options, name, warnings = submission
    _heed(warnings, strict)
    with fleet.connected() as client:
        try:
            name = client.submit(seeds_of(rows), options, name, rows=rows, key=key).name
        except AlreadySubmitted as error:
            name, warnings = error.name, [*warnings, str(error)]
        if warning := client.store.eviction_warning():
            warnings = [*warnings, warning]
    started = Started(**asdict(fleet.status(name)), warnings=warnings)
    return answer(started, 201, {"Location": f"/api/crawls/{quote(name)}"})


def _heed(warnings: Sequence[str], strict: bool) -> None:
    if strict and warnings:
        raise HttpError(409, "nothing was done, because of the warnings", warnings=warnings)
