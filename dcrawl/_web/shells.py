"""Recognises pages that are empty until their scripts run.

A false alarm sends a static page to a browser, so each rule needs two things: a script that could
build a page or leave it, and an empty place where the content should be.
"""

import re

from selectolax.lexbor import LexborNode

from dcrawl._web.html import tree_of

MAX_SHELL_TEXT = 1000  # bytes; a page with more is not even looked at

_MAX_TEXT_BESIDE_MOUNT = 120  # characters: a site's name and a tagline, not an article
_MAX_MOUNTS = 8

_SCRIPT_TYPES = {"", "module", "text/javascript", "application/javascript", "text/babel"}
_BUILDS_PAGE = re.compile(
    r"innerHTML|insertAdjacent|append(?:Child)?\(|replaceChildren|document\.write|textContent"
    r"|innerText|\bimport\b|\.render\(|\.mount\(|\.html\(|new Vue\b"
)
_LEAVES = re.compile(
    r"\blocation\.(?:assign|replace)\b"
    r"|\blocation(?:\.href|\.pathname)?\s*\+?=(?!=|\s*self\.location)"  # but not out of a frame
    r"|\bdocument\.cookie\s*=(?s:.){0,500}?\blocation\.reload\b"
)
_ON_THE_WAY = re.compile(r"\bredirecting\b|\bbe(?:ing)? redirected\b|weitergeleitet", re.IGNORECASE)
_TRACKER = re.compile(
    r"analytics|googletagmanager|gtag|plausible|matomo|piwik|cloudflareinsights|hotjar|adsbygoogle"
)
# Where frameworks put the page. Svelte's is a `div` that is not laid out.
_MOUNTS = (
    "#root, #app, #__next, #__nuxt, #___gatsby, #svelte, #q-app, #react-root, #app-root,"
    "#application, app-root, [ng-view], [ui-view], router-view, router-outlet, [data-reactroot],"
    "body > div[style*='display: contents'], body > div[style*='display:contents']"
)
_CONTENT_AREAS = "main, [role=main], #content, #main"
_INVISIBLE = "script, style, noscript, template, svg, dialog, [hidden], [role=progressbar]"
_BOILERPLATE = "nav, header, footer, aside, [role=navigation], [role=banner], [role=contentinfo]"
_WORDLESS_CONTENT = "img, video, audio, iframe, canvas, object, embed, input, textarea, a[href]"
_LOADING_WORDS = (
    r"loading|please\ wait|initiali[sz]ing|chargement|cargando|carregando|caricamento|laden|lädt"
    r"|wird\ geladen|загрузка|加载中|読み込み中"
)
# Among other words, require an ellipsis, to tell "Loading data…" from a page about loading data.
_PLACEHOLDER = re.compile(
    rf"""\W*+ (?: (?:(?:{_LOADING_WORDS}) \W*+)*
                | (?:\w++\W++){{0,3}} (?:{_LOADING_WORDS}) (?:\W++\w++){{0,4}} \ ?(?:\.\.\.|…)
                | (?=.*javascript) .*\b(?:enabled?|required?|requires|needs?|turn\ on)\b.* )""",
    re.IGNORECASE | re.VERBOSE,
)
_LONGEST_PLACEHOLDER = 200
_TEMPLATE_SLOT = re.compile(r"\{\{[^{}]*+\}\}")


def is_script_shell(markup: bytes) -> bool:
    tree = tree_of(markup)
    body = tree.body
    if body is None:
        return False
    scripts = [node for node in tree.tags("script") if _is_code(node)]
    may_build, handlers = any(map(_may_build_page, scripts)), body.attrs.sget("onload")
    may_leave = any(map(_LEAVES.search, [handlers, *(node.text() for node in scripts)]))
    if not (may_build or may_leave):
        return False
    has_refresh = tree.css_first("meta[http-equiv=refresh i]:not(noscript *)") is not None
    _remove(body.css(_INVISIBLE))
    if not has_refresh and _is_signpost(body, may_leave):
        return True
    if not may_build:
        return False
    if _is_blank(body):
        return True
    # Menus alone make a static page, unless something between them waits to be filled.
    has_gap = any(not node.text().strip() for node in body.css("div[id]")[:_MAX_MOUNTS])
    _remove(body.css(_BOILERPLATE))
    if _is_blank(body) and (has_gap or body.text().strip()):
        return True

    for mount in body.css(_MOUNTS)[:_MAX_MOUNTS]:
        is_unfilled = _is_placeholder(mount) and not _shows_something(mount)
        if is_unfilled or (_TEMPLATE_SLOT.search(mount.text()) and not mount.css_first("code")):
            return _prose_beside(mount, body) <= _MAX_TEXT_BESIDE_MOUNT
    area = body.css_first(_CONTENT_AREAS)
    return bool(area and _is_blank(area) and _prose_beside(area, body) <= _MAX_TEXT_BESIDE_MOUNT)


def is_still_loading(text: str) -> bool:
    """Whether a page's visible text is empty, or has a line such as "Loading…"."""
    lines = [line for line in text.splitlines() if any(map(str.isalnum, line))]
    return not lines or any(map(_is_notice, lines))


def _is_signpost(body: LexborNode, may_leave: bool) -> bool:
    """Whether the page is there only to send its visitor on, and has no link that does so."""
    text = " ".join(body.text(separator=" ").split())
    if len(text) > _LONGEST_PLACEHOLDER or body.css_first("a[href], input, button, select"):
        return False
    return may_leave or _ON_THE_WAY.search(text) is not None


def _is_code(script: LexborNode) -> bool:
    return script.attrs.sget("type").strip().lower() in _SCRIPT_TYPES


def _may_build_page(script: LexborNode) -> bool:
    if source := script.attrs.sget("src"):
        return not _TRACKER.search(source)
    code = script.text()
    return bool(_BUILDS_PAGE.search(code)) and not (len(code) < 2000 and _TRACKER.search(code))


def _is_blank(node: LexborNode) -> bool:
    return _is_placeholder(node) and not node.css_first(_WORDLESS_CONTENT)


def _is_placeholder(node: LexborNode) -> bool:
    return _is_notice(" ".join(node.text(separator=" ").split()))


def _is_notice(text: str) -> bool:
    return len(text) <= _LONGEST_PLACEHOLDER and _PLACEHOLDER.fullmatch(text) is not None


def _shows_something(mount: LexborNode) -> bool:
    """Whether the element has content other than text. One image may be a spinner or a logo."""
    return len(mount.css("img")) > 1 or bool(mount.css_first("input, video, iframe, a[href]"))


def _prose_beside(node: LexborNode, body: LexborNode) -> int:
    _remove([node, *body.css("a[href]")])
    return len("".join(body.text().split()))


def _remove(nodes: list[LexborNode]) -> None:
    for node in nodes:
        node.decompose(recursive=False)
