"""Submitting crawls, watching them and controlling them.

Begin at `client.py`. The public `Coordinator` and `Crawl` in `_api.py` wrap what is here.
"""
