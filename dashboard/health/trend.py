"""The doubling time: Theil and Sen's median slope, over the pairs of readings that are alike."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from dashboard.health.likeness import distance, is_known, spread_evenly
from dashboard.health.readings import MONTH_DAYS
from dashboard.health.series import DOUBLING_DB, Series, is_in_db

FEWEST_READINGS = 4
MOST_READINGS = 150
Z_90 = 1.645
SLOWEST_MONTHS = 120  # A doubling time beyond this is called steady.


@dataclass(frozen=True)
class Trend:
    """Slopes are in doublings a month. Without a slope, there were too few readings."""

    readings: int
    slope: float | None = None
    slope_range: tuple[float, float] = (-np.inf, np.inf)  # 90% confidence.
    provisional: bool = True  # The conditions were unknown, or too seldom alike.
    line: tuple[tuple[datetime, float], ...] = ()  # Its two ends, in the series' unit.

    @property
    def is_rising(self) -> bool:
        return self.slope is not None and self.slope_range[0] > 0 and self.slope > 1 / SLOWEST_MONTHS

    @property
    def doubling_months(self) -> float | None:
        return 1 / self.slope if self.slope and self.is_rising else None

    @property
    def sentence(self) -> str:
        if self.slope is None:
            return f"Too few readings for a trend: {self.readings} of the {FEWEST_READINGS} needed."
        low, high = self.slope_range
        if self.is_rising:
            words = f"Doubling {_every(self.slope, high, low)}"
        elif high < 0 and self.slope < -1 / SLOWEST_MONTHS:
            words = f"Halving {_every(-self.slope, -low, -high)}"
        else:
            words = "Steady" if high < 1 / 12 else "No clear trend"
        basis = "; provisional, as conditions are unknown or unlike" if self.provisional else " at like load"
        return f"{words}, from {self.readings} readings{basis}."


def _every(slope: float, fastest: float, slowest: float) -> str:
    typical, low, high = (_months(1 / each) for each in (slope, fastest, slowest))
    return f"every {typical} months (90% range: {low} to {high})"


def _months(months: float) -> str:
    return f"{months:.0f}" if months >= 3 else f"{months:.2g}"


def fit_trend(series: Series, months: float | None = 12) -> Trend:
    """Over the series' last `months`, reaching further back if they hold too few readings. None is all."""
    count = len(series.readings)
    if count < FEWEST_READINGS:
        return Trend(count)
    start = int(np.searchsorted(series.days, series.days[-1] - months * MONTH_DAYS)) if months else 0
    start = min(start, count - FEWEST_READINGS)
    used = start + spread_evenly(count - start, MOST_READINGS)
    month, level, conditions = series.days[used] / MONTH_DAYS, series.doublings[used], series.conditions[used]
    pairs = month[:, None] < month[None]
    known = is_known(conditions)
    alike = pairs & (distance(conditions[:, None], conditions[None]) <= 1) & known[:, None] & known[None]
    provisional = bool(alike.sum() < len(used) + 2)
    earlier, later = np.nonzero(pairs if provisional else alike)
    if not len(earlier):
        return Trend(1)
    slopes = (level[later] - level[earlier]) / (month[later] - month[earlier])
    margin = _rank_margin(earlier, later, len(used))
    low, slope, high = np.quantile(slopes, [0.5 - margin, 0.5, 0.5 + margin]).tolist()
    ends = np.median(level - slope * (month - month[-1])) + slope * (month[[0, -1]] - month[-1])
    in_db = is_in_db(series.quantity, series.method)
    values = (ends * DOUBLING_DB if in_db else 2 ** np.minimum(ends, 100)).tolist()
    line = (series.readings[start].at, values[0]), (series.readings[-1].at, values[1])
    return Trend(count - start, slope, (low, high), provisional, line)


def _rank_margin(earlier: np.ndarray, later: np.ndarray, count: int) -> float:
    """Sen's interval, for any set of pairs. With all pairs, the variance is Kendall's n(n−1)(2n+5)/18."""
    net = np.bincount(later, minlength=count) - np.bincount(earlier, minlength=count)
    variance = (len(earlier) + (net**2).sum()) / 3
    return min(0.5, Z_90 * variance**0.5 / (2 * len(earlier)))
