"""ANGPD phase delimiting, and the removal of non-dominant ANGPDs (section 3.2)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from classifier.arrays import Floats, Ints, Mask
from classifier.canonical import COLUMNS, HALF_CYCLE
from classifier.denoise.images import moving_mean

PAIRING_COLUMNS, PEAK_REACH, MOST_REACH = 43, 21, 63
FOOT, VALLEY, CLIMB = 0.08, 0.6, 0.06  # Shares of the peak's height over the rest of the cycle.


@dataclass(frozen=True)
class PhaseBounds:
    """The columns of one main cloud: `width` of them from `left`, wrapping at the end of the cycle."""

    left: int
    width: int

    @cached_property
    def columns(self) -> Ints:
        return np.arange(self.left, self.left + self.width) % COLUMNS


def delimit_phases(smooth: Floats, positive_columns: Mask) -> tuple[PhaseBounds, PhaseBounds]:
    """The bounds of the dominant positive and negative clouds, from the smooth contour.

    The two are sought as a pair, half a cycle apart, so that crosstalk cannot win in the weaker polarity.
    """
    paired = moving_mean(smooth[:HALF_CYCLE] + smooth[HALF_CYCLE:], PAIRING_COLUMNS)
    centre = int(paired.argmax())
    if not positive_columns[centre]:
        centre += HALF_CYCLE
    base = float(np.sort(smooth)[COLUMNS // 10])
    around = smooth.tolist() * 3
    return _bounds(around, centre + COLUMNS, base), _bounds(around, centre + HALF_CYCLE, base)


def dominant_columns(bounds: tuple[PhaseBounds, PhaseBounds]) -> Mask:
    dominant = np.zeros(COLUMNS, bool)
    dominant[bounds[0].columns] = dominant[bounds[1].columns] = True
    return dominant


def remove_non_dominant(occupied: Mask, rough: Ints, dominant: Mask) -> Mask:
    """Outside the dominant clouds' columns, drop whatever lies under the rough contour."""
    tops = np.where(dominant, 0, rough).astype(np.uint8)
    return occupied & (np.arange(len(occupied), dtype=np.uint8)[:, None] >= tops)


def _bounds(contour: list[float], centre: int, base: float) -> PhaseBounds:
    peak = max(range(centre - PEAK_REACH, centre + PEAK_REACH + 1), key=contour.__getitem__)
    left = _foot(contour, range(peak, centre - MOST_REACH - 1, -1), base)
    right = _foot(contour, range(peak, centre + MOST_REACH + 1), base)
    return PhaseBounds(left % COLUMNS, right - left + 1)


def _foot(contour: list[float], walk: range, base: float) -> int:
    """Walk down from the peak to the foot of the cloud, or to the valley before the next one."""
    lowest = walk[0]
    height = contour[lowest] - base
    for column in walk:
        if contour[column] < contour[lowest]:
            lowest = column
        low = contour[lowest] - base
        if low <= FOOT * height or (low < VALLEY * height and contour[column] - base > low + CLIMB * height):
            break
    return lowest
