"""Keeps a worker off the crawls that it would finish wrongly, whatever its spiders and pool."""

import socket
import sys
from pathlib import Path

from dcrawl._coordinator.crawl import CrawlClient
from dcrawl._frontier.entries import CrawlEntry, NeededReach
from dcrawl._frontier.registry import Registry
from dcrawl._model.options import Options
from dcrawl._transport.environment import Environment, named_roots
from dcrawl._worker.config import WorkerConfig


def why_unsuited(config: WorkerConfig, crawl: CrawlEntry) -> str | None:
    # In one process, `crawl` has checked for the extra, and `get` reads what it can without.
    if crawl.options().documents and not _is_test(config):
        from dcrawl._documents import PDF_EXTRA, can_read_pdf

        if not can_read_pdf():
            return f"the crawl has --documents, and {PDF_EXTRA}"
    if reach := crawl.reach():
        return _why_no_help(config, reach, crawl.options())
    is_named = config.pool is not None or config.crawls is not None
    if not (config.speaks_http or is_named) and _is_meant_for_http(config, crawl):
        return "the crawl is for HTTP workers, and this one has an html_parser: give both a pool"
    return None


def _why_no_help(config: WorkerConfig, reach: NeededReach, options: Options) -> str | None:
    """Return what this worker lacks of what the `dcrawl crawl` that runs the crawl has."""
    if not config.speaks_http:
        return "the crawl needs HTTP, and this worker has an html_parser"
    if reach.private_addresses and config.public_only:
        return "the crawl may need private addresses, and this worker has --public-only"
    if reach.machine not in (None, socket.gethostname()):
        return f"the crawl needs an address that only the machine {reach.machine} can reach"
    if reach.proxy and not Environment().has_proxy:
        return "the crawl needs a proxy, and this worker's environment names none"
    if reach.roots and not named_roots():
        return "the crawl may need certificates of its own, and this worker has no SSL_CERT_FILE"
    if options.warc and "://" not in options.warc and not Path(options.warc).is_dir():
        return f"the crawl is archived in {options.warc}, and this worker has no such folder"
    return None


def _is_meant_for_http(config: WorkerConfig, crawl: CrawlEntry) -> bool:
    if _asks_for_responses(crawl.options()) and not _is_test(config):
        return True
    workers = Registry(config.store).workers()
    if any(crawl.can_be_done_by(worker) and not worker.has_html_parser for worker in workers):
        return True
    client = CrawlClient(config.store, crawl)
    return bool(client.read_status(*client.read_counts()).statuses)  # an HTTP worker has begun it


def _asks_for_responses(options: Options) -> bool:
    further_urls = options.sitemaps or options.check_external or options.assets
    kept = options.keeps_content or options.warc or options.since
    return bool(further_urls or kept or options.render != "never")


def _is_test(config: WorkerConfig) -> bool:
    """Whether the Redis is fakeredis, where an html_parser stands in for HTTP in any crawl."""
    fakeredis = sys.modules.get("fakeredis")
    return fakeredis is not None and isinstance(config.store.client, fakeredis.FakeRedis)
