"""What counts as broken, as far as a crawl's counters can tell.

The report also follows redirects, and knows whose an asset is: see `_analysis/health.py`.
"""

from collections import Counter
from functools import partial

from dcrawl._model.outcomes import is_broken_for_visitors
from dcrawl._model.page import Page, as_it_ended
from dcrawl._model.status import SiteStatus, Status, count_matching


def count_broken(status: Status | SiteStatus) -> int:
    pages = Counter(status.statuses) - Counter(status.handled) + Counter(status.errors)
    checks = status.checks if isinstance(status, Status) else {}
    is_broken_check = partial(is_broken_for_visitors, is_foreign=True)
    return count_matching(pages, is_broken_for_visitors) + count_matching(checks, is_broken_check)


def is_counted_as_broken(page: Page) -> bool:
    """Whether `count_broken` includes this record."""
    code = page.error or as_it_ended(page).status or 0
    return not page.handled and is_broken_for_visitors(code, is_foreign=bool(page.checked_as))


def counters_suffice(status: Status) -> bool:
    """Whether `count_broken` is sure to agree with the report."""
    has_redirects = any(code.startswith("3") for code in status.statuses)
    return not (has_redirects or status.checks or status.errors)
