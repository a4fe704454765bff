"""The size and place of each N-ANGPD cloud (section 3.5)."""

from collections.abc import Iterable

import numpy as np

from classifier.denoise.clusters import Cloud

# In pixels. `row` and `column` are the centre, and `density` is the share of the box that is filled.
MEASURES = np.dtype(
    [(name, np.float32) for name in ("height", "width", "row", "column", "density", "pulses")]
)


def box_measures(clouds: Iterable[Cloud]) -> np.ndarray:
    """A record for each cloud."""
    return np.array([_measure(cloud) for cloud in clouds], MEASURES)


def _measure(cloud: Cloud) -> tuple[float, ...]:
    box, pulses, _ = cloud.core()
    filled = np.count_nonzero(cloud.counts[box.moved(-cloud.box.bottom, -cloud.box.left).pixels] > 0.5)
    centre = (box.bottom + box.top) / 2, (box.left + box.right) / 2
    return box.height, box.width, *centre, filled / (box.height * box.width), pulses
