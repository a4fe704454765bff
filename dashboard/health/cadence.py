"""How often a sensor is read decides how much evidence a finding takes, and when the sensor is overdue."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dashboard.health.likeness import Floats
from dashboard.health.readings import Reading

HALF_YEAR_DAYS = 183
# Up to this interval in days: the readings that confirm, out of how many, and those that a median spans.
_EVIDENCE = ((2, 6, 7, 31), (14, 4, 5, 9), (45, 3, 4, 5), (np.inf, 1, 1, 1))


@dataclass(frozen=True)
class Cadence:
    interval_days: float
    stated: bool  # By a person. Otherwise it is what the readings suggest.
    confirming: int
    window: int
    span: int

    @property
    def overdue_days(self) -> float:
        """A monitor may miss two readings, and a test be half its interval late."""
        late = max(min(3 * self.interval_days, self.interval_days + 14), 1.5 * self.interval_days)
        return max(late, 0.25 if self.stated else 30)


def cadence_of(interval_days: float | None, readings: Sequence[Reading]) -> Cadence:
    # Not the median: one visit may bring several readings, minutes apart.
    gaps = np.diff(np.unique([each.day for each in readings[-50:]]))
    interval = interval_days or (float(np.quantile(gaps, 0.85)) if len(gaps) else HALF_YEAR_DAYS)
    evidence = next(row[1:] for row in _EVIDENCE if interval <= row[0])
    return Cadence(interval, interval_days is not None, *evidence)


def trailing(values: Floats, size: int, reaching: int) -> Floats:
    """At each index, the most that `reaching` of the last `size` values reach. Too few reach nothing."""
    if not len(values):
        return values
    padded = np.concatenate([np.full(size - 1, -np.inf), values])
    return np.sort(sliding_window_view(padded, size))[:, -reaching]
