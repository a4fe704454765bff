"""Expansion of a horizontal cloud's bounding box, from its core to its full size (Figure 9)."""

import numpy as np

from classifier.arrays import Floats
from classifier.denoise.clusters import Box

FILL_TOLERANCE, CENTRE_TOLERANCE = 0.75, 0.40
# Added: inside an ANGPD cloud every line is full and centred, so the published tests alone never stop.
FAINTEST = 0.4


def expand_box(density: Floats, core: Box) -> Box:
    """C_exp: grow the box sideways, then up and down, while each new line resembles those of the core."""
    left, right = _grow(density[core.bottom : core.top], core.left, core.right, density.shape[1])
    bottom, top = _grow(density[:, core.left : core.right].T, core.bottom, core.top, core.height // 2)
    return Box(bottom, top, left, right)


def _grow(strip: Floats, start: int, stop: int, most: int) -> tuple[int, int]:
    """Extend columns `start` to `stop` of a strip by at most `most` on each side."""
    weight = strip.sum(axis=0)
    fill = (strip > 0).sum(axis=0)  # p_c, but for a constant factor
    centre = np.arange(1, len(strip) + 1, dtype=np.float32) @ strip / np.maximum(weight, 1e-9)  # y_c
    mean_weight, mean_fill, mean_centre = np.mean(
        [weight[start:stop], fill[start:stop], centre[start:stop]], 1
    )
    alike = (
        (np.abs(fill - mean_fill) < FILL_TOLERANCE * mean_fill)
        & (np.abs(centre - mean_centre) < CENTRE_TOLERANCE * mean_centre)
        & (weight >= FAINTEST * mean_weight)
    ).tolist()
    before, after = [*alike[:start][::-1][:most], False], [*alike[stop:][:most], False]
    return start - before.index(False), stop + after.index(False)
