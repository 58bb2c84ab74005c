"""Why a crawl has, or lacks, a record of a URL.

Nothing lists the URLs that were skipped. The records say which pages link to one, and the crawl's
rules are then applied to that link again.
"""

from dcrawl._analysis.why.explanation import Explanation, explain

__all__ = ["Explanation", "explain"]
