"""Saving or deleting anything that the health rules read has its sensors assessed again."""

from typing import Any

from django.db.models import Model
from django.db.models.signals import post_delete, post_save, pre_save
from django.dispatch import receiver
from django.utils import timezone

from dashboard.fleet.models import Generator, MaintenanceEvent, Sensor
from dashboard.health.models.assessments import Limit
from dashboard.jobs.queueing import note_change
from dashboard.measurements.models.measurements import Measurement


@receiver([post_save, post_delete], sender=Measurement)
def _reading_changed(instance: Measurement, **signalled: Any) -> None:
    if instance.is_counted:
        note_change([instance.sensor_id], instance.measured_at)


@receiver(post_save, sender=Sensor)
def _sensor_changed(instance: Sensor, **signalled: Any) -> None:
    _note(pk=instance.pk)


@receiver(post_save, sender=Generator)
@receiver([post_save, post_delete], sender=MaintenanceEvent)
def _generator_changed(instance: Model, **signalled: Any) -> None:
    _note(generator=getattr(instance, "generator_id", instance.pk))


@receiver([pre_save, post_save, post_delete], sender=Limit)
def _limit_changed(instance: Limit, signal: Any, **signalled: Any) -> None:
    """An edit may move a limit, so the sensors that it leaves count too."""
    limit = Limit.objects.filter(pk=instance.pk).first() if signal is pre_save else instance
    if limit:
        scope = {"generator": limit.generator_id, "generator__plant": limit.plant_id}
        _note(**{path: pk for path, pk in scope.items() if pk})


def _note(**scope: Any) -> None:
    """None of these changes a past measurement."""
    note_change(Sensor.objects.filter(**scope).values_list("pk", flat=True), timezone.now())
