"""Store what an upload holds besides measurements, and what became of each of its records."""

from functools import cached_property

from django.conf import settings
from django.db import models

from classifier.readers.conditions import DEFINITIONS
from dashboard.fleet.models import Generator, Sensor
from dashboard.measurements.models import Measurement, OriginalFile, Upload
from dashboard.site.models import PlantScoped


class Batch(models.Model):
    """The files that someone sent in one go, in however many requests. Only the sender sees it."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, "+", null=True)
    started_at = models.DateTimeField(auto_now_add=True)
    # What the sender said of the files, for trying a rejected one again.
    sensor = models.ForeignKey(Sensor, models.SET_NULL, "+", null=True)
    measured_at = models.CharField(max_length=40)  # ISO 8601. Without an offset it is each plant's time.
    conditions = models.JSONField(default=dict)
    read_options = models.JSONField(default=dict)

    def __str__(self) -> str:
        return f"Batch {self.pk}"


class Outcome(models.TextChoices):
    ACCEPTED = "accepted"
    REPEATED = "repeated"
    REJECTED = "rejected"


class BatchLine(models.Model):
    """One record of a batch. Where it became a measurement, that row tells how it went on."""

    batch = models.ForeignKey(Batch, models.CASCADE, "lines")
    name = models.CharField(max_length=255)
    kind = models.CharField(max_length=16)  # A `classifier.readers.Kind`.
    outcome = models.CharField(max_length=8, choices=Outcome)
    message = models.TextField()
    digest = models.CharField(max_length=64, db_index=True)  # Of a table or an attachment.
    measurement = models.ForeignKey(Measurement, models.SET_NULL, "+", null=True)
    upload = models.ForeignKey(Upload, models.SET_NULL, "+", null=True)
    record = models.PositiveIntegerField(default=0)
    manifest = models.JSONField(default=list)

    def __str__(self) -> str:
        return self.name

    def originals(self) -> models.QuerySet[OriginalFile]:
        return OriginalFile.objects.filter(upload=self.upload_id, record=self.record).order_by("pk")

    @cached_property
    def files(self) -> list[OriginalFile]:
        """For links: without their content."""
        return list(self.originals().only("name"))


class LoggedConditions(models.Model):
    """One moment of a plant historian's log."""

    generator = models.ForeignKey(Generator, models.CASCADE, "logged_conditions", db_index=False)
    at = models.DateTimeField()
    line = models.ForeignKey(BatchLine, models.SET_NULL, "logged_conditions", null=True)  # Its last import.
    vars().update(
        (name, (models.FloatField if each.unit else models.BooleanField)(null=True))
        for name, each in DEFINITIONS.items()
    )

    class Meta:
        constraints = [models.UniqueConstraint(name="one_log_row_a_moment", fields=["generator", "at"])]

    def __str__(self) -> str:
        return f"Conditions at {self.at}"


class Attachment(models.Model):
    """A screenshot or a PDF. It is kept with its generator, and never analysed."""

    PLANT_PATH = "generator__plant"

    generator = models.ForeignKey(Generator, models.PROTECT, "attachments", db_index=False)
    date = models.DateField()
    name = models.CharField(max_length=255)
    size = models.PositiveBigIntegerField()
    digest = models.CharField(max_length=64)
    original = models.OneToOneField(OriginalFile, models.CASCADE, related_name="+")

    objects = PlantScoped.as_manager()

    class Meta:
        ordering = ["-date", "-pk"]
        constraints = [models.UniqueConstraint(name="attached_once", fields=["generator", "digest"])]

    def __str__(self) -> str:
        return self.name
