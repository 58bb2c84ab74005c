"""What `--metadata` takes from a page. Each field has its sources, the most reliable first."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain

from selectolax.lexbor import LexborHTMLParser, LexborNode

from dcrawl._content.audit import canonical_of, label, language_of
from dcrawl._content.dates import iso_8601
from dcrawl._content.json_ld import Subjects, read_json_ld
from dcrawl._content.source import PageSource
from dcrawl._content.tree import holders, read
from dcrawl._model.page import PageMetadata

# The names of `meta` elements, in lower case.
_DESCRIPTION = "description", "og:description", "twitter:description", "dc.description"
_LANGUAGE = "content-language", "dc.language", "og:locale"
_AUTHOR = (
    *("author", "citation_author", "article:author", "dc.creator", "dcterms.creator"),
    *("parsely-author", "sailthru.author"),
)
_PUBLISHED = (
    *("article:published_time", "og:published_time", "og:article:published_time"),
    *("citation_publication_date", "citation_date", "dcterms.issued", "dc.date.issued"),
    *("parsely-pub-date", "pubdate", "publishdate", "publish_date", "dcterms.created"),
    *("dc.date", "dcterms.date", "date"),
)
_MODIFIED = "article:modified_time", "og:updated_time", "dcterms.modified", "last-modified"

_BYLINE = "a[rel~=author i], .author .fn, .p-author, .author-name, .byline .author"
_PUBLISHED_TIME = "time[pubdate], time.published, time.dt-published"
_MODIFIED_TIME = "time.updated, time.modified, time.dt-updated"
# Parts of a page whose authors and dates are not the page's own.
_ASIDE = re.compile(r"(?:^|[\s/_-])(?:comments?|reviews?|answer|related)(?:\s|$|-list)", re.I)
_MOST_CANDIDATES = 20
_MOST_TIMES_OF_A_PAGE = 2  # published and modified
_MOST_ANCESTORS = 30
_LONGEST_NAME = 100
_BY = re.compile(r"\A(?:written |posted )?by:? ", re.IGNORECASE)
_URL = re.compile(r"https?:|www\.|[/#]")


def metadata_of(source: PageSource) -> PageMetadata:
    json_ld = read_json_ld(source)
    subjects, metas = Subjects(json_ld), _metas(source)

    def in_metas(names: Iterable[str]) -> Iterator[list[str]]:
        return (metas[name] for name in names)

    def declared(key: str, names: Iterable[str], selector: str) -> Iterator[list[str]]:
        yield from subjects.values(key)
        yield from in_metas(names)
        yield from _in_elements(source, f"[itemprop~={key} i]")
        yield from _in_elements(source, selector)

    descriptions = chain(in_metas(_DESCRIPTION), subjects.values("description"))
    language = _first(chain(in_metas(_LANGUAGE), subjects.values("inLanguage")))
    published = declared("datePublished", _PUBLISHED, _PUBLISHED_TIME)
    return PageMetadata(
        description=_first(descriptions),
        language=language_of(source) or (language and language.replace("_", "-")),
        canonical=canonical_of(source) or next(map(source.url, metas["og:url"]), None),
        author=_first(map(_as_authors, declared("author", _AUTHOR, _BYLINE))),
        published=_first_date(chain(published, _time_of_article(source))),
        modified=_first_date(declared("dateModified", _MODIFIED, _MODIFIED_TIME)),
        json_ld=json_ld,
    )


def _metas(source: PageSource) -> defaultdict[str, list[str]]:
    found = defaultdict(list)
    for meta in source.tree.tags("meta"):
        attribute = meta.attributes.get
        if content := attribute("content"):
            for name in filter(None, map(attribute, ("name", "property", "http-equiv"))):
                found[name.lower()].append(content)
    return found


def _first(candidates: Iterable[list[str]]) -> str | None:
    return next(filter(None, map(label, chain.from_iterable(candidates))), None)


def _first_date(candidates: Iterable[list[str]]) -> str | None:
    return next(filter(None, map(iso_8601, chain.from_iterable(candidates))), None)


def _as_authors(texts: list[str]) -> list[str]:
    names = dict.fromkeys(_BY.sub("", label(text)) for text in texts)
    return [", ".join(n for n in names if 0 < len(n) <= _LONGEST_NAME and not _URL.match(n))]


def _in_elements(source: PageSource, selector: str) -> Iterator[list[str]]:
    return ([_value_of(node)] for node in _own_elements(source.tree, selector))


def _time_of_article(source: PageSource) -> Iterator[list[str]]:
    """Yield the first `time` in the page's own article. A listing's are those of its items."""
    articles, times = source.tree.tags("article"), source.tree.tags("time")
    if len(articles) > 1:
        around_headline = holders(source.tree.tags("h1")[:1])
        articles = [article for article in articles if article.mem_id in around_headline][-1:]
    elif not articles and len(times) <= _MOST_TIMES_OF_A_PAGE:
        articles = source.tree.css("main") or source.tree.css("body")
    for article in articles[:1]:
        node = next(_own_elements(article, "time"), None)
        if node and not node.css_matches(f"{_MODIFIED_TIME}, [itemprop=dateModified]"):
            yield [_value_of(node)]


def _own_elements(root: LexborHTMLParser | LexborNode, selector: str) -> Iterator[LexborNode]:
    return (node for node in root.css(selector)[:_MOST_CANDIDATES] if not _is_aside(node))


def _is_aside(node: LexborNode) -> bool:
    above = node.parent
    for _ in range(_MOST_ANCESTORS):
        if above is None or above.tag in ("html", "body", "main"):
            break
        names = " ".join(above.attrs.sget(name)[:300] for name in ("itemtype", "class", "id"))
        if above.tag in ("aside", "nav") or _ASIDE.search(names):
            return True
        above = above.parent
    return False


def _value_of(node: LexborNode) -> str:
    """Return an element's value as microdata defines it. A person's is their name."""
    node = node.css_first("[itemprop~=name]") or node
    return node.attrs.sget("content") or node.attrs.sget("datetime") or read(node)
