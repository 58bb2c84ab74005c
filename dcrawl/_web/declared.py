"""The pages that a response names without linking to them: in `link` elements, and in headers."""

import re
from collections.abc import Iterator, Mapping

from dcrawl._web.mime import may_be_page

_PAGE_RELATIONS = {"next", "prev", "previous", "canonical"}

# RFC 8288: `<url>; name=value; name="value", <url>…`
_LINK = re.compile(r"""<([^<>]*+)>((?:[^",<]++|"(?:\\.|[^"\\])*+")*+)""")
_PARAMETER = re.compile(r""";\s*+([\w*-]++)\s*+=\s*+(?:"((?:\\.|[^"\\])*+)"|([^\s;]*+))""")
_REFRESH = re.compile(
    r"""\s*+ [\d.]++ (?=[\s;,]) \s*[;,]?\s* (?:url\s*=\s*)? (?: "([^"]*) | '([^']*) | (.*) )""",
    re.ASCII | re.IGNORECASE | re.DOTALL | re.VERBOSE,
)


def names_a_page(link: Mapping[str, str | None]) -> bool:
    """Whether a link's attributes name the next, previous, canonical or a translated page."""
    relations = (link.get("rel") or "").lower().split()
    if "alternate" in relations and link.get("hreflang"):
        return may_be_page(link.get("type"))  # a feed may have a language too
    return not _PAGE_RELATIONS.isdisjoint(relations)


def declared_in_headers(headers: Mapping[str, str]) -> Iterator[str]:
    """Yield the targets of `Refresh` and `Link`, as they are written."""
    if target := refresh_target(headers.get("refresh", "")):
        yield target
    yield from (target for target, link in links_in_headers(headers) if names_a_page(link))


def canonical_in_headers(headers: Mapping[str, str]) -> str | None:
    for target, link in links_in_headers(headers):
        if "canonical" in link.get("rel", "").lower().split():
            return target
    return None


def links_in_headers(headers: Mapping[str, str]) -> Iterator[tuple[str, dict[str, str]]]:
    """Yield each target of `Link`, with its parameters."""
    for target, parameters in _LINK.findall(headers.get("link", "")):
        found = _PARAMETER.findall(parameters)
        yield target, {name.lower(): quoted or bare for name, quoted, bare in reversed(found)}


def refresh_target(refresh: str) -> str | None:
    """Return the URL in a value such as `0; url=/next`. With none, the page only reloads itself."""
    match = _REFRESH.match(refresh)
    return "".join(match.groups("")) or None if match else None
