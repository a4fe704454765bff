"""Work that waits, and the processes that do it."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import Self

from django.conf import settings
from django.db import models
from django.utils import timezone

LONG_AGO = datetime(1900, 1, 1, tzinfo=UTC)


class Change(models.Model):
    """Written in the transaction that makes the change. An insert waits for no lock, as an update would."""

    sensor_id = models.BigIntegerField()
    since = models.DateTimeField(default=LONG_AGO)  # Of the oldest measurement that it concerns.

    def __str__(self) -> str:
        return f"Change to sensor {self.sensor_id}"


def note_change(sensor_ids: Iterable[int], since: datetime | None = None) -> None:
    """Have these sensors assessed again. Writes through the ORM to what the rules read do so themselves.

    `since` is the time of the oldest measurement concerned. Without it, a whole history is read again.
    """
    Change.objects.bulk_create(Change(sensor_id=pk, since=since or LONG_AGO) for pk in set(sensor_ids))


SILENT_AFTER = timedelta(seconds=30)


class ProcessQuerySet(models.QuerySet["Process"]):
    def working(self) -> Self:
        return self.filter(seen_at__gt=timezone.now() - SILENT_AFTER, problem="")


class Process(models.Model):
    """One that ends in good order removes its row, so a silent one was killed or is cut off."""

    class Role(models.TextChoices):
        ANALYSIS = "analysis", "Analysis worker"
        TRAINING = "training", "Training worker"
        FEEDS = "feeds"
        SCHEDULER = "scheduler"

    role = models.CharField(max_length=16, choices=Role)
    host = models.CharField(max_length=255)
    pid = models.PositiveBigIntegerField()
    started_at = models.DateTimeField()
    seen_at = models.DateTimeField()
    problem = models.TextField()  # What keeps it from working now.

    objects = ProcessQuerySet.as_manager()

    def __str__(self) -> str:
        return f"{self.get_role_display()} on {self.host}"

    @property
    def is_silent(self) -> bool:
        return self.seen_at <= timezone.now() - SILENT_AFTER


class TrainingJob(models.Model):
    class Kind(models.TextChoices):
        """Each has a line in `tasks.training.RUNNERS`."""

        RETRAINING = "retraining"
        COMPARISON = "comparison"
        REANALYSIS = "reanalysis", "Re-analysis of history"
        AGEING = "ageing", "Training of an ageing network"

    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        CANCELLED = "cancelled"
        REJECTED = "rejected"  # Such as for too few labels: `error` gives the cause and the cure.
        FAILED = "failed"  # Our fault: `traceback` is for the admin.

    kind = models.CharField(max_length=24, choices=Kind)
    options = models.JSONField(default=dict)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, "+", null=True)
    created_at = models.DateTimeField(auto_now_add=True)
    finished_at = models.DateTimeField(null=True)

    state = models.CharField(max_length=10, choices=State, default=State.QUEUED)
    share = models.FloatField(default=0)  # Done, of 1.
    step = models.TextField()
    error = models.TextField()
    traceback = models.TextField()

    due_at = models.DateTimeField(null=True, default=timezone.now)  # Empty once finished.
    claimed_at = models.DateTimeField(null=True)
    attempts = models.PositiveSmallIntegerField(default=0)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                name="one_unfinished_job_a_kind", fields=["kind"], condition=models.Q(due_at__isnull=False)
            )
        ]

    def __str__(self) -> str:
        return self.get_kind_display()

    @property
    def is_finished(self) -> bool:
        return self.due_at is None

    @property
    def seconds(self) -> float | None:
        """From the click to the end."""
        return (self.finished_at - self.created_at).total_seconds() if self.finished_at else None
