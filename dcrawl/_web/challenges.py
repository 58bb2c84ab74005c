"""Recognises the pages with which firewalls and CDNs answer a visitor whom they take for a bot."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from dcrawl._web.document import Document
from dcrawl._web.html import tree_of

# A challenge says little and leads hardly anywhere, so most pages are never searched.
_MOST_LINKS = 10
MAX_CHALLENGE_BYTES = 512 * 1024
_MOST_TEXT_BYTES = 2000

# Sent only with a challenge or a block.
_HEADERS = {
    "cf-mitigated": "Cloudflare",
    "x-amzn-waf-action": "AWS WAF",
    "x-vercel-mitigated": "Vercel",
    "x-dd-b": "DataDome",
    "sg-captcha": "SiteGround",
}
_REDIRECTS = re.compile(
    r"https?://(?:(?P<Radware>validate\.perfdrive\.com/)|(?P<DataDome>[\w.]+\.captcha-delivery\.com/)"
    r"|[^/]+/(?:(?P<SiteGround>\.well-known/sgcaptcha)|(?P<Anubis>\.within\.website/)))"
)


class _Sign(NamedTuple):
    vendor: str
    marker: bytes
    # None: any title, but the marker must be in the page's code. An article has it in its text.
    # "": the page must be blank, with neither title nor text.
    title: str | None = None


# These vendors also add scripts and captchas to ordinary pages. None of those is a sign.
_SIGNS = (
    _Sign("Cloudflare", b"_cf_chl_opt"),
    _Sign("Cloudflare", b"/orchestrate/chl_page/"),
    _Sign("Cloudflare", b"cf-browser-verification"),
    _Sign("Cloudflare", b"/cdn-cgi/challenge-platform/", "Just a moment..."),
    _Sign("Cloudflare", b"JavaScript and cookies", "Just a moment..."),
    _Sign("Cloudflare", b"Checking ", "Just a moment..."),
    _Sign("Cloudflare", b"Cloudflare", "Attention Required! | Cloudflare"),
    _Sign("AWS WAF", b"window.gokuProps"),
    _Sign("AWS WAF", b"awswaf.com", "Human Verification"),
    _Sign("Akamai", b"sec-if-cpt-container"),
    _Sign("Akamai", b"/_sec/cp_challenge/"),
    _Sign("Akamai", b"bm-verify="),
    _Sign("Akamai", b"edgesuite", "Access Denied"),
    _Sign("Anubis", b"anubis_challenge"),
    _Sign("Azure WAF", b"/.azwaf/"),
    _Sign("DataDome", b"captcha-delivery.com"),
    _Sign("DDoS-Guard", b"/ddos-guard/js-challenge"),
    _Sign("DDoS-Guard", b"Checking your browser", "DDoS-Guard"),
    _Sign("F5", b'window["bobcmn"]', ""),
    _Sign("F5", b"Your support ID is", "Request Rejected"),
    _Sign("Fastly", b"/_fs-ch-", "Client Challenge"),
    _Sign("HUMAN", b"px-captcha"),
    _Sign("Imperva", b"Incapsula incident ID"),
    _Sign("Imperva", b"/_Incapsula_Resource", ""),
    _Sign("Imperva", b"think you were a bot", "Pardon Our Interruption"),
    _Sign("Imunify360", b"is being verified", "One moment, please..."),
    _Sign("Kasada", b"KPSDK", ""),
    _Sign("SiteGround", b"/.well-known/sgcaptcha"),
    _Sign("Sucuri", b"sucuri_cloudproxy_js"),
    _Sign("Sucuri", b"sucuri.net", "Sucuri WebSite Firewall - Access Denied"),
    _Sign("Vercel", b"Vercel", "Vercel Security Checkpoint"),
)
_IN_CODE = [sign for sign in _SIGNS if sign.title is None]
_TITLES = {sign.title for sign in _SIGNS}

# A site's own challenge has a captcha, says why, and asks for nothing else.
_CAPTCHA = ".g-recaptcha, .h-captcha, .cf-turnstile, [src*=captcha i], input[name*=captcha i]"
_OTHER_FIELD = (
    ":is(input, textarea, select):not([name*=captcha i], [type=hidden i], [type=submit i])"
)
_ASKS_FOR_A_HUMAN = re.compile(
    r"are you (?:an? )?(?:human|robot|bot)\b|you(?: are|.re) (?:(?:a )?human|not a (?:ro)?bot)"
    r"|(?:human|bot) (?:verification|check)|security check"
    r"|(?:unusual|automated) (?:traffic|requests)",
    re.IGNORECASE,
)

# The titles of walls whose vendor leaves no sign.
_WALL_TITLE = re.compile(
    r"(?:(?:just a|one) moment(?:, please)?|checking your browser.*|attention required.*"
    r"|(?:please )?verify (?:that )?you(?: are|.re) (?:a )?human|are you (?:an? )?(?:human|robot)"
    r"|(?:(?:ro)?bot|browser|security) check|(?:human|bot|browser) verification|ddos protection.*)"
    r"[ .…!?]*",
    re.IGNORECASE,
)
_FIREWALL_SERVERS = "cloudflare", "ddos-guard", "sucuri"


def is_title_of_a_wall(title: str | None) -> bool:
    """Whether it asks visitors to wait, or to prove that they are human."""
    return _WALL_TITLE.fullmatch(title or "") is not None


def is_wall_of_another_site(
    status: int | None, headers: Mapping[str, str], title: str | None
) -> bool:
    """Whether a check may have met a wall. To doubt a link costs less than to drop a page."""
    is_firewall = headers.get("server", "").lower().startswith(_FIREWALL_SERVERS)
    return (status == 503 and is_firewall) or is_title_of_a_wall(title)


def challenger_in_head(headers: Mapping[str, str], redirect_to: str | None) -> str | None:
    """Return the vendor whose challenge or block page the response's head announces, if any."""
    for name, vendor in _HEADERS.items():
        if name in headers:
            return vendor
    match = _REDIRECTS.match(redirect_to) if redirect_to else None
    return match.lastgroup if match else None


def challenger_in_page(document: Document, markup: bytes) -> str | None:
    """Return the vendor whose challenge or block page this is, if it is one."""
    is_brief = len(document.links) <= _MOST_LINKS and document.text_size <= _MOST_TEXT_BYTES
    if not is_brief or len(markup) > MAX_CHALLENGE_BYTES:
        return None
    title = document.title or ""
    for sign in _SIGNS if title in _TITLES else _IN_CODE:
        if sign.marker in markup and sign.title in (None, title) and _is_challenge(markup, sign):
            return sign.vendor
    may_have_captcha = b"aptcha" in markup or b"cf-turnstile" in markup
    return "A captcha" if may_have_captcha and _is_bare_captcha(document, markup) else None


def _is_bare_captcha(document: Document, markup: bytes) -> bool:
    tree = tree_of(markup)
    if not tree.css_first(_CAPTCHA) or tree.css_first(_OTHER_FIELD):
        return False
    tree.strip_tags(["script", "style"])
    is_about_captchas = "captcha" in (document.base or "").lower()
    return not is_about_captchas and _ASKS_FOR_A_HUMAN.search(tree.text(separator=" ")) is not None


def _is_challenge(markup: bytes, sign: _Sign) -> bool:
    if sign.title:
        return True
    tree = tree_of(markup)
    tree.strip_tags(["link"])  # any page may prepare a connection to the vendor
    if sign.marker.decode() not in (tree.html or ""):
        return False
    # An article may also link to what it describes, or sum itself up in its head.
    described = [node.html or "" for node in tree.css("a, meta[name], meta[property]")]
    tree.strip_tags(["script", "style", "iframe"])
    text = tree.text().strip()
    if sign.title == "":
        return not text
    return sign.marker.decode() not in "".join([text, *described])
