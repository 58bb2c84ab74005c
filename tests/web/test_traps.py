from collections import Counter, deque
from datetime import date, timedelta
from itertools import combinations, product

import pytest
from hypothesis import given

from dcrawl._web.traps import MAX_URL_LENGTH, family_of, trap_in
from dcrawl._web.urls import normalize
from tests.web.strategies import jumbles

SITE = "http://site.test"
TODAY = date.today()


@pytest.mark.parametrize(
    "target",
    [
        "/api/v1/api/",
        "/2020/01/01/01/01/01/",
        "/a/a/a/a/aaaa.html",
        "/store/0/0/0/0/0/0/0/7",
        "/tiles/1/1/1/1.png",
        "/maven2/org/acme/tools/acme/tools/1.0/tools-1.0.jar",
        "/com/acme/cloud/db/v1/core/src/com/acme/cloud/db/v1/core/A.java",
        "/node_modules/a/node_modules/b/node_modules/c/node_modules/d",
        "/login?next=%2Fsso%3Fto%3D%252Fa%253Fb%253D%25252F",
        "/compare?" + "&".join(f"id={n}" for n in range(30)),
    ],
)
def test_honest_urls_are_no_trap(target):
    assert trap_in(SITE + target) is None


@pytest.mark.parametrize(
    "target",
    [
        "/docs/site" * 4,
        "/a" * 6,
        "/1" * 11,
        "/" * 7,
        "/css/js/js/css/js/css/css/",
        "/?" + "&lang=en" * 6,
        "/?" + "&".join(f"page={n}" for n in range(51)),
        "/login" + "?next=/login" * 6,
        "/login?next=%2525252Flogin",
        "/?a=1&amp;amp;amp;amp;b=2",
    ],
)
def test_what_repeats_is_a_trap(target):
    assert trap_in(SITE + target) == "repeating_path"


def test_an_overlong_url_is_a_trap():
    longest = f"{SITE}/".ljust(MAX_URL_LENGTH, "x")
    assert (trap_in(longest), trap_in(longest + "x")) == (None, "long_url")


class Budgets:
    def __init__(self):
        self.spent = Counter()

    def admit(self, target):
        family = family_of(SITE + target)
        self.spent[family] += 1
        return family is None or self.spent[family] <= family[1]


def pages_of_calendar(template, days):
    """Follows the links to the next and the previous page for as long as it is let."""
    budgets, pages = Budgets(), 0
    queue = deque([(TODAY, days), (TODAY - timedelta(days), -days)])
    while queue and pages < 30_000:
        day, step = queue.popleft()
        if budgets.admit(template.format(day)):
            pages += 1
            queue.append((day + timedelta(step), step))
    return pages


@pytest.mark.parametrize(
    ("template", "days"),
    [
        ("/calendar/{0.year}/{0.month}", 31),
        ("/calendar/{0.year}", 366),
        ("/cal/{0:%Y%m%d}.html", 1),
        ("/events/{0}/?view=day", 1),
        ("/?date={0}&room=4", 1),
        ("/index.php?y={0.year}&m={0.month}&sid={0:%j}", 31),
        ("/show?tx[year]={0.year}&tx[month]={0.month}", 31),
        ("/rooms/{0:%Y/%m}/", 31),
    ],
)
def test_a_calendar_ends(template, days):
    assert pages_of_calendar(template, days) <= 3_100


@pytest.mark.parametrize("template", ["/{0:%Y/%m/%d}/", "/archive?date={0}", "/news/events/{0}"])
def test_an_archive_of_thirty_years_fits_its_budget(template):
    [(_, budget)] = {family_of(SITE + template.format(TODAY - timedelta(n))) for n in (0, 11_000)}
    assert budget > 11_000


@pytest.mark.parametrize(
    "target",
    [
        "/about",
        "/2004/05/06/a-story",
        "/item/2020",
        "/item/20200101",
        "/tiles/12/2048/1361.png",
        "/?id=2020-01-01",
        "/?id=2020&year=2020&lang=en",
        "/?id=7&color=red&size=m",
        "/?nr=54321&shop=1001&view=full",
        "/brand/acme/color/red/size/m/item-7",
        "/w/index.php?title=A&action=history&year=2020&month=5",
        "/w/index.php?title=A&type=revision&diff=1234&oldid=1200",
        "/viewtopic.php?f=2&t=3&start=15&sid=ab",
    ],
)
def test_ordinary_urls_have_no_family(target):
    assert family_of(SITE + target) is None


@pytest.mark.parametrize(
    "template",
    [
        "/?productId={}&color=red&size=m&sort=asc",
        "/?nr={}&a=1&b=2&c=3",
        "/viewtopic.php?f=2&t={}&st=0&sk=t&sd=a",
        "/w/index.php?title=Special:WhatLinksHere/{}&hidelinks=1&hideredirs=1&hidetrans=1",
        "/calendar?event_id={}&date=2020-01-01",
    ],
)
def test_two_items_never_share_a_budget(template):
    assert family_of(SITE + template.format(2020)) != family_of(SITE + template.format(2021))


@pytest.mark.parametrize(
    ("start", "names", "form", "between"),
    [
        ("/shop?page=2&", "color size brand_id price sort", "{}={}00", "&"),
        ("/shop?", "a b c e g", "{}=v{}", "&"),
        ("/shop?with=", "a b c e g", "{}{}", ","),
        ("/shop/", "color size brand price sort", "{}/{}", "/"),
    ],
)
def test_combinations_of_filters_share_a_budget(start, names, form, between):
    families = {
        family_of(SITE + start + between.join(map(form.format, chosen, values)))
        for count in (3, 4)
        for chosen in combinations(names.split(), count)
        for values in product("12", repeat=count)
    }
    [(_, budget)] = families
    assert budget < 10_000


@given(jumbles("/", "?", "&", "=", "calendar/", "2020", "-01", "year", "color", ",", "%", "id"))
def test_any_url_gets_a_verdict(target):
    url = normalize(f"{SITE}/{target}".encode(errors="replace").decode())
    assert trap_in(url) in (None, "repeating_path")
    assert (family := family_of(url)) is None or SITE in family[0]
