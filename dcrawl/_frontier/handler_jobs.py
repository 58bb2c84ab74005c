"""One crawl's handler jobs in RQ. Import this on use, since RQ is slow to import.

The crawls of a pool share RQ's queue and registries. A job's id tells whose it is: it holds the id
of its crawl, a hash of its site's hostname, and a random part.
"""

import secrets
from collections import Counter
from collections.abc import Iterable, Sequence

from rq import Callback, Queue, Retry
from rq.job import Job
from rq.results import Result
from rq.serializers import JSONSerializer
from xxhash import xxh3_64_hexdigest

from dcrawl._frontier.entries import LiveCrawl
from dcrawl._frontier.keys import queue_name
from dcrawl._frontier.store import Store
from dcrawl._job_retries import PAUSES, pause_before_retry, requeue

_JOBS_PER_STEP = 100


def queue_in(store: Store, pool: str | None) -> Queue:
    return Queue(queue_name(pool), connection=store.client, serializer=JSONSerializer)


class CrawlJobs:
    def __init__(self, store: Store, crawl: LiveCrawl) -> None:
        self._store = store
        self._prefix = f"handler-{crawl.id}-"
        self._queue = queue_in(store, crawl.pool)
        self._paused = self._queue.scheduled_job_registry.key
        self._failed = self._queue.failed_job_registry.key

    def enqueue(self, function: str, hostname: str, calls: Sequence[tuple[object, str]]) -> None:
        """Enqueue a job for each argument and description. `hostname` is "" for no site."""
        jobs = [
            Queue.prepare_data(
                function,
                (argument,),
                job_id=f"{self._prefix}{_hash_of(hostname)}-{secrets.token_hex(8)}",
                description=description,
                result_ttl=0,
                retry=Retry(max=len(PAUSES)),
                on_failure=Callback(pause_before_retry),
            )
            for argument, description in calls
        ]
        with self._store.plain_errors(), self._store.client.pipeline() as pipeline:
            self._queue.enqueue_many(jobs, pipeline=pipeline)
            self._store.transact([command for command, _ in pipeline.command_stack])

    def count_waiting(self) -> int:
        """Count those that are queued, running or pausing, in the order in which a job moves."""
        ids = self._members(self._paused)
        for key in self._queue.key, self._queue.intermediate_queue_key:
            ids += self._own(self._store.call("LRANGE", key, 0, -1))
        ids += self._members(self._queue.started_job_registry.key) + self._members(self._paused)
        return len({job_id.partition(":")[0] for job_id in ids})  # a running job's id has a suffix

    def count_failed(self) -> int:
        return len(self._members(self._failed))

    def count_failed_by_site(self, hostnames: Sequence[str]) -> Counter[str]:
        """A job of none of these sites, such as that for the crawl's end, counts for the first."""
        failed = self._members(self._failed) if hostnames else []
        sites = {_hash_of(hostname): hostname for hostname in hostnames} if failed else {}
        return Counter(sites.get(job_id.split("-")[2], hostnames[0]) for job_id in failed)

    def count_of_all_crawls(self) -> tuple[int, int]:
        """Return how many jobs are queued or pausing, and how many have failed. This is quick."""
        call = self._store.call
        waiting = call("LLEN", self._queue.key) + call("ZCARD", self._paused)
        return waiting, call("ZCARD", self._failed)

    def has_rq_worker(self) -> bool:
        """Whether one listens to the queue. A killed one stays listed, but its key expires."""
        listed = self._store.call("SMEMBERS", f"rq:workers:{self._queue.name}")
        return bool(listed and self._store.call("EXISTS", *listed))

    def last_failure(self) -> str:
        """Describe the job that was the last to fail for good, with its traceback."""
        with self._store.plain_errors():
            last = self._members(self._failed)[-1:]
            for job in filter(None, Job.fetch_many(last, self._store.client, JSONSerializer)):
                result = job.latest_result()
                traceback = result.exc_string if result else None
                return f"{job.func_name} failed on {job.description}:\n{traceback or ''}".rstrip()
        return ""

    def retry_failed(self) -> int:
        """Give each failed job all its tries again, and return their number."""
        failed = self._members(self._failed)
        for ids in _in_steps(failed):
            self._store.call("UNLINK", *map(Result.get_key, ids))
            with self._store.plain_errors():
                requeue(self._queue, self._failed, ids, retries_left=len(PAUSES))
        return len(failed)

    def delete(self) -> None:
        """Delete all that are not running. A job goes before its id, so this can be repeated."""
        call, queue = self._store.call, self._queue.key
        self._delete_from(self._paused)
        self.delete_failed()
        for ids in _in_steps(self._own(call("LRANGE", queue, 0, -1))):
            self._unlink(ids)
        self._store.run("rq/remove_from_queue", [queue], {"prefix": self._prefix})

    def delete_failed(self) -> None:
        self._delete_from(self._failed)

    def _delete_from(self, registry: str) -> None:
        for ids in _in_steps(self._members(registry)):
            self._unlink(ids)
            self._store.call("ZREM", registry, *ids)

    def _unlink(self, ids: Sequence[str]) -> None:
        self._store.call("UNLINK", *map(Job.key_for, ids), *map(Result.get_key, ids))

    def _members(self, registry: str) -> list[str]:
        return self._own(self._store.call("ZRANGE", registry, 0, -1))

    def _own(self, ids: Iterable[bytes]) -> list[str]:
        return [job_id for job_id in map(bytes.decode, ids) if job_id.startswith(self._prefix)]


def _hash_of(hostname: str) -> str:
    """RQ allows no dots in an id."""
    return xxh3_64_hexdigest(hostname.encode())


def _in_steps(ids: Sequence[str]) -> list[Sequence[str]]:
    return [ids[start : start + _JOBS_PER_STEP] for start in range(0, len(ids), _JOBS_PER_STEP)]
