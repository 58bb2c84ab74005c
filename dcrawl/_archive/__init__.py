"""Writes WARC files that hold only complete records, even if the worker is killed.

archive         the queue and the thread that take responses from a worker
records         builds WARC records, and names the files
heads           what is changed in HTTP headers before they are stored
locations       opens a `--warc` location, and chooses one of the two writers
local_writer    one growing file, in a local folder that supports hard links
segment_writer  many small files that are merged later, anywhere else
captures        reads the files back, for an index
catalog         finds one crawl's files, and sorts their responses
wacz            packs them

This package loads warcio and fsspec, so import it on use.
"""

from dcrawl._archive.archive import Archive, Receipt
from dcrawl._archive.locations import check_writable

__all__ = ["Archive", "Receipt", "check_writable"]
