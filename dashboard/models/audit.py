"""Who changed what. An entry keeps names as text, so that it outlives the rows that it speaks of."""

from django.db import models

from dashboard.models.access import PlantScoped
from dashboard.models.assets import Plant


class AuditEntry(models.Model):
    PLANT_PATH = "plant"

    class Kind(models.TextChoices):
        UPLOAD = "upload"
        ADDITION = "addition"
        EDIT = "edit"
        REMOVAL = "removal"
        LABEL = "label"
        PROMOTION = "promotion"
        ACCESS = "access"

    at = models.DateTimeField(auto_now_add=True)
    actor = models.TextField()
    kind = models.CharField(max_length=16, choices=Kind, db_index=True)
    summary = models.TextField()
    changes = models.JSONField(default=list)  # [field, before, after], each as text.
    # Without a plant, an entry is for the admins of every plant.
    plant = models.ForeignKey(Plant, models.SET_NULL, "+", null=True)

    objects = PlantScoped.as_manager()

    def __str__(self) -> str:
        return self.summary
