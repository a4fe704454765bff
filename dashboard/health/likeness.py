"""Which readings were taken under like conditions. The tolerances are common field practice."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

VOLTAGE_SHARE, LOAD_SHARE, TEMPERATURE_C = 0.025, 0.10, 5.0


def distance(one: Floats, other: Floats) -> Floats:
    """The widest difference, in tolerances, so 1 or less is alike. What either lacks is left out.

    The last axis of both holds kV, MW and °C, with NaN for unknown.
    """
    size = np.maximum(np.maximum(np.abs(one), np.abs(other)), 1e-9)
    apart = np.abs(one - other)
    voltage = apart[..., 0] / (VOLTAGE_SHARE * size[..., 0])
    load = apart[..., 1] / (LOAD_SHARE * size[..., 1])
    return np.fmax(np.fmax(voltage, load), np.fmax(apart[..., 2] / TEMPERATURE_C, 0))


def is_known(conditions: Floats) -> NDArray[np.bool_]:
    """Load is what moves most, so a comparison without it is provisional."""
    return ~np.isnan(conditions[..., 1])


def spread_evenly(count: int, most: int) -> Indices:
    """At most `most` of the indices below `count`, with the first and the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.intp)
