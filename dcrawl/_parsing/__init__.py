"""Parses a page once, within limits on time and memory, and takes from it all that a crawl wants.

No check of the markup short of parsing it can tell what its tree will cost. So any page that is
large enough to do harm is parsed in a child process, which ends if it passes a limit.
"""
