import contextlib
from concurrent.futures import ThreadPoolExecutor

from dcrawl import Worker


@contextlib.contextmanager
def working(client, count=1, **settings):
    """Workers on threads, for as long as the block lasts. What one of them raises is raised."""
    workers = [Worker(client, **settings) for _ in range(count)]
    with ThreadPoolExecutor(count) as threads:
        runs = [threads.submit(worker.run) for worker in workers]
        try:
            yield workers
        finally:
            for worker in workers:
                worker.stop(grace=0)
            for run in runs:
                run.result()
