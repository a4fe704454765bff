"""Put measurements in the queue. The row is the job; tasks/leases.py takes it from there.

An unfinished job has a `due_at`: the time from which the sweeper offers it to a worker.
"""

from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from dashboard.measurements.models import Measurement, Priority, Status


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
