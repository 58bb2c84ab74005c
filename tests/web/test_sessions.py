import pytest

from dcrawl._web.sessions import signs_out, without_session_id, without_session_ids

SITE = "http://logout.test"
TOKEN, OTHER = "0123456789abcdef" * 2, "fedcba9876543210" * 2


@pytest.mark.parametrize(
    "path",
    [
        *("/logout", "/users/sign_out", "/Account/LogOff/", "/logout.php?t=1", "/doLogout.do"),
        *("/wp-login.php?action=logout&n=1", "/?logout", "/?q=user/logout", "/?r=site%2Flogout"),
        *("/my-account/customer-logout/", "/wiki/Special:UserLogout", "/d%C3%A9connexion"),
        *("/j_spring_security_logout", "/logout_confirm", "/signout-oidc"),
    ],
)
def test_urls_that_sign_out(path):
    assert signs_out(SITE + path)


@pytest.mark.parametrize(
    "path",
    ["/", "/blog/how-to-log-out", "/logout-tips", "/design-off", "/catalogoff", "/?q=logout"],
)
def test_urls_that_do_not(path):
    assert not signs_out(SITE + path)


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        ("/a;jsessionid=1.node?b=2 /a;JSESSIONID=2?b=2", "/a?b=2"),
        ("/?PHPSESSID=1&p=2 /b?CFID=1&CFTOKEN=2 /c?ASPSESSIONIDQQ=X", "/?p=2 /b /c"),
        ("/(S(lit3py55t21z5v55vlm25s55))/a.aspx", "/a.aspx"),
        (f"/t?t=1&sid={TOKEN} /t?t=2&sid={TOKEN} /t?t=2", "/t?t=1 /t?t=2"),
        ("/story?sid=7 /talk?session_id=keynote", None),
        (f"/story?sid={TOKEN} /story?sid={OTHER}", None),
    ],
)
def test_session_ids_are_removed_and_other_ids_are_not(paths, expected):
    links = without_session_ids([SITE + path for path in paths.split()])
    assert links == [SITE + path for path in (expected or paths).split()]


def with_new_ids(paths):
    """Return the paths as URLs, with a different id in place of each `*`."""
    return [SITE + path.replace("*", f"{n:032x}") for n, path in enumerate(paths.split())]


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        ("/a?sid=* /b?sid=* /c?sid=* /a?SESSID=*", "/a /b /c"),
        ("/?sid=* /a?sid=* /b?sid=* /terms.pdf " * 2, "/ /a /b /terms.pdf"),
        ("/?p=1&sid=* /?p=2&sid=* /?p=3&sid=* /?p=1&sid=*", "/?p=1 /?p=2 /?p=3"),
    ],
)
def test_a_new_id_on_each_link_is_removed(paths, expected):
    elsewhere = [f"http://other.test/{n}" for n in range(9)]
    links = without_session_ids(with_new_ids(paths) + elsewhere)
    assert links == with_new_ids(expected) + elsewhere


@pytest.mark.parametrize(
    "paths",
    [
        "/story?sid=* /talk?sid=* " * 2,
        "/story?sid=* /talk?sid=* /film?sid=* " * 4,
        "/story?sid=* /talk?sid=* /film?sid=* " * 2 + "/ /about /help",
        "/ /story?in=a&sid=* /story?in=a&sid=* /story?in=b&sid=* /story?in=c&sid=*",
        " ".join(f"/{view}?sid={sid}" for view in ("a", "b", "c") for sid in (TOKEN, OTHER)),
    ],
)
def test_ids_of_content_stay(paths):
    assert without_session_ids(with_new_ids(paths)) == with_new_ids(paths)


def test_a_url_alone_loses_only_what_must_be_a_session_id():
    assert without_session_id(f"{SITE}/;jsessionid=1?sid={TOKEN}") == f"{SITE}/?sid={TOKEN}"
