"""Moves each tab's label from the strip of tabs to its panel, and shows every panel."""

import re
from collections.abc import Iterator
from itertools import dropwhile, takewhile

from selectolax.lexbor import LexborNode

from dcrawl._content.idioms.nodes import (
    ancestors,
    children,
    elements_from,
    first_nodes,
    name_of,
    next_element,
    previous_element,
    small_text,
)
from dcrawl._content.idioms.panels import Panels, is_hidden, is_other, opens_other
from dcrawl._content.tree import remove, shared_attribute

_NAMED = "[class*=tab i]:is(:not([class*=table i]), [class*=tabs i], [class*=tab-])"
_SIGNS_OF_TABS = (
    f"[role^=tab], div:is({_NAMED}, #tabs), ul:is({_NAMED}, .nav-pills), nav{_NAMED},"
    f" button:is({_NAMED}, [aria-selected], [data-tab], [data-target], [\\@click],"
    " [x-on\\:click]), input[type=radio]"
)
_TAB = re.compile(r"tab(?:s|(?<![a-z]tab)(?!le|ul|oo|in))|nav-pills")
_PANE = re.compile(r"pane|tab[-_]*(?:content|body)")
_CONTENT = re.compile(r"content|block|body|(?<![a-z])tab(?!le)")
_WRAPS_PANELS = re.compile(r"panes|panels|tab(?:s|bed)?[-_]*(?:content|body)|^blocks ")
_LABEL_TAGS = {"a", "button", "label", "li", "span"}
_NEVER_IN_LABELS = {"p", "pre", "table", "ul"}
_NEVER_PANELS = {"a", "br", "button", "hr", "input", "label", "script", "style", "summary"}
_TITLES = ("data-title", "data-label", "data-tab-title", "title")
_SHARED_VALUES = (("id", "aria-labelledby"), ("data-tab", "data-tab"), ("data-value", "data-value"))
_MAX_LABEL = 80  # characters, where no role says that it is a label
_MAX_WRAPPERS = 3  # around a strip, and around the panels


def label_tabs(body: LexborNode, panels: Panels) -> None:
    signs = [node for node in body.css(_SIGNS_OF_TABS) if _suggests_tabs(node)]
    strips = {strip.mem_id: strip for node in signs for strip in _possible_strips(node)}
    for strip in strips.values():
        if labels := _labels_in(strip):
            _join(labels, _panels_for(strip, labels, panels), panels)
    for node in signs:  # panels whose strip a script would build
        if node not in panels and _is_pane(node):
            panels.show_under(_first_of(node, _TITLES) or _title_on_radio(node), node)


def _title_on_radio(pane: LexborNode) -> str:
    """Return the label that a style sheet draws on the radio button before a panel."""
    radio = previous_element(pane)
    return radio.attrs.sget("aria-label") if radio and radio.tag == "input" else ""


def _suggests_tabs(node: LexborNode) -> bool:
    if node.tag == "input":  # its panels are siblings of it, or of the strip that it is in
        label = next_element(node)
        return label is not None and label.tag in ("label", "div")
    if node.tag == "button" and not opens_other(node):
        return True
    return _is_named(node)


def _possible_strips(node: LexborNode) -> Iterator[LexborNode]:
    """Yield the elements whose children may be labels. `node` may be a label or the whole."""
    if node.tag == "input" or node.tag in _LABEL_TAGS or node.attrs.sget("role") == "tab":
        wrappers = ancestors(node, 2)
        yield from [above for above in wrappers if above.tag != "li"][:1]
    elif not _is_pane(node):
        yield node
        yield from [*elements_from(node.first_child)][:1]


def _is_pane(node: LexborNode) -> bool:
    if shared_attribute(node, "role") == "tabpanel" or _PANE.search(name_of(node)):
        return True
    return "=" in shared_attribute(node, "x-show")  # Alpine shows it for one value of a variable


def _labels_in(strip: LexborNode) -> list[LexborNode]:
    """Return the children that are labels. Only a role makes a lone one a tab."""
    named = [child for child in children(strip) if child.tag in _LABEL_TAGS or _is_named(child)]
    if len(named) < 2 and not any(_has_role(node) for node in (strip, *named)):
        return []
    return list(filter(_is_label, named))


def _is_named(node: LexborNode) -> bool:
    return node.tag != "input" and (_has_role(node) or _TAB.search(name_of(node)) is not None)


def _has_role(node: LexborNode) -> bool:
    return node.attrs.sget("role") in ("tab", "tablist", "tabpanel")


def _is_label(node: LexborNode) -> bool:
    if node.attrs.sget("role") == "tab":
        return small_text(node) is not None
    controls = 0
    for inner in first_nodes(node):
        if inner.tag in _NEVER_IN_LABELS:
            return False
        if inner.is_element_node and (inner.tag in ("a", "button") or _has_role(inner)):
            controls += 1
            stays_here = inner.attrs.sget("href", "#").startswith(("#", "javascript:"))
            if controls > 1 or not (stays_here or _has_role(inner)):
                return False
    text = None if _is_pane(node) else small_text(node)
    return text is not None and len(text) <= _MAX_LABEL and bool(text or _title(node))


def _control(label: LexborNode) -> LexborNode:
    """Return what is clicked in a small label, which may be the label itself."""
    return label.css_first("[role=tab], a, button") or label


def _title(label: LexborNode) -> str:
    elements = (node for node in first_nodes(label) if node.is_element_node)
    names = (_first_of(node, ("aria-label", "title", "alt")) for node in elements)
    return small_text(label) or next(filter(None, names), "")


def _first_of(node: LexborNode, attributes: tuple[str, ...]) -> str:
    return next(filter(None, map(node.attrs.sget, attributes)), "")


def _panels_for(
    strip: LexborNode, labels: list[LexborNode], panels: Panels
) -> list[LexborNode | None]:
    """Return each label's panel: the one that it names, or else the one in the same position."""
    has_role = _control(labels[0]).attrs.sget("role") == "tab"
    if len(labels) < 2 and not has_role:
        return []
    named = [panels.controlled_by(_control(label)) for label in labels]
    found = {panel.mem_id for panel in named if panel and (has_role or not is_other(panel))}
    if len(found) == len(labels):
        return named
    is_sure = has_role or any(_TAB.search(name_of(node)) for node in (strip, *ancestors(strip, 1)))
    lone = None
    for group in _groups_near(strip, labels):
        panes = list(takewhile(_is_pane, dropwhile(lambda node: not _is_pane(node), group)))
        if len(panes) == len(labels):
            return _in_order_of(labels, panes)
        first = group[: len(labels)]
        is_with_radios = labels[0].tag == "label" and _is_child(group[0], strip)
        is_enough = len(first) == len(labels) >= len(panes)
        if (is_sure or is_with_radios) and is_enough and _look_like_panels(first):
            return _in_order_of(labels, first)
        if lone is None and len(panes) == 1 and shared_attribute(panes[0], "role") == "tabpanel":
            lone = panes[0]
    # Some pages hold only the selected tab's panel.
    selected = [_control(label).attrs.sget("aria-selected") == "true" for label in labels]
    if lone and sum(selected) == 1:
        return [lone if is_selected else None for is_selected in selected]
    return named if has_role else []


def _groups_near(strip: LexborNode, labels: list[LexborNode]) -> Iterator[list[LexborNode]]:
    """Yield the runs of siblings that may be the strip's panels, the nearest first."""
    steps, taken = 8 * len(labels) + 8, {label.mem_id for label in labels}
    for first in (labels[0], *(node.next for node in (strip, *ancestors(strip, _MAX_WRAPPERS)))):
        for _ in range(_MAX_WRAPPERS + 1):
            group = [
                node
                for node in elements_from(first, steps)
                if node.tag not in _NEVER_PANELS and node.mem_id not in taken
            ]
            if not group:
                break
            yield group
            first = group[0].first_child


def _look_like_panels(group: list[LexborNode]) -> bool:
    if len(group) < 2 or len({node.tag for node in group}) > 1:
        return False
    if sum(map(is_hidden, group)) == len(group) - 1:
        return True
    is_wrapped = any(_WRAPS_PANELS.search(name_of(above)) for above in ancestors(group[0], 1))
    return is_wrapped or all(_CONTENT.search(name_of(node)) for node in group)


def _in_order_of(labels: list[LexborNode], group: list[LexborNode]) -> list[LexborNode | None]:
    """Pair labels and panels by a value that they share, such as `data-tab`, or by position."""
    for on_label, on_panel in _SHARED_VALUES:
        by_value = {shared_attribute(panel, on_panel): panel for panel in group}
        ordered = [by_value.pop(_control(label).attrs.sget(on_label), None) for label in labels]
        if all(ordered):
            return ordered
    return [*group]


def _is_child(node: LexborNode, parent: LexborNode) -> bool:
    return node.parent is not None and node.parent.mem_id == parent.mem_id


def _join(labels: list[LexborNode], found: list[LexborNode | None], panels: Panels) -> None:
    if not any(found):
        return
    for label, panel in zip(labels, found, strict=True):
        if panel is not None and panel not in panels:
            if (after := next_element(label)) and after.mem_id == panel.mem_id:
                panels.show_after(label, panel)
                continue
            panels.show_under(_title(label), panel)
        remove([label])
