"""Keep trained models, and choose the active one. Callers check access."""

import re
from dataclasses import replace
from itertools import chain, count
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from classifier.model import Model, ModelError, starter_model
from classifier.result import PIPELINE_VERSION
from dashboard.learning import model_files
from dashboard.learning.active_model import active_model, model_named, standing_promotions
from dashboard.learning.labels import names
from dashboard.learning.models import ModelComparison, ModelVersion, Promotion, StoredModel
from dashboard.measurements import wording
from dashboard.measurements.models import Measurement
from dashboard.site import audit
from dashboard.site.models import AuditEntry

STARTER_CAVEAT = "The starter model was trained and scored on simulated patterns."
CHANGED = "The active model changed while this page was open, so nothing was done. Look again."


def about(model: Model) -> str:
    """What to say wherever a model is named."""
    return STARTER_CAVEAT if model is starter_model() else without_codes(model.trained_on)


def without_codes(trained_on: str) -> str:
    """It counts simulated patterns as in "40 InD", and no page shows a code."""
    counted = rf"(?<=\d )({'|'.join(wording.CLASSES)})\b"
    return re.sub(
        counted, lambda code: wording.CLASSES[code[0]].name.lower().replace(" pd", " PD"), trained_on
    )


def add(model: Model, user: User | None, **columns: Any) -> ModelVersion:
    """Under its own name if that is free, or else with a number after it."""
    taken = {starter_model().name, *ModelVersion.objects.values_list("name", flat=True)}
    choices = chain([model.name], (f"{model.name}-{number}" for number in count(2)))
    model = replace(model, name=next(name for name in choices if name not in taken))
    files = StoredModel.objects.create(data=model_files.to_zip(model))
    return ModelVersion.objects.create(
        name=model.name, trained_on=model.trained_on, files=files, user=user, **columns
    )


def import_zip(data: bytes, user: User) -> ModelVersion:
    """It becomes a candidate, never the active model. Raises `ModelError`."""
    model = model_files.from_stranger(data)
    if (namesake := model_named(model.name)) and namesake.to_files() == model.to_files():
        raise ModelError(f"The model {model.name} is already here.")
    with transaction.atomic():
        version = add(model, user, imported=True)
        names.pin(model.generators)
        audit.record(user, AuditEntry.Kind.ADDITION, f"Imported model {version}")
    return version


def current_comparison(version: ModelVersion, active: str) -> ModelComparison | None:
    """One against any other model says nothing of what a promotion would change."""
    return version.comparisons.filter(against=active).order_by("-pk").first()


@transaction.atomic
def promote(version: ModelVersion, user: User, in_place_of: str) -> None:
    """`in_place_of` is the model that the user took to be active. Raises `ModelError` if it is not."""
    # Versions are never removed, so the first is a lock that every promotion shares.
    ModelVersion.objects.select_for_update(no_key=True).order_by("pk").values_list("pk").first()
    if active_model().name != in_place_of or version.name == in_place_of:
        raise ModelError(CHANGED)
    Promotion.objects.create(version=version, user=user)
    unscored = "" if current_comparison(version, in_place_of) else ", without a comparison"
    summary = f"Promoted model {version} in place of {in_place_of}{unscored}"
    audit.record(user, AuditEntry.Kind.PROMOTION, summary)


@transaction.atomic
def roll_back(user: User, promotion_id: int) -> Model:
    """Undo the last promotion, which the user must name, so that a double click undoes only one."""
    standing = standing_promotions(1)
    last = Promotion.objects.filter(
        pk=promotion_id, pk__in=[each.pk for each in standing], rolled_back_at=None
    )
    if not last.update(rolled_back_at=timezone.now()):
        raise ModelError(CHANGED)
    model = active_model()
    audit.record(user, AuditEntry.Kind.PROMOTION, f"Rolled back from {standing[0].version} to {model.name}")
    return model


def outdated(active: str) -> QuerySet[Measurement]:
    """The measurements whose result is by another model or pipeline."""
    analysed = Measurement.objects.filter(pipeline__isnull=False)
    return analysed.exclude(model=active, pipeline=PIPELINE_VERSION)
