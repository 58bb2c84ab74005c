"""The transport on requests. It is slow to import, so the fetcher loads it on first use."""
