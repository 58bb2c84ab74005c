"""A page while it is in the browser, and the resources that it has gone without."""

import re
from dataclasses import dataclass, field

from dcrawl._model.missing import CAUSES, cause_of
from dcrawl._model.page import MissingResource
from dcrawl._render import Rendered, Wanted
from dcrawl._web.urls import normalize
from dcrawl._worker.context import Attempt
from dcrawl._worker.runner import Pending, Routine

MOST_LISTED = 20
_LONGEST_URL = 300
_PARAMETERS = re.compile(r"\?.*|;[^/?]*")  # they may hold a key or a session's id


@dataclass(eq=False)
class OpenPage:
    attempt: Attempt
    end: Pending[Rendered] = field(default_factory=Pending)
    loads: dict[Wanted, Routine] = field(default_factory=dict)  # its requests that are under way
    _missing: dict[tuple[str, str, bytes | None], tuple[Wanted, str]] = field(default_factory=dict)

    def note_missing(self, wanted: Wanted, reason: str) -> None:
        self._missing.setdefault(_key_of(wanted), (wanted, reason))

    def note_served(self, wanted: Wanted) -> None:
        """Forget an earlier failure, if the page has asked again and got its answer."""
        if not wanted.is_preflight:
            self._missing.pop(_key_of(wanted), None)

    def missing_resources(self, is_empty: bool, needs_writes: bool) -> list[MissingResource]:
        """Return what its record lists, gaps first. An empty page may have needed any of them."""
        found: dict[MissingResource, None] = {}
        for wanted, reason in self._missing.values():
            is_loss = CAUSES[cause_of(reason)].is_loss and wanted.kind != "style"
            is_gap = is_loss or is_empty or (needs_writes and reason == "write")
            url = _PARAMETERS.sub("", normalize(wanted.url) or "")[:_LONGEST_URL]
            found[MissingResource(url, wanted.meant_method, reason, is_gap)] = None
        # One of each cause goes first, so that the limit hides none.
        examples = {(cause_of(one.reason), one.is_gap): one for one in reversed(found)}.values()
        return sorted(found, key=lambda one: (not one.is_gap, one not in examples))[:MOST_LISTED]


def _key_of(wanted: Wanted) -> tuple[str, str, bytes | None]:
    return wanted.meant_method, wanted.url, wanted.body
