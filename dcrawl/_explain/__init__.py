"""Why a crawl has, or lacks, a record of a URL.

Nothing lists the URLs that were kept out. The records say who links to one (`graph`, `routes`),
and the crawl's rules are then applied to that link again (`kept_out`).
"""

from dcrawl._explain.explanation import Explanation, explain
from dcrawl._explain.kept_out import KeptOut, Refusal
from dcrawl._explain.routes import Step

__all__ = ["Explanation", "KeptOut", "Refusal", "Step", "explain"]
