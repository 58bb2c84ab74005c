"""What changed between two crawls.

A page that one crawl lacks counts as added or removed only if that crawl could have seen it. A page
that a failure or a rule hid from either crawl is listed as not compared.
"""

from dcrawl._analysis.diff.comparison import Diff, compare

__all__ = ["Diff", "compare"]
