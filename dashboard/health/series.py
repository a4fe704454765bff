"""One quantity of one sensor over time, by one method."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from classifier.sources import Source
from dashboard.health.likeness import Floats, distance, is_known, spread_evenly
from dashboard.health.methods import coded, split
from dashboard.health.readings import Family, Method, Reading

DOUBLING_DB = 20 * np.log10(2)
MAGNITUDES = ("level", "qm", "qm_positive", "qm_negative", "magnitude_p95")
USUAL_SAMPLE = 100


@dataclass(frozen=True)
class Series:
    quantity: str  # A field of `Figures`, "qm" for the higher polarity, or `Reading.level`.
    family: Family | None  # None is the sensor as a whole.
    method: Method
    readings: Sequence[Reading]  # Oldest first.
    values: Floats

    @cached_property
    def days(self) -> Floats:
        return np.array([each.day for each in self.readings])

    @cached_property
    def conditions(self) -> Floats:
        rows = [(each.voltage_kv, each.load_mw, each.winding_temperature_c) for each in self.readings]
        return np.array(rows, dtype=float)

    @cached_property
    def doublings(self) -> Floats:
        """The values on a scale on which twice as much is one more."""
        return in_doublings(self.values, self.method.unit if self.quantity in MAGNITUDES else "")

    @cached_property
    def like(self) -> NDArray[np.bool_]:
        """Which readings were taken under the conditions that are the most usual in this series."""
        known = is_known(self.conditions)
        if not known.any():
            return known
        sample = self.conditions[known][spread_evenly(int(known.sum()), USUAL_SAMPLE)][::-1]
        usual = sample[np.argmax((distance(sample[:, None], sample[None]) <= 1).sum(axis=1))]
        return known & (distance(self.conditions, usual) <= 1)

    @property
    def source(self) -> Source | None:
        return self.family and usual_source(self.readings, self.family)


def is_in_db(quantity: str, method: Method) -> bool:
    return quantity in MAGNITUDES and method.unit.startswith("dB")


def in_doublings(values: Floats | float, unit: str) -> Floats:
    return np.divide(values, DOUBLING_DB) if unit.startswith("dB") else np.log2(np.maximum(values, 1e-9))


def usual_source(readings: Sequence[Reading], family: Family, recent: int = 15) -> Source:
    """The newest label's choice within the family, or else what the latest readings name most often."""
    named = [
        (each, source) for each in reversed(readings) for source in family.value if source in each.sources
    ]
    labelled = next((source for each, source in named if each.labelled), None)
    return labelled or Counter(source for _, source in named[:recent]).most_common(1)[0][0]


def series_of(
    readings: Iterable[Reading],
    quantity: str,
    family: Family | None = None,
    baselines: Sequence[datetime] = (),
) -> list[Series]:
    """One series for each method between two `baselines`, with the one that was read last coming last.

    Faulty readings, noise and clipped values are left out. `readings` are oldest first.
    """
    of_pd = [each for each in readings if each.shows_pd]
    values = np.array(_values(of_pd, quantity, family), dtype=float)
    in_db = np.array([is_in_db(quantity, each.method) for each in of_pd], dtype=bool)
    # An instrument sends 0 for a measurement that it did not finish.
    measured = (values > 0) | (in_db & (values < 0))
    shown, values = list(compress(of_pd, measured)), values[measured]
    if not shown:
        return []
    days = np.array([each.day for each in shown])
    numbers = split(coded([each.method for each in shown]), days, baselines).series
    members = (np.flatnonzero(numbers == number).tolist() for number in range(numbers.max(), -1, -1))
    return [
        Series(quantity, family, shown[own[0]].method, [shown[at] for at in own], values[own])
        for own in members
    ]


def _values(readings: Sequence[Reading], quantity: str, family: Family | None) -> list[float | None]:
    """Of a family, the higher of its sources."""
    if quantity == "level":
        return [each.level for each in readings]
    if family is None:
        return [getattr(each.whole, quantity) for each in readings]
    own = [
        [getattr(each.sources[source], quantity) if source in each.sources else None for each in readings]
        for source in family.value
    ]
    return np.fmax.reduce(np.array(own, dtype=float)).tolist()
