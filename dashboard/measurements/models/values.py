from django.db import models

from dashboard.fleet.models import Sensor


class ValuePage(models.Model):
    """A run of one sensor's values, as `stored_values` packs them. It is only a copy."""

    sensor = models.ForeignKey(Sensor, models.CASCADE, "+", db_index=False)
    number = models.PositiveIntegerField()
    made_with = models.CharField(max_length=255)  # The format's version, and the settings behind the values.
    data = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(name="one_page_a_number", fields=["sensor", "number"])]

    def __str__(self) -> str:
        return f"Values of sensor {self.sensor_id}, page {self.number}"
