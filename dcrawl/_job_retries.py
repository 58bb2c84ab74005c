"""Pauses between the tries of a handler's job, on RQ workers with or without `--with-scheduler`.

RQ sets a job aside for its pause, and leaves it to a scheduler to bring it back. A timer job does
that here, so that no job waits for a scheduler that nobody runs. Pauses are asked for only on the
RQ worker, so one that cannot import this module tries again at once.

Jobs in Redis name `pause_before_retry` and `run_timer` here, so both must stay as they are.
"""

import time
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from redis import Redis
from rq import Queue, Retry, get_current_job
from rq.job import Job, JobStatus

PAUSES = 2, 5, 15  # seconds

_HAS_TIMER = "rq:{}:has_timer"  # exists while a timer job is in the queue of that name
_HAS_TIMER_SECONDS = 60  # in case somebody empties the queue
_TIMER_TURN = 2.0  # seconds
_POLL_INTERVAL = 0.1


def pause_before_retry(job: Job, connection: Redis, *_exc_info: object) -> None:
    """A job's failure callback. RQ calls it before it decides when to try again."""
    job.retry_intervals = list(PAUSES)
    if job.should_retry and (pause := job.get_retry_interval()):
        queue = Queue(job.origin, connection=connection, serializer=job.serializer)
        # RQ does this too, but a timer on another worker could have come and gone by then.
        queue.scheduled_job_registry.schedule(job, datetime.now(UTC) + timedelta(seconds=pause))
        _enqueue_timer(queue)


def run_timer() -> None:
    """Enqueue the jobs whose pause is over. Make way for any other job, and follow it if needed."""
    timer = get_current_job()
    assert timer is not None, "only an RQ worker calls this"
    queue = Queue(timer.origin, connection=timer.connection, serializer=timer.serializer)
    queue.connection.delete(_HAS_TIMER.format(queue.name))
    paused = queue.scheduled_job_registry
    until = time.monotonic() + _TIMER_TURN
    while True:
        while due := paused.get_jobs_to_schedule():
            requeue(queue, paused.key, due)
        if not paused.get_job_count(cleanup=False):
            return
        if queue.count or time.monotonic() >= until:
            _enqueue_timer(queue)
            return
        time.sleep(_POLL_INTERVAL)


def requeue(
    queue: Queue, registry: str, ids: Sequence[str], retries_left: int | None = None
) -> None:
    """Move jobs from a registry to the queue. RQ's own way would read and write their records."""
    with queue.connection.pipeline() as pipeline:
        pipeline.zrem(registry, *ids)
        pipeline.rpush(queue.key, *ids)
        for key in map(Job.key_for, ids):
            pipeline.hset(key, "status", JobStatus.QUEUED.value)
            if retries_left is not None:
                pipeline.hset(key, "retries_left", retries_left)
            # If its next try is killed, no callback runs, and no timer would end a pause.
            pipeline.hdel(key, "retry_intervals")
        pipeline.execute()


def _enqueue_timer(queue: Queue) -> None:
    has_timer = _HAS_TIMER.format(queue.name)
    if not queue.connection.exists(has_timer):
        timer = Queue.prepare_data(
            run_timer, description="end the pauses of failed jobs", result_ttl=0, retry=Retry(max=5)
        )
        with queue.connection.pipeline() as pipeline:
            pipeline.set(has_timer, "", ex=_HAS_TIMER_SECONDS)
            queue.enqueue_many([timer], pipeline=pipeline)
            pipeline.execute()
