"""The contour feature, which tells a rounded cloud from a triangular one (section 3.6)."""

from functools import cache

import numpy as np

from classifier.arrays import Floats
from classifier.features.butterworth import butterworth

POINTS = 32
# C_P averages six pulses in the paper. In a rich cloud those are stray ones, so it takes a share instead.
HIGHEST, HIGHEST_SHARE = 6, 0.25
CONTOUR_FILTER, SLOPE_FILTER = (5, 0.1), (2, 0.04)  # Order and cut-off.
STANDARD_WIDTH, SPREADS = 256, 5


def contour_feature(outline: Floats) -> Floats:
    """The smoothed slope of a standard contour at 32 points, scaled to [-1, 1]. A flat one gives zeros."""
    slopes = _slope_operator() @ outline
    low, high = slopes.min(), slopes.max()
    if high - low < 1e-6:
        return np.zeros(POINTS, np.float32)
    return (2 * (slopes - low) / (high - low) - 1).astype(np.float32)


def preliminary_contour(cloud: Floats) -> Floats:
    """C_P: the mean height of each column's highest pulses. Any that a column lacks count as zero."""
    highest = max(HIGHEST, HIGHEST_SHARE * float(cloud.sum()) / cloud.shape[1])
    from_top = np.ascontiguousarray(cloud[::-1].T).cumsum(axis=1)
    return np.minimum(from_top, highest).sum(axis=1) / highest


def standard_contour(contour: Floats) -> Floats:
    """Centre and stretch a contour, so that the filters treat a narrow cloud as they do a wide one.

    The scale comes from the spread of the upper part, since noise decides where the feet seem to be.
    """
    columns, weights = np.arange(len(contour)), contour.astype(float) ** 3 + 1e-9
    centre = weights @ columns / weights.sum()
    spread = np.sqrt(weights @ (columns - centre) ** 2 / weights.sum())
    return np.interp(centre + spread * _STANDARD_COLUMNS, columns, contour)


_STANDARD_COLUMNS = np.linspace(-SPREADS, SPREADS, STANDARD_WIDTH)


@cache
def _slope_operator() -> Floats:
    """Filter, differentiate, filter again and sample. All four are linear, so they make one matrix."""
    slopes = np.diff(butterworth(np.eye(STANDARD_WIDTH), *CONTOUR_FILTER), axis=0)
    return butterworth(slopes, *SLOPE_FILTER)[np.linspace(0, len(slopes) - 1, POINTS).round().astype(int)]
