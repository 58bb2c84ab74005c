"""What is worked out from a crawl's records: `why`, `diff` and `report`."""
