"""How the queues and processes are doing. Every figure comes from an index, so asking often is cheap."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import Count, Min, Q, QuerySet
from django.utils import timezone

from dashboard.jobs.models import LEARNING, Job, Process, Queue, State
from dashboard.measurements import jobs
from dashboard.measurements.models import Measurement, Status


@dataclass(frozen=True)
class Backlog:
    name: str
    label: str
    waiting: int
    running: int
    since: datetime | None  # Of the job that has waited longest.

    @property
    def delay_s(self) -> float:
        return max((timezone.now() - self.since).total_seconds(), 0) if self.since else 0


def queues() -> list[Backlog]:
    # A job whose lease has run out is waiting again, whatever its row says.
    now = timezone.now()
    held = Q(lease_until__gt=now)
    due = Job.objects.filter(queue__in=Queue.values, due_at__lte=now).values_list("queue")
    counted = due.annotate(
        waiting=Count("pk", filter=~held), running=Count("pk", filter=held), at=Min("due_at", filter=~held)
    )
    found = {queue: figures for queue, *figures in counted}
    return [Backlog(queue, label, *found.get(queue, (0, 0, None))) for queue, label in Queue.choices]


def working() -> dict[str, int]:
    """How many processes of each role are at work."""
    counted = Process.objects.working().values_list("role").annotate(Count("pk"))
    return dict.fromkeys(Process.Role.values, 0) | dict(counted)


def failed_measurements() -> QuerySet[Measurement]:
    return Measurement.objects.filter(status=Status.FAILED)


def failed_training() -> list[Job]:
    """A failure is over once a job of its kind has been started again."""
    newest = (Job.objects.filter(kind=kind).order_by("pk").last() for kind in LEARNING)
    return [job for job in newest if job and job.state == State.FAILED]


def retry(measurements: QuerySet[Measurement]) -> int:
    """Give those that have failed three more attempts."""
    return jobs.restart(measurements.filter(status=Status.FAILED), Queue.BULK)
