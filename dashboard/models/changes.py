"""Notes that a sensor's assessment is out of date. tasks/health.py collects them."""

from collections.abc import Iterable
from datetime import UTC, datetime

from django.db import models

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
