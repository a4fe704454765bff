"""Publish to Celery. A message only names a queue, so losing or repeating one costs nothing.

The backlog stays in the table, from which a worker claims the oldest jobs as one batch.
"""

import logging
import time
from functools import cache

import redis
from celery import Celery
from django.conf import settings
from kombu.exceptions import KombuError
from kombu.transport.redis import Channel
from redis.backoff import NoBackoff
from redis.retry import Retry

from dashboard.jobs.models import RULES, Queue

WORK = "statorwatch.work"
TIMEOUT_S = 0.5
REST_S = 5.0  # After a failure, so that a Redis that is down does not slow every upload.

logger = logging.getLogger(__name__)
_rests_until = 0.0

# To put unacknowledged messages back ends a worker whose Redis has just died. The sweep replaces them.
Channel.do_restore = False

# Celery's Django fix-up would put the working folder first on `sys.path`, where a user's own tasks.py
# would hide our package, and would reconnect to the database for every task.
app = Celery("statorwatch", fixups=[])
app.conf.update(
    broker_url=settings.REDIS_URL or "memory://localhost/",
    broker_transport_options={
        "socket_keepalive": True,
        "socket_connect_timeout": 1,
        "socket_timeout": 5,
        "max_retries": 0,
    },
    broker_connection_max_retries=None,
    task_queues={queue: {"exchange": queue, "routing_key": queue} for queue in Queue.values},
    task_default_queue=Queue.ANALYSIS.value,
    task_ignore_result=True,
    task_publish_retry=False,
    worker_enable_remote_control=False,
    worker_prefetch_multiplier=1,
    worker_proc_alive_timeout=60,  # A new process loads the model first.
    beat_scheduler="tasks.celery:Sweeper",
)


def send(queue: str) -> None:
    """Publish a message unless one waits already. If Redis is down, a later sweep does it."""
    global _rests_until
    if time.monotonic() < _rests_until:
        return
    limit_s = max(RULES[kind].time_limit_s for kind in RULES if RULES[kind].queue in (queue, Queue.ANALYSIS))
    try:
        if not _client().llen(queue):
            app.send_task(WORK, [str(queue)], queue=str(queue), time_limit=limit_s, ignore_result=True)
    except (redis.RedisError, KombuError, OSError) as error:
        logger.warning("Redis cannot be reached, so jobs wait in the database: %r", error)
        _rests_until = time.monotonic() + REST_S


def problem() -> str:
    """Say why Redis cannot be used, or nothing if it can."""
    try:
        _client().ping()
    except redis.RedisError as error:
        return f"Redis cannot be reached: {error}"
    return ""


@cache
def _client() -> redis.Redis:
    patience = {"socket_timeout": TIMEOUT_S, "socket_connect_timeout": TIMEOUT_S}
    return redis.from_url(settings.REDIS_URL, retry=Retry(NoBackoff(), 1), **patience)
