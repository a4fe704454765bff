"""Notes that a sensor's assessment is out of date. tasks/health.py collects them."""

from collections.abc import Iterable
from datetime import UTC, datetime

from django.db import models


class Change(models.Model):
    """Written in the transaction that makes the change. An insert waits for no lock, as an update would."""

    sensor_id = models.BigIntegerField()
    month = models.CharField(max_length=7, default="")  # The first whose counts it alters. Empty is all.

    def __str__(self) -> str:
        return f"Change to sensor {self.sensor_id}"


def note_change(sensor_ids: Iterable[int], since: datetime | None = None) -> None:
    """Have these sensors assessed again. Writes through the ORM to what the rules read do so themselves.

    `since` is the time of the oldest reading concerned. Without it, a whole history is counted again.
    """
    month = since.astimezone(UTC).isoformat()[:7] if since else ""
    Change.objects.bulk_create(Change(sensor_id=pk, month=month) for pk in set(sensor_ids))
