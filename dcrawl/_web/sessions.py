"""What a URL shows of a visitor's session: its id, or that a request would end it."""

import re
from collections import Counter
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING
from urllib.parse import unquote

from dcrawl._web.hash_routes import without_route
from dcrawl._web.params import ParamFilter
from dcrawl._web.urls import origin_of

if TYPE_CHECKING:  # it is slow to import, and the parser process has no other need of it
    from dcrawl._model.options import Options

_without_id_parameters = ParamFilter(
    ["jsessionid", "phpsessid", "aspsessionid*", "cfid", "cftoken", "oscsid", "zenid"]
)
_ASP_NET_SEGMENT = re.compile(r"/\(S\([a-z0-5]{24}\)\)(?=/)")
# These names also number stories and talks, so the value must look like a session's too.
_LIKELY_ID = re.compile(
    r"[?&;](sid|sessid|session_?id)=([0-9a-f]{32}|[0-9a-v]{26})(?![^&;#])", re.I
)
# A menu leads to several pages, a few times each. A list of stories has many ids at one address.
_MIN_TARGETS = 3
_MAX_LINKS_PER_TARGET = 3  # on average

_SIGN_OUT = re.compile(
    r"""(?<=[/?&;=:.!]) (?<![?&][qs]=) (?<![?&]query=) (?<![?&]search=)
        (?: (?:account|admin|auth|customer|do|member|my|saml|sso|user|wp
              | j_spring_security | j_security) [-_]? )?
        (?: (?:log|sign) [-_]? (?:out|off) | end[-_]?session | sessions?/(?:destroy|end)
          | abmelden | abmeldung | ausloggen | d[eé]connexion | uitloggen | cerrar[-_]?sesi[oó]n )
        (?: [-_]? (?:action|all|confirm|handler|now|oidc|page|servlet|user) )?
        (?![^/?&;=.\#])""",
    re.IGNORECASE | re.VERBOSE,
)


def signs_out(url: str) -> bool:
    """Whether a segment or parameter of the normalised `url` is a word such as `logout`."""
    return _SIGN_OUT.search(unquote(url[len(origin_of(url)) :])) is not None


def tidier_for(options: "Options") -> Callable[[str], str]:
    """Return what takes off a seed or a redirect's target all that the crawl ignores."""
    drop = ParamFilter(options.ignore_param)

    def tidy(url: str) -> str:
        url = url if options.hash_routes else without_route(url)
        return drop(url if options.ignore_traps else without_session_id(url))

    return tidy


def without_session_id(url: str) -> str:
    """Remove from a normalised URL what can only be a session id."""
    return _without_id_parameters(_ASP_NET_SEGMENT.sub("", url)) if may_have_id(url) else url


def without_session_ids(links: list[str]) -> list[str]:
    """Remove the session ids from one response's links, and then any repeats."""
    if not may_have_id(" ".join(links)):
        return links
    return list(dict.fromkeys(session_free_urls(links).values()))


def session_free_urls(links: list[str]) -> dict[str, str]:
    """Map each of one response's links to what it is without its session id.

    Where a likely id is all that tells two links apart, it names content, and stays on all links
    to that path. The exception is a site that makes up a new id for each link.
    """
    plain = {link: without_session_id(link) for link in links}
    shortened = {url: _without_likely_id(url) for url in plain.values()}
    spellings = Counter(short for url, short in shortened.items() if short != url)
    content = {_before_parameters(short) for short, count in spellings.items() if count > 1}
    if content and _has_new_id_on_each_link(shortened):
        content.clear()
    return {
        link: url if _before_parameters(shortened[url]) in content else shortened[url]
        for link, url in plain.items()
    }


def _has_new_id_on_each_link(shortened: dict[str, str]) -> bool:
    """Whether no id comes twice, and they are spread over most of the site's linked paths.

    `shortened` maps each link to what is left of it without its likely id.
    """
    ids = [found[2] for url in shortened if (found := _LIKELY_ID.search(url))]
    targets = {short for url, short in shortened.items() if short != url}
    origins = set(map(origin_of, targets))
    paths = {
        _before_parameters(short) for short in shortened.values() if origin_of(short) in origins
    }
    return (
        len(set(ids)) == len(ids) <= _MAX_LINKS_PER_TARGET * len(targets)
        and len(targets) >= _MIN_TARGETS
        and len(set(map(_before_parameters, targets))) > len(paths) / 2
    )


def _before_parameters(url: str) -> str:
    return url.partition("?")[0]


def _without_likely_id(url: str) -> str:
    found = _LIKELY_ID.search(url)
    return _filter_of(found[1].lower())(url) if found else url


@cache
def _filter_of(name: str) -> ParamFilter:
    return ParamFilter([name])


def may_have_id(text: str) -> bool:
    """A quick test for a session id, which most links fail."""
    if "=" not in text:
        return "(S(" in text
    text = text.lower()
    return "id=" in text or "sessionid" in text or "cftoken" in text or "(s(" in text
