"""Recognises the answers with which a site asks for a login, in place of the page."""

import re
from urllib.parse import parse_qsl, urlsplit

from dcrawl._web.document import Document
from dcrawl._web.html import tree_of

_LOG_IN = (
    r"(?:log|sign)[-_ ]?[io]n|anmeld(?:en|ung)|einloggen|inloggen|connexion|se[- ]connecter"
    r"|iniciar[-_ ]sesi[oó]n|accedi|entrar"
)
# Anywhere in a URL, these show that a login form is to be expected there.
_ABOUT_LOGINS = re.compile(
    rf"(?:{_LOG_IN}|(?:log|sign)[-_]?(?:out|off|up)|password|authori[sz]e|authenticate"
    r"|sessions?/new|(?<![a-z])(?:sso|saml2?|o?auth2?)|(?<![a-z-])register)(?![a-z])",
    re.IGNORECASE,
)
_LOGIN_PATH = re.compile(
    rf"/(?:(?:wp-|user|service)?(?:{_LOG_IN})|sso|auth(?:orize|enticate)?|sessions?/new)"
    r"(?:\.\w+)?/?(?:;|$)",
    re.IGNORECASE,
)
_LOGIN_HOST = re.compile(r"(?:login|signin|sso|auth|idp)\.")
_RETURN_PARAM = re.compile(r"next|continue|destination|came_from|re(?:turn|dir)\w*", re.IGNORECASE)
_SAYS_LOG_IN = re.compile(rf"\b(?:{_LOG_IN})\b", re.IGNORECASE)
_PASSWORD_FIELD = re.compile(rb"""=\s*["']?[Pp]assword["'\s/>]""")
_NAME_FIELD = "input:not([type]), input[type=text i], input[type=email i], input[type=tel i]"
_NOT_CONTENT = "script, style, header, nav, aside, footer, dialog, [role=dialog], [hidden]"

# What a login page may have beside its form, in characters; more if its heading names it as one.
_MOST_TEXT, _MOST_TEXT_IF_NAMED = 100, 1500
_MOST_LINKS = 3


def is_login_redirect(url: str, target: str) -> bool:
    """Whether a redirect sends the visitor off to log in."""
    here, there = urlsplit(url), urlsplit(target)
    if _is_about_logins(url):
        return False
    if _LOGIN_PATH.search(there.path):
        return True
    if there.netloc != here.netloc and _LOGIN_HOST.match(there.netloc):
        return True
    ways_back = (value for name, value in parse_qsl(there.query) if _RETURN_PARAM.fullmatch(name))
    return here.path != there.path and any(
        way in (url, url.removeprefix(f"{here.scheme}://{here.netloc}")) for way in ways_back
    )


def is_login_form(url: str, document: Document, markup: bytes) -> bool:
    """Whether the page is a login form and little else, at a URL that promised something else."""
    if not _PASSWORD_FIELD.search(markup):
        return False
    if _is_about_logins(url):
        return False
    tree = tree_of(markup)
    for node in reversed(tree.css(_NOT_CONTENT)):  # the inner ones first
        node.decompose()
    # A form that changes a password asks for several, and one that confirms it asks for no name.
    passwords = tree.css("input[type=password i]")
    if len(passwords) != 1 or passwords[0].attrs.sget("autocomplete") == "new-password":
        return False
    heading = tree.css_first("h1, h2")
    is_named = _SAYS_LOG_IN.search(f"{document.title or ''} {heading.text() if heading else ''}")
    text = "".join(tree.body.text().split()) if tree.body else ""
    if is_named:
        return len(text) <= _MOST_TEXT_IF_NAMED
    is_bare = len(text) <= _MOST_TEXT and len(tree.tags("a")) <= _MOST_LINKS
    return is_bare and tree.css_first(_NAME_FIELD) is not None


def _is_about_logins(url: str) -> bool:
    parts = urlsplit(url)
    return _ABOUT_LOGINS.search(f"{parts.path}?{parts.query}") is not None
