"""Trained models, and which of them is active. The starter model has no row: it ships as files."""

from django.conf import settings
from django.db import models

from dashboard.models.assets import Generator


class StoredModel(models.Model):
    data = models.BinaryField()  # A ZIP of `Model.to_files()`.

    def __str__(self) -> str:
        return f"Model files {self.pk}"


class ModelVersion(models.Model):
    """Never changed or removed, so that a name in an analysis always means the same weights."""

    name = models.CharField(max_length=100, unique=True)
    trained_on = models.TextField()
    files = models.OneToOneField(StoredModel, models.PROTECT, related_name="+")
    imported = models.BooleanField(default=False)
    training_set = models.JSONField(default=list)  # [example, label, generator] of each.
    blocks = models.JSONField(default=list)  # [name, δ] of each of the cascade's networks.
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, "+", null=True)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name


class ModelComparison(models.Model):
    """A version beside the model that was active then."""

    version = models.ForeignKey(ModelVersion, models.CASCADE, "comparisons")
    against = models.CharField(max_length=100)
    result = models.JSONField()  # `dataclasses.asdict` of a `Comparison`.
    simulated = models.PositiveIntegerField(default=0)  # How many of its patterns are.
    compared_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"{self.version} beside {self.against}"


class Promotion(models.Model):
    """The newest that is not rolled back names the active model. With none, the starter is active."""

    version = models.ForeignKey(ModelVersion, models.PROTECT, "promotions")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, "+", null=True)
    promoted_at = models.DateTimeField(auto_now_add=True)
    rolled_back_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"Promotion of {self.version}"


class TrainingName(models.Model):
    """What `Model.generators` and labels.csv call a generator. Renaming the generator does not change it."""

    generator = models.ForeignKey(Generator, models.CASCADE, "training_names", db_index=False)
    name = models.CharField(max_length=255)
    own = models.BooleanField(default=False)  # The others came with imported labels.

    class Meta:
        constraints = [
            models.UniqueConstraint(name="training_name_once", fields=["generator", "name"]),
            models.UniqueConstraint(name="one_own_name", fields=["generator"], condition=models.Q(own=True)),
        ]

    def __str__(self) -> str:
        return self.name
