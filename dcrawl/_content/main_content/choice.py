"""Chooses passages by the model's chances, and adds those that a reader would miss.

The model has learned what is usual on the open web, where a short note or a list of links is seldom
content. In a manual it is, so rules put back whatever belongs with the text that is kept.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import compress, dropwhile

from selectolax.lexbor import LexborNode

from dcrawl._content.main_content.names import is_extra
from dcrawl._content.main_content.outline import Part
from dcrawl._content.tree import remove

_SHORT_PAGE = 700  # with less prose, the model has a say only at the margins
_ONLY_HEADINGS = 200  # with less prose, the page's links are its content
_HOPELESS = 0.05  # a chance
_LENIENCY = 0.95  # below 1, since to lose content is worse than to keep a little more
_PLAIN_SHARE = 0.6
_SERIES_SHARE = 0.6


def choose(page: Part, chances: Iterable[float], groups: list[list[Part]]) -> set[Part]:
    """Return the passages to keep. Each of the groups is kept whole, or not at all."""
    passages = page.passages()
    chance = dict(zip(passages, chances, strict=True))
    kept = _best_bet(chance)
    kept.update([passage for passage in passages if passage.titles][:1])
    kept.update(passage for passage in passages if passage.has_listing)
    # An index or a table of contents that follows the first of the text, and is most of the page.
    after_start = dropwhile(lambda passage: passage not in kept, passages)
    kept.update([p for p in after_start if 2 * p.size > page.size and not p.images])
    if page.prose < _SHORT_PAGE:
        kept.update(_within_margins(page, chance, kept))
    elif _is_plain(page, passages, kept):
        kept.update(set(_within_margins(page, chance, kept)) - set(_extras(page)))
    for group in groups:
        if not kept.isdisjoint(group):
            kept.update(group)
    _fill_gaps(page, kept)
    return kept


def trim(page: Part, kept: set[Part]) -> LexborNode:
    """Remove the other passages from the page's tree, and return the element around the rest."""
    remove(_prune(page, kept) or ())
    if not page.is_main:  # then the images around the text are the site's
        while len(page.parts) == 1 and page.parts[0].names:
            page = page.parts[0]
    return page.nodes[0]


def _best_bet(chance: dict[Part, float]) -> set[Part]:
    """Return the likeliest passages, about as many as raise the F1 that is to be expected."""
    # F1 is twice the content that is found, over the sum of all content and all that is kept.
    found, kept = 0.0, set()
    measure = sum(passage.size * chance[passage] for passage in chance)
    for passage in sorted(chance, key=chance.__getitem__, reverse=True):
        if chance[passage] * measure < _LENIENCY * found:
            break
        found += passage.size * chance[passage]
        measure += passage.size
        kept.add(passage)
    return kept


def _is_plain(page: Part, passages: list[Part], kept: set[Part]) -> bool:
    """Whether the page is like a manual's: mostly content, and the rest is text or figures."""
    rest = [passage for passage in passages if passage not in kept]
    is_mostly_kept = sum(passage.prose for passage in rest) < (1 - _PLAIN_SHARE) * page.prose
    return is_mostly_kept and not any(
        passage.controls or (passage.images and (passage.links or not passage.paragraphs))
        for passage in rest
    )


def _within_margins(page: Part, chance: dict[Part, float], kept: set[Part]) -> list[Part]:
    """Return all passages but those at either end that may be a menu or a footer with no name."""
    passages = list(chance)
    if page.is_main:
        return passages
    start = next(
        n
        for n, passage in enumerate(passages)
        if passage in kept or (chance[passage] >= _HOPELESS and passage.prose > passage.linked)
    )
    is_index = sum(passage.prose for passage in kept) < _ONLY_HEADINGS
    while not is_index and passages[-1] not in kept and chance[passages[-1]] < _HOPELESS:
        passages.pop()
    return passages[start:]


def _extras(parent: Part) -> Iterator[Part]:
    for part in parent.parts:
        if 2 * part.prose < parent.prose and _is_extra(part):
            yield from part.passages()
        else:
            yield from _extras(part)


def _is_extra(part: Part) -> bool:
    """Whether the part is named as a byline, comments or the like, and is no plain section."""
    has_only_text = not (part.links or part.images or part.controls)
    is_section = has_only_text and part.paragraphs and part.blocks > 1
    return not is_section and any(map(is_extra, part.names))


def _fill_gaps(parent: Part, kept: set[Part]) -> bool:
    """Keep what belongs with the kept parts beside it. Return whether any of `parent` is kept."""
    parts = parent.parts
    if not parts:
        return parent in kept
    has_kept = [_fill_gaps(part, kept) for part in parts]
    if not any(has_kept):
        return False
    if len(parts) > 2 and not kept.issuperset(parts):
        for n in (*_insets(parts, has_kept), *_gaps_in_series(parts, has_kept)):
            kept.update(parts[n].passages())
            has_kept[n] = True
    for n, part in enumerate(parts):
        if part.ends_in_heading and (n == 0 or any(has_kept[n + 1 : n + 3])):
            kept.add(part)
    return True


def _insets(parts: list[Part], has_kept: list[bool]) -> Iterator[int]:
    """Yield the places of the notes, figures and the like that stand within kept text."""
    runs = [n for n, part in enumerate(parts) if has_kept[n] and not part.names]
    for n in range(1, len(parts) - 1):
        part = parts[n]
        if has_kept[n] and not part.parts:
            continue
        is_figure = part.images and not part.parts and has_kept[n - 1] and has_kept[n + 1]
        if is_figure or (runs and runs[0] < n < runs[-1]):
            is_teaser = part.images and part.linked > part.prose
            if not is_teaser and not _is_extra(part):
                yield n


def _gaps_in_series(parts: list[Part], has_kept: list[bool]) -> Iterator[int]:
    """Yield the places of the passages that are of a kind of which most are kept."""
    if all(has_kept):
        return
    kinds = [part.kind for part in parts]
    alike, alike_kept = Counter(kinds), Counter(compress(kinds, has_kept))
    for n, kind in enumerate(kinds):
        if kind and not parts[n].parts and alike_kept[kind] > _SERIES_SHARE * alike[kind]:
            yield n


def _prune(part: Part, kept: set[Part]) -> list[LexborNode] | None:
    """Take out the parts that have nothing kept, and return their nodes, or None if all must go."""
    if not part.parts:
        return [] if part in kept else None
    nodes, left = [], []
    for inner in part.parts:
        within = _prune(inner, kept)
        nodes += inner.nodes if within is None else within
        if within is not None:
            left.append(inner)
    part.parts = left
    return nodes if left else None
