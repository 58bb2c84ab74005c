"""What a URL shows of a visitor's session: its id, or that a request would end it."""

import re
from collections import Counter
from collections.abc import Callable
from functools import cache
from urllib.parse import unquote

from dcrawl._model.options import Options
from dcrawl._web.params import ParamFilter
from dcrawl._web.urls import origin_of

_without_id_parameters = ParamFilter(
    ["jsessionid", "phpsessid", "aspsessionid*", "cfid", "cftoken", "oscsid", "zenid"]
)
_ASP_NET_SEGMENT = re.compile(r"/\(S\([a-z0-5]{24}\)\)(?=/)")
# These names also number stories and talks, so the value must look like a session's too.
_LIKELY_ID = re.compile(
    r"[?&;](sid|sessid|session_?id)=(?:[0-9a-f]{32}|[0-9a-v]{26})(?![^&;])", re.I
)

_SIGN_OUT = re.compile(
    r"""(?<=[/?&;=:.!]) (?<![?&][qs]=) (?<![?&]query=) (?<![?&]search=)
        (?: (?:account|admin|auth|customer|do|member|my|saml|sso|user|wp) [-_]? )?
        (?: (?:log|sign) [-_]? (?:out|off) | end[-_]?session | sessions?/(?:destroy|end)
          | abmelden | abmeldung | ausloggen | d[eé]connexion | uitloggen | cerrar[-_]?sesi[oó]n )
        (?: [-_]? (?:action|all|handler|now|page|servlet|user) )?
        (?![^/?&;=.])""",
    re.IGNORECASE | re.VERBOSE,
)


def signs_out(url: str) -> bool:
    """Whether a segment or parameter of the normalised `url` is a word such as `logout`."""
    return _SIGN_OUT.search(unquote(url[len(origin_of(url)) :])) is not None


def tidier_for(options: Options) -> Callable[[str], str]:
    """Return what takes ignored parameters and session ids off a seed or a redirect's target."""
    drop = ParamFilter(options.ignore_param)
    return drop if options.ignore_traps else lambda url: drop(without_session_id(url))


def without_session_id(url: str) -> str:
    """Remove from a normalised URL what can only be a session id."""
    return _without_id_parameters(_ASP_NET_SEGMENT.sub("", url)) if _may_have_id(url) else url


def without_session_ids(links: list[str]) -> list[str]:
    """Remove the session ids from one response's links, and then any repeats.

    A response has one session. So a likely id stays if it is all that tells two links apart.
    """
    if not _may_have_id(" ".join(links)):
        return links
    shortened = {url: _without_likely_id(url) for url in map(without_session_id, links)}
    spellings = Counter(short for url, short in shortened.items() if short != url)
    return list(dict.fromkeys(s if spellings[s] == 1 else url for url, s in shortened.items()))


def _without_likely_id(url: str) -> str:
    found = _LIKELY_ID.search(url)
    return _filter_of(found[1].lower())(url) if found else url


@cache
def _filter_of(name: str) -> ParamFilter:
    return ParamFilter([name])


def _may_have_id(text: str) -> bool:
    """A quick test that most links fail."""
    if "=" not in text:
        return "(" in text
    text = text.lower()
    return "id=" in text or "sessionid" in text or "cftoken" in text or "(s(" in text
