"""What changed between two crawls.

A crawl that lacks a page proves nothing unless it could have seen it. So whatever a failure or a
rule hid from either crawl is set apart as not compared, and is never called added or removed.
"""

from dcrawl._analysis.diff.broken import Broken
from dcrawl._analysis.diff.comparison import Diff, NotCompared, compare

__all__ = ["Broken", "Diff", "NotCompared", "compare"]
