"""What changed between two crawls.

A page that one crawl lacks counts as added or removed only if that crawl could have seen it. A page
that a failure or a rule hid from either crawl is listed as not compared.
"""

from dcrawl._analysis.diff.broken import Broken
from dcrawl._analysis.diff.comparison import Diff, NotCompared, compare

__all__ = ["Broken", "Diff", "NotCompared", "compare"]
