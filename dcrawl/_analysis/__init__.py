"""What is worked out from a crawl's records: `why`, `diff` and `report`.

All three read a `CrawlResult`. It has the link `graph`, the crawl's `setup`, the `routes` from the
seeds, and the rules that name the reason for a skipped URL (`skips`).
"""
