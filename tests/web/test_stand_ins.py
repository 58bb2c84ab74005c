"""Telling challenges and login pages from the pages that they stand in for."""

import pytest

from dcrawl._web.challenges import challenger_in_head, challenger_in_page
from dcrawl._web.document import read_document
from dcrawl._web.html import parse_html
from dcrawl._web.logins import is_login_form, is_login_redirect
from dcrawl._web.notices import MAINTENANCE

SITE = "https://site.test"
PROSE = "<p>Ferns like shade and damp soil, and want little else in winter.</p>" * 4
FORM = "<form method=post><input name=user><input type=password name=secret></form>"
CAPTCHA = "<div class=g-recaptcha></div>"


def parsed(markup):
    html = parse_html("text/html", markup.encode())
    return read_document(SITE + "/", html), html.markup


@pytest.mark.parametrize(
    ("markup", "vendor"),
    [
        ("<title>Un instant…</title><script>window._cf_chl_opt={}</script>", "Cloudflare"),
        ("<title>Just a moment...</title>Enable JavaScript and cookies to go on", "Cloudflare"),
        ("<script src=https://ct.captcha-delivery.com/c.js></script>", "DataDome"),
        ("<iframe src=/x>Request unsuccessful. Incapsula incident ID: 1</iframe>", "Imperva"),
        ("<script src=/_Incapsula_Resource?a=1></script>", "Imperva"),
        ("<title>Denied</title><div id=px-captcha></div>", "HUMAN"),
        ("<title>Request Rejected</title>Your support ID is: 7", "F5"),
        ("<title>Just a moment...</title>Your order is on its way.", None),
        ("<title>Bots</title><p>Look for <code>window._cf_chl_opt</code>.", None),
        ("<title>Bots</title><a href=https://geo.captcha-delivery.com/>A vendor</a>", None),
        ("<title>Shop</title><script src=/_Incapsula_Resource?a=1></script>Pots", None),
        ("<script src=/cdn-cgi/challenge-platform/scripts/jsd/main.js></script>Pots", None),
        ("<title>Write</title><form><div class='g-recaptcha cf-turnstile'></div></form>", None),
        (f"{PROSE * 10}<div id=px-captcha></div>", None),
        ("<link rel=preconnect href=https://ct.captcha-delivery.com>Pots", None),
        (f"<title>Are you a robot?</title><form>{CAPTCHA}<input type=submit></form>", "A captcha"),
        (f"<form><textarea></textarea>Show that you are human {CAPTCHA}</form>", None),
        (f"<form>Vote for this fern {CAPTCHA}</form>", None),
        ("<title>Are you a robot?</title>A captcha would tell.", None),
    ],
)
def test_a_challenge_is_known_by_its_markup(markup, vendor):
    assert challenger_in_page(*parsed(markup)) == vendor


@pytest.mark.parametrize(
    ("path", "markup", "expected"),
    [
        ("/a", "<title>Ferns | Maintenance mode</title>", True),
        ("/a", "<title>Ferns</title><h1>Sorry, we're down for scheduled maintenance!</h1>", True),
        ("/maintenance.html", "<title>Down for maintenance</title>", False),
        ("/a", "<title>Why we were down for maintenance</title>", False),
        ("/a", "<title>Garden maintenance</title>", False),
        ("/a", f"<title>Down for maintenance</title>{PROSE * 4}", False),
    ],
)
def test_a_maintenance_notice_is_known_by_its_heading(path, markup, expected):
    assert MAINTENANCE.is_shown(SITE + path, *parsed(markup)) == expected


def test_a_challenge_is_known_by_a_header_or_a_redirect():
    assert challenger_in_head({"x-amzn-waf-action": "challenge"}, None) == "AWS WAF"
    assert challenger_in_head({}, "https://validate.perfdrive.com/?a=1") == "Radware"
    assert challenger_in_head({"server": "cloudflare", "cf-ray": "1"}, SITE + "/new") is None


@pytest.mark.parametrize(
    ("path", "target", "expected"),
    [
        ("/a", SITE + "/users/sign_in", True),
        ("/a", SITE + "/wp-login.php?reauth=1", True),
        ("/a?b=1", SITE + "/gate?ReturnUrl=%2Fa%3Fb%3D1", True),
        ("/a", "https://sso.company.test/start", True),
        ("/espresso/1", SITE + "/login", True),
        ("/cash-register/1", SITE + "/auth", True),
        ("/signin", SITE + "/login", False),
        ("/logout", SITE + "/login", False),
        ("/a", SITE + "/blog/how-to-login", False),
        ("/a", SITE + "/missing?path=/a", False),
    ],
)
def test_redirects_to_a_login(path, target, expected):
    assert is_login_redirect(SITE + path, target) == expected


@pytest.mark.parametrize(
    ("path", "markup", "expected"),
    [
        ("/a", FORM, True),
        ("/a", f"<title>Sign in</title><nav>{PROSE * 9}</nav>{PROSE}{FORM}", True),
        ("/login?next=/a", FORM, False),
        ("/a", PROSE + FORM, False),
        ("/a", f"<header>{FORM}</header>Pots", False),
        ("/a", "<form><input name=u><input type=password><input type=password></form>", False),
        ("/a", "<form>Really delete it? <input type=password></form>", False),
    ],
)
def test_a_login_form_in_place_of_the_page(path, markup, expected):
    assert is_login_form(SITE + path, *parsed(markup)) == expected
