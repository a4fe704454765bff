"""Hand each job to one worker at a time, and take it back from a worker that died.

`due_at` says when to offer a job (again), and `claimed_at` says whose it is.
"""

from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from dashboard.models import Measurement, Priority, Status

MOST_ATTEMPTS = 3
OFFER_AGAIN_AFTER = timedelta(seconds=5)
GAVE_UP = (
    f"The worker stopped each of the {MOST_ATTEMPTS} times that it took this file. "
    "It may need more memory than the server has. Tell your admin."
)


def due(priority: Priority) -> QuerySet[Measurement]:
    return Measurement.objects.filter(priority=priority, due_at__lte=timezone.now()).order_by("due_at")


def offer(priority: Priority, most: int) -> list[int]:
    """The ids to publish now. If their messages are lost, they soon fall due again."""
    # Looking first keeps an idle sweeper from taking SQLite's write lock.
    if most <= 0 or not due(priority).exists():
        return []
    with transaction.atomic():
        jobs = dict(due(priority).select_for_update(skip_locked=True).values_list("pk", "attempts")[:most])
        ids = [pk for pk, attempts in jobs.items() if attempts < MOST_ATTEMPTS]
        offered = Measurement.objects.filter(pk__in=ids)
        offered.update(status=Status.QUEUED, due_at=timezone.now() + OFFER_AGAIN_AFTER)
        spent = Measurement.objects.filter(pk__in=jobs.keys() - ids)
        spent.update(status=Status.FAILED, error=GAVE_UP, due_at=None)
    return ids


def claim(measurement_id: int) -> Measurement | None:
    """The job, unless it is finished or another worker's. The attempt counts even if this one dies."""
    now = timezone.now()
    lease_end = now + timedelta(seconds=settings.JOB_LEASE_S)
    free = Q(status=Status.QUEUED) | Q(due_at__lte=now)
    job = Measurement.objects.filter(free, pk=measurement_id, attempts__lt=MOST_ATTEMPTS)
    if not job.update(status=Status.RUNNING, claimed_at=now, due_at=lease_end, attempts=F("attempts") + 1):
        return None
    mine = Measurement.objects.filter(pk=measurement_id, claimed_at=now)
    return next(iter(mine.select_related("sensor__generator__plant", "upload", "pattern")), None)


class ClaimLostError(Exception):
    """The job was corrected, removed or given to another worker. Raising this undoes the transaction."""


def finish(job: Measurement, status: Status, **columns: Any) -> None:
    """A worker that outlived its lease still finishes, as long as no other has claimed the job."""
    mine = Measurement.objects.filter(pk=job.pk, claimed_at=job.claimed_at)
    if not mine.update(**{"status": status, "due_at": None, "claimed_at": None, "error": ""} | columns):
        raise ClaimLostError
