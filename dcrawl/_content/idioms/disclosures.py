"""Opens accordions and whatever else a button discloses, and keeps each button as a label."""

import re
from itertools import islice

from selectolax.lexbor import LexborNode

from dcrawl._content.blocks import HEADINGS
from dcrawl._content.idioms.nodes import (
    ancestors,
    first_nodes,
    name_of,
    next_element,
    previous_element,
    small_text,
)
from dcrawl._content.idioms.panels import Panels, as_summary, is_hidden, is_other, opens_other

_CONTROLS = (
    "button:is([aria-expanded], [aria-controls], [data-toggle], [data-bs-toggle], [class*=accord],"
    " [class*=collaps], [class*=faq]), a[data-toggle=collapse], [aria-controls]:is(a, div)"
)
_HIDDEN = (
    "[hidden], div[aria-hidden=true], [style]:is(dd, [style*='y:none'], [style*='y: none'])"
    ":is(dd, div, ol, p, section, ul)"
)
_FOLDED = re.compile(
    r"accord|collaps|faq|answer|disclos|spoiler|(?:expand|toggle)[-_]*(?:content|body)"
)
_ANSWER = re.compile(r"answer|accordion[-_]*(?:body|content|panel)")
_ONLY_A_COMMAND = re.compile(
    r"(?:(?:read|show|see|view|load) )?(?:more|less|all)\W*|(?:open |close )?menu|close|share|\W*",
    re.IGNORECASE,
)
_GOES_ON = re.compile(r"\W{0,8}[^\W\d]")
_ICONS = {"i", "img", "span", "svg"}
_MAX_WRAPPERS = 3  # around a control, such as a heading


def open_disclosures(body: LexborNode, panels: Panels) -> None:
    is_content: dict[int, bool] = {}  # many controls can name one panel
    for control in body.css(_CONTROLS):
        # An entry's id is often made of its title, so "cart" there need not name a widget.
        is_entry = _asks(control) or any(up.tag in HEADINGS for up in ancestors(control, 1))
        if control.parent is None or opens_other(control, trusts_names=not is_entry):
            continue
        panel = _panel_of(control, panels)
        if panel is None or panel.first_child is None:
            _keep_label(control)
        elif panel not in panels:
            if panel.mem_id not in is_content:
                is_content[panel.mem_id] = (is_entry or not is_other(panel)) and _holds_prose(panel)
            if is_content[panel.mem_id] or _asks(control):
                _open(control, panel, panels)
            elif small_text(panel) == "":  # only a tool stands beside it, as in Swagger UI
                _keep_label(control)
    for panel in body.css(_HIDDEN):
        label = previous_element(panel) if panel.first_child and panel not in panels else None
        if label is None or not _is_folded(panel, label):
            continue
        if is_other(panel) or not _holds_prose(panel):
            continue
        if label.tag == "button":
            _open(label, panel, panels)
        else:
            panels.show_after(label, panel)


def asks_question(button: LexborNode) -> bool:
    """Whether a button that nothing marks is the label of an answer, or holds a heading."""
    return _is_question(button.text_lexbor()) or any(
        node.tag in HEADINGS for node in islice(button.iter(), 2)
    )


def _asks(label: LexborNode) -> bool:
    return _is_question(small_text(label) or "")


def _is_question(text: str) -> bool:
    return "?" in text and text.rstrip(" \n\t+").endswith("?") and text.strip() != "?"


def _open(control: LexborNode, panel: LexborNode, panels: Panels) -> None:
    if (text := small_text(control)) is None:
        return
    if _ONLY_A_COMMAND.fullmatch(text):
        panels.show(panel)
    elif _stands_before(control, panel):
        panels.show_after(control, panel)
    else:
        panels.show_under(text, panel)
        if control.tag in ("a", "button"):
            control.decompose(recursive=False)


def _keep_label(control: LexborNode) -> None:
    """Keep the text of a button whose panel only a click would build."""
    if control.tag != "button" or "aria-expanded" not in control.attrs:
        return
    if (text := small_text(control)) is None:
        control.unwrap()
    elif not _ONLY_A_COMMAND.fullmatch(text):
        as_summary(control)


def _stands_before(control: LexborNode, panel: LexborNode) -> bool:
    """Whether the control can stay where it is: in a heading, in its panel, or just before it."""
    around = list(ancestors(control, _MAX_WRAPPERS))
    if any(node.tag in HEADINGS or node.mem_id == panel.mem_id for node in around):
        return True
    after = _element_after(control)
    wrappers = (panel, *ancestors(panel, _MAX_WRAPPERS))
    return after is not None and any(node.mem_id == after.mem_id for node in wrappers)


def _panel_of(control: LexborNode, panels: Panels) -> LexborNode | None:
    attribute = control.attributes.get
    toggles = attribute("data-toggle") or attribute("data-bs-toggle")
    is_marked = bool(attribute("aria-expanded")) or toggles == "collapse"
    after = _element_after(control)
    if after and after.id and after.id == attribute("aria-controls"):
        return after
    if named := panels.controlled_by(control):
        return named if is_marked or is_hidden(named) else None
    if after is None or not (is_marked or control.tag == "button"):
        return None
    if is_hidden(after) or _FOLDED.search(name_of(after)):
        return after
    is_beside = next_element(control) or any(up.tag in HEADINGS for up in ancestors(control, 1))
    return after if is_beside and (is_marked or _FOLDED.search(name_of(control))) else None


def _element_after(control: LexborNode) -> LexborNode | None:
    """Return the element after the control, or after a wrapper that the control ends."""
    for node in (control, *ancestors(control, _MAX_WRAPPERS)):
        after = next_element(node)
        if after and after.tag in _ICONS:
            node, after = after, next_element(after)
        rest = node.next
        if after or (rest and (rest.next or not rest.is_empty_text_node)):
            return after
    return None


def _is_folded(panel: LexborNode, label: LexborNode) -> bool:
    """Whether a click on the element before a hidden one reveals it."""
    if label.tag in HEADINGS or label.tag == "p":
        label = next((node for node in first_nodes(label) if node.tag == "button"), label)
    get = label.attributes.get
    if label.tag in ("button", "dt") or get("aria-expanded") or get("aria-controls"):
        return not opens_other(label)
    if any(_FOLDED.search(name_of(node)) for node in (panel, label, *ancestors(panel, 1))):
        return True
    return "question" in (get("class") or "") or (label.tag in HEADINGS and _asks(label))


def _holds_prose(panel: LexborNode) -> bool:
    """Whether the panel begins with content, as against the links of a menu or a form's fields."""
    if _ANSWER.search(name_of(panel)):
        return True
    for node in first_nodes(panel):
        if node.tag in ("p", "pre", "table"):
            return True
        if node.tag == "a":  # it may begin a sentence
            return bool(node.next and _GOES_ON.match(node.next.text_content or ""))
        if node.tag in ("button", "form", "input", "label", "nav", "select"):
            return False
        if (node.text_content or "").strip():
            return True
    return False
