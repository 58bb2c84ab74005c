import pytest

from dcrawl._web.document import read_document
from dcrawl._web.html import parse_html

BUNDLE = '<script type="module" src="/assets/index.js"></script>'
NAV = '<nav><a href="/">Home</a> <a href="/about">About</a></nav>'
NOTICE = "<noscript>You need to enable JavaScript to run this app.</noscript>"


def is_shell(markup):
    page = f"<!doctype html><title>Shop</title><body>{markup}".encode()
    return read_document("https://example.com/", parse_html("text/html", page)).is_script_shell


@pytest.mark.parametrize(
    "body",
    [
        "",
        f'{NOTICE}<div id="root"></div>',
        '<div id="app"><!--app-html--></div>',
        "<app-root>Loading…</app-root>",
        '<div id="__next"></div><script id="__NEXT_DATA__" type="application/json">{}</script>',
        '<div style="display: contents"></div>',
        f'{NAV}<div id="root"></div><footer>© Shop, all rights reserved</footer>',
        '<h1>Shop</h1><a href="/about">About</a><div id="app">Loading, please wait...</div>',
        '<div id="root"><img src="spinner.gif"></div>',
        f'<div id="root">{NAV}<p>Loading the shop…</p></div>',
        '<div id="anything"><div class="spinner"></div></div>',
        f'{NAV}<div id="anything"></div>',
        "<p>This site requires JavaScript.</p>",
        '<div id="app">{{ message }}</div>',
        "<h1>Shop</h1><main></main>",
    ],
)
def test_shells(body):
    assert is_shell(body + BUNDLE)


@pytest.mark.parametrize(
    "script",
    [
        'import("/start.js").then((app) => app.start())',
        "document.getElementById('root').innerHTML = '<a href=/a>a</a>'",
        "document.body.append(Object.assign(document.createElement('a'), {href: '/a'}))",
    ],
)
def test_an_inline_script_can_build_the_page(script):
    assert is_shell(f'<div id="root"></div><script>{script}</script>')


@pytest.mark.parametrize(
    "body",
    [
        "<p>Hello</p>",
        "<h1>Thanks</h1>",
        '<a href="/next">next</a>',
        NAV,
        f"{NAV}<h1>Contact</h1><p>Call us.</p>{NOTICE}",
        '<div id="root"><h1>Rendered on the server</h1></div>',
        '<div id="app"><a href="/a"><img src="a.png"></a></div>',
        '<main><img src="photo.jpg"></main>',
        '<form><input name="q"></form>',
        '<iframe src="/map"></iframe>',
        "<h1>Loading docks</h1><p>Ours are open from six until noon on weekdays.</p>",
        "<h1>Loading data</h1>",
        f'<p>{"A short article with a widget below it. " * 5}</p><div id="app"></div>',
        '<div id="app"><code>{{ message }}</code></div>',
    ],
)
def test_small_static_pages(body):
    assert not is_shell(body + BUNDLE)


@pytest.mark.parametrize(
    "script",
    [
        "",
        '<script type="application/ld+json">{}</script>',
        '<script src="https://www.googletagmanager.com/gtag/js"></script>',
        "<script>var seen = true</script>",
    ],
)
def test_an_empty_page_that_no_script_will_fill(script):
    assert not is_shell(f'<div id="root"></div>{script}')


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("<script>window.location = '/en/'</script>", True),
        ("One moment<script>document.cookie = 'js=1'; location.reload()</script>", True),
        ("<h1>Welcome</h1><script>setTimeout(() => location.replace('/en/'), 500)</script>", True),
        ("""<body onload="document.location.href='/en/'">""", True),
        (f"<p>You are being redirected.</p>{BUNDLE}", True),
        ("<a href=/en/>Go on</a><script>location = '/en/'</script>", False),
        ("<meta http-equiv=refresh content='0;url=/en/'><script>location='/en/'</script>", False),
        ("<p>Hello</p><script>if (location.href == '/') count()</script>", False),
        ("<p>Hello</p><script>if (top != self) top.location = self.location</script>", False),
    ],
)
def test_a_page_that_only_moves_on_by_script(body, expected):
    assert is_shell(body) is expected
