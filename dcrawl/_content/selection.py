"""`--content-selector` and `--content-drop`, for users who know where a site's content is."""

from selectolax.lexbor import LexborNode

from dcrawl._content.idioms.nodes import element
from dcrawl._content.tree import outermost, read, remove


def drop(body: LexborNode, selectors: tuple[str, ...]) -> None:
    """Remove what matches."""
    matches = outermost(body.css(", ".join(selectors)))
    remove(list(body.iter(include_text=True)) if _is_body(matches) else matches)


def select(body: LexborNode, selectors: tuple[str, ...]) -> bool:
    """Leave in the body only what matches, in the page's order, even if the page hides it.

    Return False, and change nothing, if no match has any text or image.
    """
    matches = [node for node in outermost(body.css(", ".join(selectors))) if _has_content(node)]
    if matches and not _is_body(matches):
        for node in matches:
            for name in {"hidden", "aria-hidden", "style"}.intersection(node.attributes):
                del node.attrs[name]
        paragraphs = [element(body, "div", [node]) for node in matches]
        remove(list(body.iter(include_text=True)))
        for paragraph in paragraphs:
            body.insert_child(paragraph, move=True)
    return bool(matches)


def _is_body(matches: list[LexborNode]) -> bool:
    return bool(matches) and matches[0].tag == "body"


def _has_content(node: LexborNode) -> bool:
    return bool(read(node).strip() or node.css_first("img"))
