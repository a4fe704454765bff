"""The contour feature, which tells a rounded cloud from a triangular one (section 3.6)."""

from functools import cache

import numpy as np

from classifier.arrays import Floats
from classifier.denoise.clusters import bounding_box
from classifier.features.butterworth import butterworth
from classifier.images import capped

# C_P averages six pulses in the paper. In a rich cloud those are stray ones, so it takes a share of the mean
# column instead. One share follows the cloud's rim and the other its body, and each gives half the feature.
HIGHEST, HIGHEST_SHARES = 6, (0.06, 0.6)
POINTS = 16
CONTOUR_FILTER, SLOPE_FILTER = (5, 0.1), (2, 0.04)  # Order and cut-off.
STANDARD_WIDTH, SPREADS = 256, 5


def outlines(cloud: Floats) -> Floats:
    """The standard contours of a cloud's rim and of its body, a row each."""
    return np.array([standard_contour(contour) for contour in preliminary_contours(cloud)])


def contour_feature(outlines: Floats) -> Floats:
    """The smoothed slope of each outline at even steps, scaled to [-1, 1]. A flat one gives zeros."""
    slopes = outlines @ _slope_operator().T
    low, high = slopes.min(axis=1, keepdims=True), slopes.max(axis=1, keepdims=True)
    scaled = (2 * slopes - low - high) / np.maximum(high - low, 1e-6) * (high - low > 1e-6)
    return scaled.ravel().astype(np.float32)


def preliminary_contours(cloud: Floats) -> list[Floats]:
    """C_P: the mean height of each column's highest pulses. Any that a column lacks count as zero."""
    filled = cloud[: bounding_box(cloud > 0).top + 1]  # Summing the empty rows above it would only take time.
    from_top = filled[::-1].cumsum(axis=0)
    mean_column = float(from_top[-1].sum()) / cloud.shape[1]
    depths = (max(HIGHEST, share * mean_column) for share in HIGHEST_SHARES)
    return [capped(from_top, pulses).sum(axis=0) / pulses for pulses in depths]


def standard_contour(contour: Floats) -> Floats:
    """Centre and stretch a contour, so that the filters treat a narrow cloud as they do a wide one.

    The scale comes from the spread of the upper part, since noise decides where the feet seem to be.
    """
    columns, weights = np.arange(len(contour), dtype=float), contour.astype(float) ** 3 + 1e-9
    weights /= weights.sum()
    centre = weights @ columns
    spread = (weights @ (columns - centre) ** 2) ** 0.5
    return np.interp(centre + spread * _STANDARD_COLUMNS, columns, contour)


_STANDARD_COLUMNS = np.linspace(-SPREADS, SPREADS, STANDARD_WIDTH)


@cache
def _slope_operator() -> Floats:
    """Filter, differentiate, filter again and sample. All four are linear, so they make one matrix."""
    slopes = np.diff(butterworth(np.eye(STANDARD_WIDTH), *CONTOUR_FILTER), axis=0)
    return butterworth(slopes, *SLOPE_FILTER)[np.linspace(0, len(slopes) - 1, POINTS).round().astype(int)]
