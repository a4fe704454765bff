from typing import Any

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models


def between(low: float, high: float) -> list[Any]:
    return [MinValueValidator(low), MaxValueValidator(high)]


def optional_number(
    label: str, low: float, high: float, **options: Any
) -> "models.FloatField[float | None, float | None]":
    """A figure that a person may enter. Empty is unknown."""
    return models.FloatField(label, null=True, blank=True, validators=between(low, high), **options)
