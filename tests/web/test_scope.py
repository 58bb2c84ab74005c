import pytest

from dcrawl._model.options import Options
from dcrawl._web.scope import Scope, group_into_sites


def scope_of(seed, **options):
    options = Options.parse(options)
    [site] = group_into_sites([seed], options.scope)
    return Scope(site.hostname, site.roots, site.may_adopt_twin, options)


@pytest.mark.parametrize(
    ("kind", "seed", "url", "refusal"),
    [
        ("host", "https://a.test/", "http://a.test:8080/x", None),
        ("host", "https://a.test/", "https://www.a.test/", "off_site"),
        ("host", "https://a.test/", "https://a.test.b.test/", "off_site"),
        ("origin", "https://a.test/x", "https://a.test/y", None),
        ("origin", "https://a.test/", "http://a.test/", "scope"),
        ("origin", "https://a.test/", "https://a.test:8443/", "scope"),
        ("subdomains", "https://www.a.test/", "https://x.y.a.test/", None),
        ("subdomains", "https://www.a.test/", "https://a.test/", None),
        ("subdomains", "https://a.test/", "https://nota.test/", "off_site"),
        ("subdomains", "https://x.a.test/", "https://a.test/", "off_site"),
        ("prefix", "https://a.test/docs/", "https://a.test/docs/x/y?z", None),
        ("prefix", "https://a.test/docs/index.html", "https://a.test/docs/x", None),
        ("prefix", "https://a.test/docs", "https://a.test/docs/x", None),
        ("prefix", "https://a.test/docs", "https://a.test/docs-old/", "scope"),
        ("prefix", "https://a.test/docs/", "https://a.test/?next=/docs/", "scope"),
    ],
)
def test_what_belongs_to_a_site(kind, seed, url, refusal):
    assert scope_of(seed, scope=kind).reason_to_skip(url) == refusal


def test_exclude_beats_include_and_seeds_are_exempt_from_both():
    scope = scope_of("https://a.test/", include="/docs/", exclude=[r"\.pdf$"])
    urls = "https://a.test/docs/x", "https://a.test/docs/x.pdf", "https://a.test/x"
    assert [scope.reason_to_skip(url) for url in urls] == [None, "exclude", "include"]
    assert [scope.reason_to_skip(url, is_seed=True) for url in urls] == [None] * 3


def test_with_subdomains_in_scope_no_two_sites_overlap():
    seeds = ["https://blog.a.test/", "https://www.a.test/", "https://x.b.test/"]
    sites = group_into_sites(seeds, "subdomains")
    assert {site.hostname: site.seeds for site in sites} == {
        "a.test": seeds[:2],
        "x.b.test": seeds[2:],
    }
