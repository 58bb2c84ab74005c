"""Chooses passages by the model's chances, and adds those that a reader would miss.

The model has learned what is usual on the open web, where a short note or a list of links is seldom
content. In a manual it is, so rules put back whatever belongs with the text that is kept.
"""

from collections import Counter
from collections.abc import Iterable
from itertools import dropwhile

from selectolax.lexbor import LexborNode

from dcrawl._content.main_content.names import is_extra
from dcrawl._content.main_content.outline import Part
from dcrawl._content.tree import remove

_RECALL_WEIGHT = 1.4  # how much worse it is to lose a word of content than to keep another word
_SHORT_PAGE = 700  # of prose
_ONLY_HEADINGS = 200
_PLAIN_SHARE = 0.6
_HOPELESS = 0.05
_SERIES_SHARE = 0.6


def choose(page: Part, chances: Iterable[float], groups: list[list[Part]]) -> set[Part]:
    """Return the passages to keep. Each of the groups is kept whole, or not at all."""
    passages = page.passages()
    chance = dict(zip(passages, chances, strict=True))
    kept = _best_bet(chance)
    kept.update([passage for passage in passages if passage.titles][:1])
    kept.update(passage for passage in passages if passage.listings)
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
    """Return the likeliest passages, as many as raise the F-score that is to be expected."""
    content = sum(passage.size * chance[passage] for passage in chance)
    found, measure, kept = 0.0, _RECALL_WEIGHT * content, set()
    for passage in sorted(chance, key=chance.__getitem__, reverse=True):
        if chance[passage] * measure < found:
            break
        found += passage.size * chance[passage]
        measure += passage.size
        kept.add(passage)
    return kept


def _is_plain(page: Part, passages: list[Part], kept: set[Part]) -> bool:
    """Whether the page is like a manual's: mostly content, and the rest has no images or forms."""
    rest = [passage for passage in passages if passage not in kept]
    is_mostly_kept = sum(passage.prose for passage in rest) < (1 - _PLAIN_SHARE) * page.prose
    return is_mostly_kept and not any(passage.images or passage.controls for passage in rest)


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


def _extras(parent: Part) -> Iterable[Part]:
    """Yield the passages that are named as a byline, comments, a promotion or the like."""
    for part in parent.parts:
        if 2 * part.prose < parent.prose and any(map(is_extra, part.names)):
            yield from part.passages()
        else:
            yield from _extras(part)


def _fill_gaps(parent: Part, kept: set[Part]) -> bool:
    """Keep what belongs with the kept parts beside it. Return whether any of `parent` is kept."""
    parts = parent.parts
    if not parts:
        return parent in kept
    has_kept = [_fill_gaps(part, kept) for part in parts]
    if not any(has_kept):
        return False
    flow = [n for n, part in enumerate(parts) if has_kept[n] and not part.names and part.blocks]
    alike = Counter(part.kind for part in parts)
    alike_kept = Counter(part.kind for part, has in zip(parts, has_kept, strict=True) if has)
    for n, part in reversed(list(enumerate(parts))):
        is_inset = bool(flow) and flow[0] < n < flow[-1] and not _is_promotion(part)
        is_of_series = (
            part.kind
            and not has_kept[n]
            and len(part.parts) <= 2
            and alike_kept[part.kind] > _SERIES_SHARE * alike[part.kind]
        )
        if is_inset or is_of_series:
            kept.update(part.passages())
            has_kept[n] = True
        elif part.ends_in_heading and any(has_kept[n + 1 : n + 3]):
            kept.add(part)
    return True


def _is_promotion(part: Part) -> bool:
    return bool(part.images and part.linked) or any(map(is_extra, part.names))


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
