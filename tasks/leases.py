"""Hand each job to one worker at a time, and take it back from a worker that died.

`due_at` says when to offer a job (again), and `claimed_at` says whose it is.
"""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db import InterfaceError, OperationalError, transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from dashboard.models import Measurement, Priority, Status

MOST_ATTEMPTS = 3
OFFER_AGAIN_AFTER = AFTER_AN_OUTAGE = timedelta(seconds=5)
GAVE_UP = (
    f"The worker stopped each of the {MOST_ATTEMPTS} times that it took this file. "
    "It may need more memory than the server has. Tell your admin."
)

Claim = tuple[int, datetime]  # The measurement's id, and `claimed_at`.
_in_hand: list[Claim] = []
_interrupted: deque[Claim] = deque()


def due(priority: Priority) -> QuerySet[Measurement]:
    """A job that was taken back from a worker has kept its place, ahead of all that came since."""
    return Measurement.objects.filter(priority=priority, due_at__lte=timezone.now()).order_by("queued_at")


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


@contextmanager
def holding(measurement_id: int) -> Iterator[Measurement | None]:
    """Claim the job, and have `tend` look after it for as long as the block runs."""
    own = (measurement_id, timezone.now())
    _in_hand.append(own)
    try:
        yield claim(*own)
    except (OperationalError, InterfaceError):
        _interrupted.append(own)
        raise
    finally:
        _in_hand.remove(own)


def tend() -> None:
    """For another thread. A slow job stays with its worker, and an outage uses up none of its attempts."""
    now, lease = timezone.now(), timedelta(seconds=settings.JOB_LEASE_S)
    for own in _in_hand.copy():
        ending = _held(*own).filter(due_at__lt=now + lease * 2 / 3)
        if own[1] < now - lease / 3 and ending.exists():
            ending.update(status=Status.RUNNING, due_at=now + lease)
    while _interrupted:
        # Even if a sweeper has given the job up meanwhile.
        back = {"status": Status.QUEUED, "error": "", "claimed_at": None, "attempts": F("attempts") - 1}
        _held(*_interrupted[0]).update(**back, due_at=now + AFTER_AN_OUTAGE)
        _interrupted.popleft()


def _held(measurement_id: int, claimed_at: datetime | None) -> QuerySet[Measurement]:
    return Measurement.objects.filter(pk=measurement_id, claimed_at=claimed_at)


def claim(measurement_id: int, now: datetime | None = None) -> Measurement | None:
    """The job, unless it is finished or another worker's. The attempt counts even if this one dies."""
    now = now or timezone.now()
    lease_end = now + timedelta(seconds=settings.JOB_LEASE_S)
    free = Q(status=Status.QUEUED) | Q(due_at__lte=now)
    job = Measurement.objects.filter(free, pk=measurement_id, attempts__lt=MOST_ATTEMPTS)
    if not job.update(status=Status.RUNNING, claimed_at=now, due_at=lease_end, attempts=F("attempts") + 1):
        return None
    mine = _held(measurement_id, now)
    return next(iter(mine.select_related("sensor__generator__plant", "upload", "pattern")), None)


class ClaimLostError(Exception):
    """The job was corrected, removed or given to another worker. Raising this undoes the transaction."""


def finish(job: Measurement, status: Status, **columns: Any) -> None:
    """A worker that outlived its lease still finishes, as long as no other has claimed the job."""
    mine = _held(job.pk, job.claimed_at)
    if not mine.update(**{"status": status, "due_at": None, "claimed_at": None, "error": ""} | columns):
        raise ClaimLostError
