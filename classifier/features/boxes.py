"""The size and place of each N-ANGPD cloud (section 3.5)."""

from collections.abc import Sequence

import numpy as np

from classifier.arrays import Floats
from classifier.denoise.clusters import Box

# `row` and `column` are the centre. `balance` is where the median pulse lies in the height: 0.5 for an even
# cloud, and less for one that thins out upward, as the tip of a main cloud does.
MEASURES = np.dtype(
    [(name, np.float32) for name in ("height", "width", "row", "column", "density", "pulses", "balance")]
)
STRAY_SHARE = 0.02  # Of a cloud's pulses, left out on each side, so that specks do not stretch its box.


def box_measures(clouds: Sequence[Box], counts: Sequence[Floats]) -> np.ndarray:
    """A record for each cloud, from its box and the counts inside it."""
    return np.array([_measure(box, own) for box, own in zip(clouds, counts, strict=True)], MEASURES)


def _measure(box: Box, counts: Floats) -> tuple[float, ...]:
    by_row, by_column = counts.sum(axis=1).cumsum(), counts.sum(axis=0).cumsum()
    pulses = float(by_row[-1])
    marks = pulses * STRAY_SHARE, pulses / 2, pulses * (1 - STRAY_SHARE)
    bottom, middle, top = by_row.searchsorted(marks).tolist()
    left, _, right = by_column.searchsorted(marks).tolist()
    height, width = top + 1 - bottom, right + 1 - left
    density = np.count_nonzero(counts[bottom : top + 1, left : right + 1] > 0.5) / (height * width)
    row, column = box.bottom + bottom + height / 2, box.left + left + width / 2
    return height, width, row, column, density, pulses, (middle + 0.5 - bottom) / height
