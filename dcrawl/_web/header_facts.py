"""What a response's headers add to its record, so that a later 304 can be checked against it.

A fact is a kind and a value, as in `robots: noindex`, `declared: URL` or `language: de`.
"""

from collections.abc import Iterable, Mapping

from dcrawl._model.options import Options
from dcrawl._model.page import Page
from dcrawl._web.declared import canonical_in_headers
from dcrawl._web.directives import header_directives, header_forbids_following
from dcrawl._web.urls import redirect_target


def note(page: Page, kind: str, values: Iterable[str]) -> None:
    facts = [*(page.from_headers or ()), *(f"{kind}: {value}" for value in values)]
    page.from_headers = list(dict.fromkeys(facts)) or None


def noted(page: Page, kind: str) -> set[str]:
    facts = (fact.partition(": ") for fact in page.from_headers or ())
    return {value for its_kind, _, value in facts if its_kind == kind}


def directives_in(headers: Mapping[str, str], options: Options) -> list[str]:
    """Return the directives of `X-Robots-Tag` that a record shows under these options."""
    tag, agent = headers.get("x-robots-tag", ""), options.user_agent
    directives = filter(None, map(str.strip, header_directives(tag, agent)))
    forbids = options.nofollow and header_forbids_following(tag, agent)
    return [*(directives if options.audit else ()), *(["nofollow"] if forbids else ())]


def canonical_in(headers: Mapping[str, str], url: str) -> str | None:
    """Return the canonical URL that `Link` gives the page at this URL."""
    target = canonical_in_headers(headers)
    return None if target is None else redirect_target(target, url)


def language_in(headers: Mapping[str, str]) -> str | None:
    """Return the first language of `Content-Language`."""
    languages = headers.get("content-language", "").replace(",", " ").split()
    return languages[0] if languages else None
