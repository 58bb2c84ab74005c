"""Which URLs CSS, modules and markup make a browser load."""

import pytest

from dcrawl._parsing.asset import parse_asset
from dcrawl._parsing.messages import ParseJob
from dcrawl._web.css import urls_in_css
from dcrawl._web.modules import static_imports
from tests.content.support import enriched

DOCS = "https://example.com/docs/"


@pytest.mark.parametrize(
    ("css", "urls"),
    [
        ("""@import "a"; @IMPORT url(b) screen; @import'c' supports(x:url(no));""", "a b c"),
        ("""p{background:URL( a ),url( "b;{" );cursor:url('c')2 2,auto}""", "a b;{ c"),
        ("""p{b:image-set("a" 1x type("no"),url(b) 2x);c:-webkit-image-set('c' 1x)}""", "a b c"),
        ("""/* url(no) ' */ p{content:"url(no);";b:/* ; url(no) */url(a)}""", "a"),
        ("p{b:url(//h/*x;y);c:url(a\\).png)} q{b:url(b)}/**/", "//h/*x;y a).png b"),
        ("@namespace s url(no); @supports (b:url(no)){p{behavior:url(no);--b:url(a)}}", "a"),
        ("@font-face{src:url(a.eot);src:url(a.eot?#i),local('no'),url(b),url(a.svg#f)}", "b"),
        ("@media print{p{&:hover{b:cross-fade(url(a),url(b))}}}", "a b"),
        ("p{b:\\75rl(a);c:url(\\62 )}", "a b"),
        ("p{b:url(no no);c:'open\n;d:url(a)}", "a"),
        ("<!-- @import 'a'; -->", "a"),
        pytest.param(f"p{{b:url(x) {'9' * 5000};c:{'f(' * 5000}url(a)", "a", id="extremes"),
    ],
)
def test_css(css, urls):
    assert list(urls_in_css(css)) == urls.split()


@pytest.mark.parametrize(
    ("body", "charset", "inherited"),
    [
        ("p{b:url(я)}".encode(), "", None),
        ("p{b:url(я)}".encode("utf-8-sig"), "; charset=koi8-r", "koi8-r"),
        ("p{b:url(я)}".encode("utf-16"), "", None),
        ('@charset "utf-8";p{b:url(я)}'.encode("koi8-r"), "; charset=koi8-r", None),
        ('@charset "koi8-r";p{b:url(я)}'.encode("koi8-r"), "", "windows-1252"),
        ("p{b:url(я)}".encode("koi8-r"), "", "koi8-r"),
    ],
)
def test_the_encoding_of_a_sheet(body, charset, inherited):
    job = ParseJob(f"{DOCS}s.css", f"text/css{charset}", served_in=inherited, asset="css")
    assert parse_asset(job, body).content.assets == [f"{DOCS}%D1%8F"]


@pytest.mark.parametrize(
    ("source", "paths"),
    [
        ("""import"/a";import b,{c as d}from'/b';import*as e from"/c";import f from 'f'""", "abc"),
        ("""import {\n a, // b\n} from /**/ "/a" with {type:"json"}\nexport * from '/b'""", "ab"),
        ("""f(1);export{a as b}from"/a";export * as from from "/b";export {c}; "/n" """, "ab"),
        ("""// import "/n"\n/* import "/n" */ s='import "/n"';import("/n");x.import\n"/n" """, ""),
        ("""s=`import "/n" ${{a:`import "/n"`}} import "/n"`;import "/a" """, "a"),
        ("""r=/[/]import "[/]n"|'/;q=a/b+"/";w=(a)/2/c;import "/a" """, "a"),
        ("""import "/a";if(a)/`/.test(b);s=`;import "/n"`""", "a"),
    ],
)
def test_static_imports(source, paths):
    assert list(static_imports(source)) == [f"/{letter}" for letter in paths]


@pytest.mark.parametrize(
    ("markup", "names"),
    [
        ("<style>@import 'a';</style><p style='b:url(&quot;b&quot;)'><td background=n>", "a b"),
        ("<video src=b poster=a><source src=c><track src=d></video><audio src=e>", "a b c d e"),
        ("<link rel=preload as=image imagesrcset='a 1x,b 2x'><link rel=preconnect href=n>", "a b"),
        ("<svg><use href='#n'/><use xlink:href='a#i'/><image href=b /><a href=n /></svg>", "a b"),
        ("<img data-original=a.png data-lazy=true data-lazy-srcset=b>", "a.png b"),
        ("<p><template shadowrootmode=open><img src=a></template><template><img src=n>", "a"),
        ("<iframe src=n srcdoc='&lt;img src=a>'></iframe>", "a"),
        ("<body background=a><noscript><iframe src=n></iframe></noscript><input src=n>", "a"),
        ("""<style>p{b:url("data:,<a b='url(n)'/>");c:url(data:;n),url(#n),url(),url(a)""", "a"),
        ("<base href=x/><style>p{b:url(a)}</style>", "x/a"),
    ],
)
def test_markup(markup, names):
    assert enriched(markup, assets=True).assets == [DOCS + name for name in names.split()]


def test_roles():
    markup = """<link rel=manifest href=a><script type=module src=b></script><script src=c></script>
        <script type=module>import "./d"</script><iframe src=e></iframe>
        <script type=importmap>{"imports": {"f": "./f", "g/": "./g/"}}</script>"""
    roles = {"a": "manifest", "b": "module", "d": "module", "e": "frame", "f": "module"}
    page = enriched(markup, assets=True)
    assert page.asset_roles == {DOCS + name: role for name, role in roles.items()}


def test_imports_are_not_followed_where_an_import_map_changes_their_urls():
    markup = """<script type=importmap>{"imports": {"./a": "./a-1f3"}}</script>
        <script type=module src=b></script><script type=module>import "./a"</script>"""
    page = enriched(markup, assets=True)
    assert (page.assets, page.asset_roles) == ([f"{DOCS}a-1f3", f"{DOCS}b"], None)
