"""Recognises "soft 404s": pages that say that there is no such page, whatever their status."""

import re
from urllib.parse import unquote, urlsplit

from selectolax.lexbor import LexborHTMLParser, LexborNode

from dcrawl._web.document import Document
from dcrawl._web.html import Html, tree_of
from dcrawl._web.sessions import signs_out

_THING = r"(?:web ?)?(?:page|file|document|article|post|product|item|content|resource|url)"
_WANTED = r"(?: (?:that )?you(?:.re| are| were|.ve| have)? (?:looking for|requested|asked for))?"
_CANNOT = r"(?:can(?:no|.)t|could(?: no|n.)t|(?:are |were )?unable to)"
_NO_SUCH_PAGE = (
    rf"(?:(?:the|this|that) )?(?:requested )?{_THING}{_WANTED} (?:(?:was |is )?not found"
    rf"|{_CANNOT} be found|(?:does(?: no|n.)t|no longer) exists?|is missing"
    r"|is(?: no longer| not|n.t) (?:available|here))(?: on this (?:server|site)| any ?more)?",
    rf"(?:we )?{_CANNOT} (?:seem to )?find (?:the|this|that) (?:requested )?{_THING}{_WANTED}",
    rf"not found|no such {_THING}",
    r"(?:die )?(?:seite )?(?:wurde |leider )*nicht gefunden",
    r"(?:cette )?page (?:introuvable|non trouvée|n.existe (?:pas|plus))",
    r"p[áa]gina (?:no encontrada|não encontrada|non trovata|niet gevonden)",
    r"sidan (?:hittades inte|kunde inte hittas)|siden (?:ble|blev) ikke fun[nd]et",
    r"nie znaleziono strony|stránka nenalezena|sayfa bulunamad\w|страница не найдена",
    r"(?:お探しの)?ページ[がは]見つかりません(?:でした)?|页面(?:不存在|未找到)|找不到(?:页面|網頁)",
    r"페이지를 찾을 수 없습니다",
)
_STATUS = r"(?:(?:http|error|erreur|errore|fehler|ошибка) )*404(?: (?:error|page))?"
_SAYS_SO = re.compile(
    rf"(?:(?:o+ps|sorry|error|but|it looks like) )*(?:{_STATUS} )?"
    rf"(?:{_STATUS}|{'|'.join(_NO_SUCH_PAGE)})(?: {_STATUS})?"
)
_BETWEEN_CLAUSES = re.compile(r"[|:;,.!?()\[\]·•»\u2013—。\uff5c]| - |(?<=404)-")

_ERROR_PATH = re.compile(
    r"(?:/[a-z]{2}(?:[-_][a-z]{2})?|.*/(?:custom[-_]?)?errors?(?:[-_]?pages?)?)?/404(?:\.\w+|/)?"
    r"|.*/(?:(?:error|page|404)[-_]?)*(?:not[-_]?found|error[-_]?404)(?:\.\w+|/)?"
)
_ERROR_QUERY = re.compile(r"aspxerrorpath=|(?:^|&)(?:error|error_?code|status|code)=404(?:&|$)")
_ABOUT_ERRORS = re.compile(r"(?<!\d)404(?:\.html?|/)?$|not[-_ +]?found|404[-_]error|error[-_]404")

# Paths that may well be meant to lead home: one plain word, a language, or a switch of some kind.
_LEADS_HOME = re.compile(
    r"(?:/[a-z]{2}(?:[-_][a-z]{2,4})?)?(?:/[a-z]*)?/?"
    r"|.*/(?:index|default|home(?:[-_]?page)?|main|start|welcome|(?:log|sign)[-_]?(?:in|on|up))"
    r"(?:\.\w+|/)?"
    r"|.*/(?:set[-_]?|switch[-_]?|change[-_]?)?(?:lang|language|locale|currency|theme)\b.*"
)
_HOME = re.compile(r"(?:/[a-z]{2}(?:[-_][a-z]{2})?)?/(?:index\.\w+)?")

_LONGEST_LINE = 300  # characters
_MOST_CONTENT = 2000  # characters: a longer page is about such errors, as a bug report is
_NOT_CONTENT = "script, style, nav, body > header, footer, aside, [hidden]"


def is_error_page(document: Document, html: Html) -> bool:
    """Whether the page has little content, and its title, first heading or only text says so."""
    if not _says_so(document, html.tree):
        return False
    # Few pages come this far, so only those are parsed again, and cleared of what is not content.
    tree = tree_of(html.markup)
    for node in reversed(tree.css(_NOT_CONTENT)):  # the inner ones first
        node.decompose()
    main = _main_of(tree)
    is_brief = main is None or len(main.text(strip=True)) <= _MOST_CONTENT
    return is_brief and _says_so(document, tree)


def _says_so(document: Document, tree: LexborHTMLParser) -> bool:
    nodes = [tree.css_first("h1") or tree.css_first("h2")]
    if (main := _main_of(tree)) and len(main.text(strip=True)) <= _LONGEST_LINE:
        nodes += [main, *main.css("h1, h2, h3, p")]
    lines = [document.title or "", *(node.text(separator=" ") for node in nodes if node)]
    return any(map(says_not_found, lines))


def _main_of(tree: LexborHTMLParser) -> LexborNode | None:
    return tree.css_first("main, [role=main]") or tree.body


def says_not_found(line: str) -> bool:
    """Whether a whole clause of a title or the like is a way to say "page not found"."""
    clauses = _BETWEEN_CLAUSES.split(" ".join(line.lower().split())[:_LONGEST_LINE])
    return any(_SAYS_SO.fullmatch(clause.strip()) for clause in clauses)


def is_error_address(url: str) -> bool:
    """Whether it is where sites keep their error page."""
    parts = urlsplit(url.lower())
    return bool(_ERROR_QUERY.search(parts.query) or _ERROR_PATH.fullmatch(parts.path))


def is_sent_home(url: str, end: str) -> bool:
    """Whether what looks like the address of an article or a file ends at its site's home page."""
    start, home = urlsplit(url.lower()), urlsplit(end.lower())
    is_same_site = start.netloc.removeprefix("www.") == home.netloc.removeprefix("www.")
    is_home = is_same_site and not home.query and _HOME.fullmatch(home.path) is not None
    return is_home and not (_LEADS_HOME.fullmatch(start.path) or signs_out(url))


def is_about_errors(url: str) -> bool:
    """Whether a link to it must be meant to lead to an error page, or to a text about those."""
    return _ABOUT_ERRORS.search(unquote(urlsplit(url).path).lower()) is not None
