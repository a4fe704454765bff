"""Start and cancel the jobs of the training queue. A training worker's sweeper finds the row."""

from typing import Any

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.utils import timezone

from dashboard.jobs.models import TrainingJob

TRAIN = "statorwatch.train"
QUEUE = "training"


def start(kind: TrainingJob.Kind, user: User | None, **options: Any) -> TrainingJob | None:
    """None if a job of this kind is already under way."""
    job, is_new = unfinished().get_or_create(kind=kind, defaults={"user": user, "options": options})
    return job if is_new else None


def cancel(job: TrainingJob) -> bool:
    """Its worker stops at its next report of progress, and stores nothing."""
    return bool(unfinished().filter(pk=job.pk).update(**ended(TrainingJob.State.CANCELLED)))


def unfinished() -> QuerySet[TrainingJob]:
    return TrainingJob.objects.filter(due_at__isnull=False)


def ended(state: TrainingJob.State) -> dict[str, Any]:
    return {"state": state, "due_at": None, "claimed_at": None, "finished_at": timezone.now()}
