"""Settings for `rq worker --config workers.rq_settings --serializer json`.

RQ takes the serializer from its command line only.
"""

import os

REDIS_URL = os.environ.get("DCRAWL_REDIS_URL") or "redis://localhost:6379/0"
QUEUES = ["dcrawl"]
