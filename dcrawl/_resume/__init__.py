"""Going on with a crawl from its result file. Begin at `restorer.py`."""
