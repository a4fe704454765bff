"""How the queues and processes are doing. Every figure comes from an index, so asking often is cheap."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import Count, Min, Q, QuerySet
from django.utils import timezone

from dashboard.health.models import Assessment, Recipient
from dashboard.jobs.models import Process, TrainingJob
from dashboard.learning import training_jobs
from dashboard.measurements import jobs
from dashboard.measurements.models import Measurement, Priority, Status


@dataclass(frozen=True)
class Queue:
    name: str
    label: str
    waiting: int
    running: int
    since: datetime | None  # Of the job that has waited longest.

    @property
    def delay_s(self) -> float:
        return max((timezone.now() - self.since).total_seconds(), 0) if self.since else 0


def queues() -> list[Queue]:
    unfinished, running = Measurement.objects.filter(due_at__isnull=False), Q(status=Status.RUNNING)
    fresh, bulk = (unfinished.filter(priority=each) for each in (Priority.FRESH, Priority.BULK))
    due = Q(due_at__lte=timezone.now())
    return [
        _queue("analysis", "New measurements", fresh, running, "queued_at"),
        _queue("bulk", "Batches and re-analysis", bulk, running, "queued_at"),
        _queue("health", "Assessments of sensors", Assessment.objects.filter(due), ~due),
        _queue("notices", "Notices of alerts", Recipient.objects.filter(due), ~due),
        _queue("training", "Training", training_jobs.unfinished(), Q(state=TrainingJob.State.RUNNING)),
    ]


def _queue(name: str, label: str, rows: QuerySet, running: Q, since: str = "due_at") -> Queue:
    # A job whose lease has run out is waiting again, whatever its row says.
    held = running & Q(due_at__gt=timezone.now())
    counts = {"waiting": Count("pk", filter=~held), "running": Count("pk", filter=held)}
    return Queue(name, label, **rows.aggregate(**counts, since=Min(since, filter=~held)))


def working() -> dict[str, int]:
    """How many processes of each role are at work."""
    counted = Process.objects.working().values_list("role").annotate(Count("pk"))
    return dict.fromkeys(Process.Role.values, 0) | dict(counted)


def failed_measurements() -> QuerySet[Measurement]:
    return Measurement.objects.filter(status=Status.FAILED)


def failed_training() -> list[TrainingJob]:
    """A failure is over once a job of its kind has been started again."""
    newest = (TrainingJob.objects.filter(kind=kind).order_by("pk").last() for kind in TrainingJob.Kind)
    return [job for job in newest if job and job.state == TrainingJob.State.FAILED]


def retry(measurements: QuerySet[Measurement]) -> int:
    """Give those that have failed three more attempts."""
    return measurements.filter(status=Status.FAILED).update(**jobs.queued(Priority.BULK))
