"""Settings for `rq worker --config workers.rq_settings --serializer json`.

RQ takes the serializer from its command line only.
"""

import os

from dcrawl.jobs import redis_settings

# This sets REDIS_URL, or SENTINEL.
globals().update(redis_settings(os.environ.get("DCRAWL_REDIS_URL") or "redis://localhost:6379/0"))
QUEUES = ["dcrawl"]
