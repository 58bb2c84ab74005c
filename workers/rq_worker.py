"""An RQ worker for handlers: `rq worker --worker-class workers.rq_worker.PatientSimpleWorker`."""

from typing import Any

from redis.backoff import ConstantBackoff
from redis.retry import Retry
from rq import SimpleWorker

PATIENCE = 60  # seconds


class PatientSimpleWorker(SimpleWorker):
    """Runs jobs without a fork for each, and waits for a Redis that restarts during a job.

    RQ's own workers exit if they cannot record a job's end, and the job is left until it times out.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.connection.set_retry(Retry(ConstantBackoff(1), PATIENCE))
