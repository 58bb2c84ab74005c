"""Submitting crawls, watching them and controlling them.

Begin at `client.py`. The public `Coordinator` and `Crawl` in `api.py` only wrap what is here.
"""
