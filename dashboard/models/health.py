"""What the health rules last made of each sensor, and the limits that they hold it to."""

from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from classifier.readers.words.units import AMPLITUDE_UNITS
from dashboard.models.access import PlantScoped
from dashboard.models.assets import Generator, Plant, Sensor

OF_SENSOR = f"sensor__{Sensor.PLANT_PATH}"
_LEVEL = [MinValueValidator(-1e9), MaxValueValidator(1e9)]


class Grade(models.IntegerChoices):
    """From best to worst. Only the first is green."""

    NORMAL = 1, "Normal"
    CHECK = 2, "Check data"
    WATCH = 3, "Watch"
    INVESTIGATE = 4, "Investigate"
    ACT = 5, "Act now"


class Trouble(models.TextChoices):
    """What makes a sensor stand out on the data quality pages."""

    SILENT = "silent"
    NOISY = "noisy"


class Assessment(models.Model):
    """A copy of what `dashboard.health` makes of a sensor's history. The row is also the job to renew it."""

    PLANT_PATH = OF_SENSOR

    sensor = models.OneToOneField(Sensor, models.CASCADE, primary_key=True, related_name="assessment")
    due_at = models.DateTimeField(db_index=True)
    assessed_at = models.DateTimeField(null=True)
    rests_until = models.DateTimeField(null=True)  # A change before then waits, so that a burst is one job.
    counts_rest_until = models.DateTimeField(null=True)  # Likewise, for `dashboard.rates.recount`.
    counts_are_stale = models.BooleanField(default=True)
    counts_stale_from = models.CharField(max_length=7, default="")  # A month. Empty is the first.

    grade = models.PositiveSmallIntegerField(choices=Grade, default=Grade.CHECK)
    urgency = models.FloatField(default=0)  # Ranks sensors of one grade.
    reason = models.TextField(default="")
    remarks = models.JSONField(default=list)  # Sentences on all else that was found.
    advice = models.JSONField(default=list)  # Sentences: what to do now.
    outage_work = models.JSONField(default=list)  # Sentences: what to do at the next outage.
    trouble = models.CharField(max_length=8, choices=Trouble, default="")
    provisional = models.BooleanField(default=False)
    sources = models.CharField(max_length=40, default="")  # Those that stand, as in "InV+Gap".
    latest_at = models.DateTimeField(null=True)
    spark = models.JSONField(default=list)  # Pairs of (share of the time span, share of the highest level).

    level = models.FloatField(null=True)  # The recent Qm, of the higher polarity.
    unit = models.CharField(max_length=16, default="")
    level_note = models.TextField(default="")  # What the level was held against, if anything.
    level_assessed = models.BooleanField(default=False)
    peers = models.CharField(max_length=255, default="", db_index=True)  # Equal for like sensors.
    percentile = models.FloatField(null=True)  # 0 to 100.

    objects = PlantScoped.as_manager()

    def __str__(self) -> str:
        return f"{self.sensor}: {self.get_grade_display()}"


class Limit(models.Model):
    """Levels of Qm that the user holds sensors to. Of those that fit a sensor, the narrowest applies."""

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

    def clean(self) -> None:
        if self.warning is None:
            return
        if self.warning <= 0 and not self.unit.startswith("dB"):
            raise ValidationError({"warning": "Give a level above zero."})
        if self.action is not None and self.action < self.warning:
            raise ValidationError({"action": "The level to act on cannot be below the level to investigate."})
