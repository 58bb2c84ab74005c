"""What tabs and accordions share: panels, which are shown, each with its label before it."""

import re
from collections import Counter
from functools import cached_property, lru_cache

from selectolax.lexbor import LexborNode

from dcrawl._content.blocks import HEADINGS
from dcrawl._content.idioms.nodes import element, name_of, replace
from dcrawl._content.tree import shared_attribute

_REFERENCES = ("aria-controls", "data-bs-target", "data-target", "data-tab", "href")
_ONLY_ANCHORS = HEADINGS | {"a", "body", "input", "main"}
_NOT_CONTENT = re.compile(
    r"menu|(?<!u)nav|drop-?down|dialog|modal|popup|popover|tooltip|drawer|(?<!re)search|filter|facet|cart"
    r"|listbox|share|cookie|consent|login|copy"
)
_HIDING_CLASSES = {"d-none", "hidden", "hide", "invisible", "is-hidden"}


class Panels:
    def __init__(self, body: LexborNode) -> None:
        self.labelled: list[tuple[LexborNode, LexborNode]] = []  # each label, with its panel
        self._body = body
        self._shown: set[int] = set()

    def __contains__(self, panel: LexborNode) -> bool:
        return panel.mem_id in self._shown

    def controlled_by(self, label: LexborNode) -> LexborNode | None:
        """Return the element whose id the label gives, unless several have that id."""
        for name in _REFERENCES:
            identifier = label.attrs.sget(name).removeprefix("#")
            if identifier and (panel := self._by_id.get(identifier)):
                return None if panel.tag in _ONLY_ANCHORS else panel
        return None

    def show(self, panel: LexborNode) -> None:
        self._shown.add(panel.mem_id)
        attributes = panel.attrs
        for name in ("hidden", "aria-hidden", "style"):
            if name in attributes:
                del attributes[name]
        classes = attributes.sget("class").split()
        if not _HIDING_CLASSES.isdisjoint(classes):
            attributes["class"] = " ".join(name for name in classes if name not in _HIDING_CLASSES)

    def show_after(self, label: LexborNode, panel: LexborNode) -> None:
        """Show a panel whose label already stands before it. A control becomes a `summary`."""
        self.show(panel)
        if label.tag in ("a", "button", "label"):
            label = as_summary(label)
        self.labelled.append((label, panel))

    def show_under(self, title: str, panel: LexborNode) -> None:
        """Show a panel, and begin it with a `summary` that holds the title."""
        self.show(panel)
        first = panel.first_child
        if not title or first is None:
            return
        place = first if panel.tag in ("article", "div", "li", "section") else panel
        place.insert_before(element(panel, "summary", [title]))
        if label := place.prev:
            self.labelled.append((label, panel))

    @cached_property
    def _by_id(self) -> dict[str | None, LexborNode]:
        nodes = self._body.css("[id]")
        counts = Counter(ids := [node.id for node in nodes])
        return {name: node for name, node in zip(ids, nodes, strict=True) if counts[name] == 1}


def as_summary(control: LexborNode) -> LexborNode:
    return replace(control, element(control, "summary", control.iter(include_text=True)))


def opens_other(control: LexborNode, trusts_names: bool = True) -> bool:
    """Whether the control opens something that is not content, such as a menu."""
    get = control.attributes.get
    if (get("aria-haspopup") or "false") != "false" or (get("href") or "#")[0] != "#":
        return True
    name = f"{get('class')} {get('aria-controls')} {get('data-toggle')} {get('data-bs-toggle')}"
    return trusts_names and _is_not_content(name[:600].lower())


def is_other(panel: LexborNode) -> bool:
    """Whether the element is named as something that is not content, such as a menu."""
    return _is_not_content(f"{panel.tag} {shared_attribute(panel, 'role')} {name_of(panel)}")


@lru_cache(1024)
def _is_not_content(name: str) -> bool:
    return _NOT_CONTENT.search(name) is not None


def is_hidden(node: LexborNode) -> bool:
    if "hidden" in node.attrs or shared_attribute(node, "aria-hidden") == "true":
        return True
    return "display:none" in shared_attribute(node, "style").replace(" ", "")
