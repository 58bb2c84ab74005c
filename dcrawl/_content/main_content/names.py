"""An element's name, which is its tag, id and classes, and what a name suggests."""

import re
from functools import lru_cache

from selectolax.lexbor import LexborNode

MENU = re.compile(
    r"(?:nav(?:bar|igation|links)?|menu(?:bar)?|sidebar|breadcrumbs?|pagination|pager|toolbar"
    r"|footer|share|sharing|social|skip-?links?|related-posts|toc-desktop)"
    r"(?:[-_]+(?:left|right|top|bottom|wrap|wrapper|container|links|buttons))?(?!\S)"
)
FRAME = re.compile(
    r"(?<!\S)(?:(?:nav|site[-_]?)?(?:header|foot(?:er)?)|masthead|breadcrumbs?)(?!\S)"
)
CONSENT = re.compile(r"cookie|consent|gdpr|onetrust")

# Whatever the three above can match. Plain words are much quicker to search for.
_BOILERPLATE = re.compile(
    r"aside|breadcrumb|consent|cookie|foot|gdpr|header|masthead|menu|nav|onetrust|pager"
    r"|pagination|related-posts|shar[ei]|sidebar|skip|social|toc-desktop|toolbar"
)
_EXTRA = re.compile(
    r"author|banner|breadcrumb|byline|categor|comment|footer|newsletter|promo|recommend|related"
    r"|share|social|subscri|widget|(?<![a-z])(?:ads?|cta|date|meta|nav|reviews?|tags)\b"
)
_LONGEST_NAME = 200


def name_of(element: LexborNode, tag: str) -> str:
    return f"{tag} {element.id or ''} {element.attrs.sget('class')}"[:_LONGEST_NAME]


@lru_cache(4096)
def suggests_boilerplate(name: str) -> bool:
    return _BOILERPLATE.search(name.lower()) is not None


@lru_cache(4096)
def is_extra(name: str) -> bool:
    """Whether a class is that of a usual addition to an article, such as a byline.

    The id does not count, since a manual makes a section's id of its title.
    """
    return _EXTRA.search(name.split(" ", 2)[-1].lower()) is not None
