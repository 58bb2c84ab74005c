"""Why a crawl has, or lacks, a record of a URL.

Nothing lists the URLs that were kept out. The records say who links to one (`graph`, `routes`),
and the crawl's rules are then applied to that link again (`kept_out`).
"""

from dcrawl._analysis.why.explanation import Explanation, explain

__all__ = ["Explanation", "explain"]
