"""Long jobs for the training queue. The row is the job; tasks/training.py runs it."""

from django.conf import settings
from django.db import models
from django.utils import timezone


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
