"""Store what the health rules last made of each sensor, and the limits that they hold it to."""

from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from classifier.readers.parsing.units import AMPLITUDE_UNITS
from dashboard.fleet.models import Generator, Plant, Sensor
from dashboard.jobs.models import LONG_AGO
from dashboard.site.models import PlantScoped

OF_SENSOR = f"sensor__{Sensor.PLANT_PATH}"
_LEVEL = [MinValueValidator(-1e9), MaxValueValidator(1e9)]


class Grade(models.IntegerChoices):
    """From best to worst. Only the first is green."""

    NORMAL = 0, "Normal"
    BASELINE = 1, "Too early to tell"
    CHECK = 2, "Check data"
    WATCH = 3, "Watch"
    INVESTIGATE = 4, "Investigate"
    ACT = 5, "Act now"


class Trouble(models.TextChoices):
    """What makes a sensor stand out on the data quality pages."""

    SILENT = "silent"
    NOISY = "noisy"


class Assessment(models.Model):
    """A copy of what `dashboard.health` makes of a sensor's history."""

    PLANT_PATH = OF_SENSOR
    AUDITED = False

    sensor = models.OneToOneField(Sensor, models.CASCADE, primary_key=True, related_name="assessment")
    assessed_at = models.DateTimeField(null=True)
    counts_rest_until = models.DateTimeField(null=True)  # Set by `dashboard.health.rates.recount`.
    counts_are_stale = models.BooleanField(default=True)
    counts_stale_from = models.CharField(max_length=7, default="")  # A month. Empty is the first.
    values_stale_from = models.DateTimeField(null=True, default=LONG_AGO)  # Empty while they are fresh.

    grade = models.PositiveSmallIntegerField(choices=Grade, default=Grade.CHECK)
    urgency = models.FloatField(default=0)  # Ranks sensors of one grade.
    reason = models.TextField(default="")
    findings = models.JSONField(default=list)  # Each a `dashboard.health.findings.Finding`, worst first.
    mechanisms = models.JSONField(default=list)  # Each a `dashboard.health.mechanisms.Mechanism`.
    verdicts = models.JSONField(default=list)  # Each a `dashboard.health.repairs.Verdict`, oldest first.
    trouble = models.CharField(max_length=8, choices=Trouble, default="")
    latest_at = models.DateTimeField(null=True)
    overdue_at = models.DateTimeField(null=True)
    spark = models.JSONField(default=list)  # Pairs of (share of the time span, share of the highest level).
    level_note = models.TextField(default="")  # What the level was held against, if anything.
    level_assessed = models.BooleanField(default=False)

    # For the ranking. Growth is in doublings, and empty where the history is too short.
    level_words = models.CharField(max_length=100, default="")
    last_value = models.FloatField(null=True)  # In doublings. The level follows once it has lasted.
    percentile = models.FloatField(null=True)  # Among its peers.
    growth_1y = models.FloatField(null=True)
    growth_5y = models.FloatField(null=True)

    # For dashboard/health/peers.py. Levels are in doublings.
    level = models.FloatField(null=True)  # The present Qm, at the operating point where it is highest.
    noise = models.FloatField(null=True)  # The present raw Qm.
    unit = models.CharField(max_length=16, default="")
    qm_method = models.CharField(max_length=100, default="")
    peers = models.CharField(max_length=255, default="", db_index=True)  # Equal for like sensors.
    peers_level = models.FloatField(null=True)  # The median that it was held against.

    objects = PlantScoped.as_manager()

    def __str__(self) -> str:
        return f"{self.sensor}: {self.get_grade_display()}"


class Limit(models.Model):
    """Levels of Qm that the user sets. Of each level that fits a sensor, the narrowest applies."""

    PLANT_PATH = "plant"

    plant = models.ForeignKey(Plant, models.CASCADE, "limits", null=True, blank=True)
    generator = models.ForeignKey(Generator, models.CASCADE, "limits", null=True, blank=True)
    sensor_kind = models.CharField(max_length=16, choices=Sensor.Kind, blank=True)
    qm_method = models.CharField("Qm method", max_length=100, blank=True)
    unit = models.CharField(max_length=16, choices=[(unit, unit) for unit in AMPLITUDE_UNITS], default="mV")
    warning = models.FloatField("investigate above", validators=_LEVEL)
    action = models.FloatField("act above", null=True, blank=True, validators=_LEVEL)
    basis = models.CharField(
        "source of these figures",
        max_length=200,
        help_text="Such as the instrument maker's table for this voltage class, or your own records.",
    )

    objects = PlantScoped.as_manager()

    def __str__(self) -> str:
        return f"Limit for {self.generator or self.plant or 'every plant'}"

    @property
    def scope(self) -> dict[str, int]:
        """Return the filter of the sensors that it may apply to."""
        paths = {"generator": self.generator_id, "generator__plant": self.plant_id}
        return {path: pk for path, pk in paths.items() if pk}

    def clean(self) -> None:
        if self.warning is None:
            return
        if self.warning <= 0 and not self.unit.startswith("dB"):
            raise ValidationError({"warning": "Give a level above zero."})
        if self.action is not None and self.action < self.warning:
            raise ValidationError({"action": "The level to act on cannot be below the level to investigate."})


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
