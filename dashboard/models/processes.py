"""The processes that work in the background. Each keeps its own row: see tasks/heartbeat.py."""

from datetime import timedelta
from typing import Self

from django.db import models
from django.utils import timezone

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
