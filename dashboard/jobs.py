"""Put measurements in the queue. The row is the job; tasks/leases.py takes it from there.

An unfinished job has a `due_at`: the time from which the sweeper offers it to a worker.
"""

import logging
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from kombu.exceptions import OperationalError

from dashboard.celery import app
from dashboard.models import Measurement, Priority, Status

ANALYSE = "statorwatch.analyse"
# Workers take from these in turn, so a fresh upload waits behind a job or two of a bulk re-analysis.
QUEUES = {Priority.FRESH: "analysis", Priority.BULK: "bulk"}

logger = logging.getLogger(__name__)


def queued(priority: Priority) -> dict[str, Any]:
    """The columns of a job that starts afresh. Without its claim, a worker still at it stores nothing."""
    now = timezone.now()
    state = {"status": Status.QUEUED, "priority": priority, "queued_at": now, "due_at": now}
    return state | {"claimed_at": None, "attempts": 0, "error": "", "traceback": ""}


def requeue(measurements: QuerySet[Measurement], priority: Priority = Priority.BULK) -> int:
    """Analyse again whatever has a pattern or is being read. Each keeps its result until the new one."""
    # An upload that someone is waiting for does not go to the back of the queue.
    waiting = measurements.filter(due_at__isnull=False, priority=Priority.FRESH).update(
        **queued(Priority.FRESH)
    )
    others = measurements.exclude(due_at__isnull=False, priority=Priority.FRESH)
    return waiting + others.exclude(pattern=None, due_at=None).update(**queued(priority))


def publish(measurement_id: int, priority: Priority) -> None:
    app.send_task(ANALYSE, (measurement_id,), queue=QUEUES[priority])


def hasten(measurement_id: int) -> None:
    """Spare a fresh job the wait for the next sweep, where a broker reaches other processes."""
    if settings.REDIS_URL:
        transaction.on_commit(lambda: _try_to_publish(measurement_id), robust=True)


def _try_to_publish(measurement_id: int) -> None:
    # Behind others it would gain nothing, and a long queue in Redis would keep out jobs that were recovered.
    others = Measurement.objects.filter(priority=Priority.FRESH, due_at__isnull=False).exclude(
        pk=measurement_id
    )
    try:
        if not others.exists():
            publish(measurement_id, Priority.FRESH)
    except OperationalError as error:
        logger.warning("Redis is unreachable (%s). Measurement %s waits for it.", error, measurement_id)
