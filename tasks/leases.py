"""Hand each analysis job to one worker at a time, and take it back from a worker that died.

`due_at` says when to offer a job (again), and `claimed_at` says whose it is. Jobs that wait together are
claimed and stored together, since a query costs about the same for many rows as for one.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from django.conf import settings
from django.db import InterfaceError, OperationalError, transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from dashboard.measurements.models import Measurement, Priority, Status

MOST_ATTEMPTS = 3
BATCH = 20
OFFER_AGAIN_AFTER = AFTER_AN_OUTAGE = timedelta(seconds=5)
OUTAGES = (OperationalError, InterfaceError)  # A database that is down or full is no job's fault.
GAVE_UP = (
    f"The worker stopped each of the {MOST_ATTEMPTS} times that it took this file. "
    "It may need more memory than the server has. Tell your admin."
)


@dataclass(frozen=True)
class Claim:
    ids: Sequence[int]
    at: datetime = field(default_factory=lambda: timezone.now())

    @property
    def held(self) -> QuerySet[Measurement]:
        """Less those that are finished, or were corrected, removed or given to another worker."""
        return Measurement.objects.filter(pk__in=self.ids, claimed_at=self.at)


_in_hand: list[Claim] = []
_interrupted: deque[Claim] = deque()


def due(priority: Priority) -> QuerySet[Measurement]:
    """A job that was taken back from a worker has kept its place, ahead of all that came since."""
    return Measurement.objects.filter(priority=priority, due_at__lte=timezone.now()).order_by("queued_at")


def offer(priority: Priority, batches: int) -> list[list[int]]:
    """The batches of ids to publish now. If their messages are lost, they soon fall due again."""
    # Looking first keeps an idle sweeper from taking SQLite's write lock.
    if batches <= 0 or not due(priority).exists():
        return []
    with transaction.atomic():
        attempts = dict(unless_locked(due(priority)).values_list("pk", "attempts")[: batches * BATCH])
        if spent := [pk for pk in attempts if attempts[pk] >= MOST_ATTEMPTS]:
            Measurement.objects.filter(pk__in=spent).update(status=Status.FAILED, error=GAVE_UP, due_at=None)
        offered = Measurement.objects.filter(pk__in=attempts.keys() - spent)
        offered.update(status=Status.QUEUED, due_at=timezone.now() + OFFER_AGAIN_AFTER)
    # Any job of a dead worker's batch may be what killed it. Alone, it takes no other down again.
    suspects = [[pk] for pk in attempts if 0 < attempts[pk] < MOST_ATTEMPTS]
    untried = [pk for pk in attempts if not attempts[pk]]
    return suspects + [untried[start : start + BATCH] for start in range(0, len(untried), BATCH)]


def unless_locked(jobs: QuerySet[Measurement]) -> QuerySet[Measurement]:
    """Lock those that nobody else has locked. To wait for several rows would risk a deadlock."""
    return jobs.select_for_update(skip_locked=True, no_key=True)


def take(claim: Claim) -> list[Measurement]:
    """The jobs that are neither finished nor another worker's. The attempt counts even if this one dies."""
    free = Q(status=Status.QUEUED) | Q(due_at__lte=claim.at)
    # An old copy of a batch's message must not bring its suspects together again.
    most_attempts = MOST_ATTEMPTS if len(claim.ids) == 1 else 1
    wanted = Measurement.objects.filter(free, pk__in=claim.ids, attempts__lt=most_attempts)
    running = {"status": Status.RUNNING, "claimed_at": claim.at, "due_at": claim.at + lease()}
    if not _update_unless_locked(wanted, **running, attempts=F("attempts") + 1):
        return []
    jobs = claim.held.select_related("sensor__generator__plant", "upload", "pattern")
    return list(jobs.order_by("queued_at", "pk"))


@contextmanager
def holding(claim: Claim) -> Iterator[list[Measurement]]:
    """Take the jobs, and have `tend` look after them. Those that the block leaves unfinished go back."""
    _in_hand.append(claim)
    try:
        yield (jobs := take(claim))
        if jobs:
            _give_back(claim, due_at=timezone.now())
    except OUTAGES:
        _interrupted.append(claim)
        raise
    finally:
        _in_hand.remove(claim)


def tend() -> None:
    """For another thread. A slow job stays with its worker, and an outage uses up none of its attempts."""
    now = timezone.now()
    for claim in _in_hand.copy():
        ending = claim.held.filter(due_at__lt=now + lease() * 2 / 3)
        if claim.at < now - lease() / 3 and ending.exists():
            _update_unless_locked(ending, status=Status.RUNNING, due_at=now + lease())
    while _interrupted:
        _give_back(_interrupted[0], due_at=now + AFTER_AN_OUTAGE)
        _interrupted.popleft()


def _give_back(claim: Claim, due_at: datetime) -> None:
    """As if they had not been taken, even if a sweeper has given them up meanwhile."""
    for pk in claim.held.values_list("pk", flat=True):
        claim.held.filter(pk=pk).update(
            status=Status.QUEUED, error="", claimed_at=None, attempts=F("attempts") - 1, due_at=due_at
        )


@transaction.atomic
def _update_unless_locked(jobs: QuerySet[Measurement], **columns: object) -> int:
    return Measurement.objects.filter(pk__in=unless_locked(jobs).values("pk")).update(**columns)


def lease() -> timedelta:
    return timedelta(seconds=settings.JOB_LEASE_S)
