"""Stored models, ready to use. Asking costs one small query, so a promotion reaches every process."""

from datetime import datetime
from functools import lru_cache

from classifier.model import Model, starter_model
from dashboard.learning import model_files
from dashboard.learning.models import ModelVersion, Promotion, StoredModel


def active_model() -> Model:
    """The model that analyses new measurements. Workers ask before every batch of jobs."""
    if not (standing := standing_promotions(1)):
        return starter_model()
    version = standing[0].version
    return _active(version.files_id, version.created_at)


def model_named(name: str) -> Model | None:
    """None for the starter model of another release."""
    if name == starter_model().name:
        return starter_model()
    version = ModelVersion.objects.filter(name=name).defer("training_set").first()
    return load(version) if version else None


def standing_promotions(most: int) -> list[Promotion]:
    """The active model's first, then those that rolling back would return to."""
    standing = Promotion.objects.filter(rolled_back_at=None).order_by("-pk")
    return list(standing.select_related("version").defer("version__training_set")[:most])


def load(version: ModelVersion) -> Model:
    return _recent(version.files_id, version.created_at)


def _read(files_id: int, created_at: datetime) -> Model:
    """After a backup is restored an id may come again, but not with the same time."""
    return model_files.from_zip(bytes(StoredModel.objects.get(pk=files_id).data))


# Each takes about 15 MB, and a worker needs only the active one.
_active, _recent = lru_cache(maxsize=1)(_read), lru_cache(maxsize=4)(_read)
