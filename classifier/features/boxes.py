"""The size and place of each N-ANGPD cloud (section 3.5)."""

from collections.abc import Iterable

import numpy as np

from classifier.arrays import Floats
from classifier.denoise.clusters import Cloud

# `row` and `column` are the centre, and `density` is the share of the box that is filled. `contrast` is
# the cloud's share of its own density plus the strongest noise in and next to its rows.
MEASURES = np.dtype(
    [(name, np.float32) for name in ("height", "width", "row", "column", "density", "pulses", "contrast")]
)
NEARBY_ROWS = 4


def box_measures(clouds: Iterable[Cloud], noise_level: Floats) -> np.ndarray:
    """A record for each cloud."""
    return np.array([_measure(cloud, noise_level) for cloud in clouds], MEASURES)


def _measure(cloud: Cloud, noise_level: Floats) -> tuple[float, ...]:
    box, pulses, _ = cloud.core()
    area = box.height * box.width
    filled = np.count_nonzero(cloud.counts[box.moved(-cloud.box.bottom, -cloud.box.left).pixels] > 0.5)
    noise = float(noise_level[max(box.bottom - NEARBY_ROWS, 0) : box.top + NEARBY_ROWS].max())
    centre = (box.bottom + box.top) / 2, (box.left + box.right) / 2
    return box.height, box.width, *centre, filled / area, pulses, pulses / (pulses + noise * area)
