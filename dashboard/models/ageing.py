"""Stages of ageing as people assign them, and the networks that learn them."""

from django.conf import settings
from django.db import models

from classifier.ageing.stages import Stage
from dashboard.models.access import PlantScoped
from dashboard.models.assets import Generator, Sensor


class StagePeriod(models.Model):
    """A person's word on the stage over whole days at the plant, both included. No two share a reading."""

    PLANT_PATH = "generator__plant"

    generator = models.ForeignKey(Generator, models.CASCADE, "stage_periods", editable=False)
    sensor = models.ForeignKey(Sensor, models.CASCADE, "+", null=True, blank=True)  # Empty for all.
    stage = models.CharField(max_length=8, choices=[(each.value, each.capitalize()) for each in Stage])
    first = models.DateField("from")
    last = models.DateField("to")
    note = models.CharField("evidence", max_length=200, blank=True)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, "+", editable=False)
    assigned_at = models.DateTimeField(auto_now_add=True)

    objects = PlantScoped.as_manager()

    def __str__(self) -> str:
        return f"Stage {self.stage} from {self.first} to {self.last}"


class AgeingVersion(models.Model):
    """A trained network. Only `active` ever changes."""

    topology = models.TextField()
    simulated = models.BooleanField()  # Some of its readings were.
    accuracy = models.CharField(max_length=40)  # On its test generators, with the interval.
    about = models.BinaryField()  # With `network`, the files of an `AgeingModel`.
    network = models.BinaryField()
    report = models.BinaryField()  # A `Report`, as JSON.
    active = models.BooleanField(default=False)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, "+", null=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                name="one_active_ageing", fields=["active"], condition=models.Q(active=True)
            )
        ]

    def __str__(self) -> str:
        return f"Ageing network {self.pk}"
