"""What splits a sensor's readings into series. The rules and the charts both go by this."""

from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from django.db.models import Case, Q, When

from dashboard.health.likeness import Floats, Indices
from dashboard.health.readings import Method, common_unit, day_of


def is_offline(via: str = "") -> Q:
    """Of a stopped unit. `via` leads from a row to its measurement."""
    return Q((f"{via}online", False)) | Q((f"{via}voltage_kv", 0))


def method_columns(via: str = "") -> list[Any]:
    """What to select for `method_of`."""
    stored = (via + name for name in ("unit", "qm_method", "model", "pipeline"))
    return [*stored, Case(When(is_offline(via), then=True), default=False)]


@lru_cache
def method_of(unit: str, qm_method: str, model: str, pipeline: int | None, offline: bool) -> Method:
    return Method(common_unit(unit)[0], qm_method, f"{model}/{pipeline}" if model else "", bool(offline))


class Split(NamedTuple):
    """A value for each reading."""

    series: Indices  # Numbered from the one that was read last, which is 0.
    era: Indices  # How many baselines came before.


def split(methods: Indices, days: Floats, baselines: Sequence[datetime]) -> Split:
    """A series is of one method between two baselines. Readings are oldest first, with methods as `coded`."""
    era = np.searchsorted([day_of(at) for at in baselines], days, side="right")
    kinds = (methods * (len(baselines) + 1) + era)[::-1]
    _, newest, kind = np.unique(kinds, return_index=True, return_inverse=True)
    return Split(newest.argsort().argsort()[kind][::-1], era)


def coded(methods: Sequence[Method]) -> Indices:
    """Equal numbers for equal methods."""
    codes = {method: code for code, method in enumerate(set(methods))}
    return np.array([codes[each] for each in methods], dtype=np.intp)
