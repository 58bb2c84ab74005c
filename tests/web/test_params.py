import pytest
from hypothesis import given

from dcrawl._web.params import ParamFilter
from dcrawl._web.urls import normalize
from tests.web.strategies import jumbles

SITE = "http://site.test"
without_tracking = ParamFilter(["utm_*", "jsessionid", "ref[x]"])


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ("/?UTM_source=a&b=%7e+&&utm_x&c", "/?b=%7e+&&c"),
        ("/a?utm_source=a", "/a"),
        ("/a?utm%5Fsource=a&ref[x]=1&ref%5Bx%5D=2&refx=3", "/a?refx=3"),
        ("/a;JSESSIONID=1;v=2/b;jsessionid=3?c", "/a;v=2/b?c"),
        ("/a/b/..;jsessionid=1", "/a/"),
    ],
)
def test_matching_parameters_go(target, expected):
    assert without_tracking(SITE + target) == SITE + expected


@pytest.mark.parametrize("target", ["/?", "/?&", "/utm_a=1", "/?a=utm_b&xutm_c", "/?a=;utm_b=1"])
def test_all_else_stays(target):
    assert without_tracking(SITE + target) == SITE + target


def test_no_globs_match_nothing():
    assert ParamFilter([])(f"{SITE}/;a=1?b=2") == f"{SITE}/;a=1?b=2"


@given(jumbles("?", "&", ";", "=", "/", ".", "utm_a", "utm_a=1", ";jsessionid=1", "%"))
def test_the_result_is_normalised_and_final(target):
    once = without_tracking(normalize(f"{SITE}/{target}".encode(errors="replace").decode()))
    assert once == normalize(once) == without_tracking(once)
