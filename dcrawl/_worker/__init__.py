"""The worker. To follow one page, read `processor.py`. docs/architecture.md maps the rest."""

from dcrawl._worker.worker import ManagedWorker, Worker

__all__ = ["ManagedWorker", "Worker"]
