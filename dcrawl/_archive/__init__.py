"""WARC files that hold whole records at every moment, however their writer ends.

archive       the queue and the thread that a worker hands responses to
records       a response as WARC records, and the names and warcinfo of files
heads         what is changed in HTTP heads before they are stored
locations     which of the next two a location takes, and what its errors mean
twins         one growing file, in a folder that has hard links
segments      many small files that are merged, anywhere else

This package loads warcio and fsspec, so import it on use.
"""

from dcrawl._archive.archive import Archive, Receipt
from dcrawl._archive.locations import check_writable

__all__ = ["Archive", "Receipt", "check_writable"]
