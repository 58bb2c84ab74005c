"""Removes dialogs that ask for consent, which can be much longer than the article behind them."""

import re

from selectolax.lexbor import LexborNode

from dcrawl._content.idioms.nodes import ancestors, name_of
from dcrawl._content.main_content.names import CONSENT
from dcrawl._content.source import MAIN
from dcrawl._content.tree import levels, outermost, remove, shared_attribute

_DIALOGS = "dialog, [role$=dialog], [aria-modal=true]"
_OVERLAYS = ", ".join(
    f"[{attribute}*={word} i]"
    for attribute in ("id", "class")
    for word in ("cookie", "consent", "gdpr", "modal", "overlay", "popup")
)
_CONTROLS = "a, button, [role=button], input"
_ACCEPTS = re.compile(
    r"\s*(?:i |j'|tout |alle |yes, )?(?:a[ck][ckz]?ept|accett|agree|allow|got it|ok\b|zustimm)",
    re.IGNORECASE,
)
_SUBJECT = re.compile(r"cookie|consent|privac|partner")
_MENTION_EVERY = 400  # characters, as the next two
_SOME_TEXT = 300
_LONGEST_LABEL = 40
# With fewer mentions of cookies, in all or in so many characters, a banner is a small part of the
# page. The rules for boilerplate and the model then deal with it.
_OFTEN = 3
_OFTEN_IN = 3000
_MAX_LEVEL = 6  # within other overlays; each level costs one more reading of the page


def remove_consent_dialogs(root: LexborNode) -> str:
    """Remove what is marked as a dialog, and also overlays that only their wording gives away.

    Return the text that is left, which is slow to read again.
    """
    if dialogs := outermost(root.css(_DIALOGS)):
        page = _Page(root)
        remove([node for node in dialogs if page.is_behind(node) or _is_on_consent(node)])
    text = root.text_lexbor()
    if (mentions := text.count("ookie")) >= _OFTEN and mentions * _OFTEN_IN > len(text):
        page = _Page(root)
        overlays = [node for node, level in levels(root.css(_OVERLAYS)) if level <= _MAX_LEVEL]
        remove([node for node in overlays if _asks_for_consent(node) and page.is_behind(node)])
        return root.text_lexbor()
    return text


def is_in_dialog(node: LexborNode) -> bool:
    return any(
        "dialog" in (above.tag, shared_attribute(above, "role")) or CONSENT.search(name_of(above))
        for above in ancestors(node, _MAX_LEVEL)
    )


class _Page:
    def __init__(self, root: LexborNode) -> None:
        self._titles = len(root.css("h1"))
        self._length = 0 if self._titles else len(root.text_lexbor())

    def is_behind(self, node: LexborNode) -> bool:
        """Whether the page lies outside the element: it has a title there, or else some text."""
        if node.css_first(MAIN):
            return False
        if self._titles:
            return len(node.css("h1")) < self._titles
        return self._length - len(node.text_lexbor()) > _SOME_TEXT


def _is_on_consent(node: LexborNode) -> bool:
    """Whether the element's text returns to the subject all the time, as no article's does."""
    text = " ".join(node.text_lexbor().lower().split())
    return len(_SUBJECT.findall(text)) * _MENTION_EVERY > len(text) and not node.css_first(MAIN)


def _asks_for_consent(node: LexborNode) -> bool:
    if not _is_on_consent(node) or node.css_first("pre, article"):
        return False
    controls = outermost(node.css(_CONTROLS))
    labels = (control.text_lexbor().strip() or control.attrs.sget("value") for control in controls)
    return any(len(label) <= _LONGEST_LABEL and _ACCEPTS.match(label) for label in labels)
