"""Counts of each sensor's readings by month, so that a fleet's rates never scan its measurements."""

from django.db import models

from dashboard.fleet.models import Sensor
from dashboard.site.models import PlantScoped

COUNTS = ("readings", "analysed", "und", "rejected", "timed", "noise_rejection_sum", "noise_rate_sum")


class MonthCount(models.Model):
    """A copy that `dashboard.health.rates.recount` renews. Every column adds up over sensors and months."""

    PLANT_PATH = f"sensor__{Sensor.PLANT_PATH}"

    sensor = models.ForeignKey(Sensor, models.CASCADE, "+", db_index=False)
    month = models.CharField(max_length=7)  # As in "2026-03", in UTC.
    readings = models.PositiveIntegerField()  # With a result.
    analysed = models.PositiveIntegerField()  # Of those, with a pattern,
    und = models.PositiveIntegerField()
    timed = models.PositiveIntegerField()  # and with a known duration.
    rejected = models.PositiveIntegerField()
    noise_rejection_sum = models.FloatField()
    noise_rate_sum = models.FloatField()

    objects = PlantScoped.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(name="one_count_a_month", fields=["sensor", "month"])]
        indexes = [models.Index(name="counts_by_month", fields=["month", "sensor", *COUNTS])]

    def __str__(self) -> str:
        return f"Sensor {self.sensor_id} in {self.month}"
