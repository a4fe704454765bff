"""The contour feature, which tells a rounded cloud from a triangular one (section 3.6)."""

from functools import cache

import numpy as np

from classifier.arrays import Floats
from classifier.features.butterworth import butterworth

POINTS = 32
HIGHEST = 6
CONTOUR_FILTER, SLOPE_FILTER = (5, 0.1), (2, 0.04)  # Order and cut-off.
STANDARD_WIDTH = 256


def contour_feature(cloud: Floats) -> Floats:
    """The smoothed slope of a cloud's outline at 32 points, scaled to [-1, 1]. A flat one gives zeros."""
    contour = preliminary_contour(cloud)
    stretched = np.interp(np.linspace(0, len(contour) - 1, STANDARD_WIDTH), np.arange(len(contour)), contour)
    slopes = _slope_operator() @ stretched
    low, high = slopes.min(), slopes.max()
    if high - low < 1e-6:
        return np.zeros(POINTS, np.float32)
    return (2 * (slopes - low) / (high - low) - 1).astype(np.float32)


def preliminary_contour(cloud: Floats) -> Floats:
    """C_P: the mean row of each column's highest discharges."""
    highest = max(HIGHEST, 0.03 * cloud.sum() / cloud.shape[1])
    return np.minimum(cloud[::-1].cumsum(axis=0), highest).sum(axis=0) / highest


@cache
def _slope_operator() -> Floats:
    """Filter, differentiate, filter again and sample. All four are linear, so they make one matrix."""
    slopes = np.diff(butterworth(np.eye(STANDARD_WIDTH), *CONTOUR_FILTER), axis=0)
    return butterworth(slopes, *SLOPE_FILTER)[np.linspace(0, len(slopes) - 1, POINTS).round().astype(int)]
