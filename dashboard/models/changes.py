"""Notes that a sensor's assessment is out of date. tasks/health.py collects them."""

from collections.abc import Iterable

from django.db import models


class Change(models.Model):
    """Written in the transaction that makes the change. An insert waits for no lock, as an update would."""

    sensor_id = models.BigIntegerField()

    def __str__(self) -> str:
        return f"Change to sensor {self.sensor_id}"


def note_change(sensor_ids: Iterable[int]) -> None:
    """Have these sensors assessed again. Writes through the ORM to what the rules read do so themselves."""
    Change.objects.bulk_create(Change(sensor_id=pk) for pk in set(sensor_ids))
