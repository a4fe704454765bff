"""Case 2: a horizontal cloud that really overlaps the ANGPD cloud, and sticks out of it (Figure 11).

F_L is handled as its mirror image, so that on either flank a divergence is a bottom, a top and a bottom.
"""

from collections.abc import Sequence
from statistics import median

import numpy as np

from classifier.arrays import Floats, Mask
from classifier.denoise.clusters import Box, bounding_box
from classifier.images import runs
from classifier.separation.flanks import FEWEST_POINTS, fit_parabola, flank_curves

LEAST_SWING, LEAST_MEDIAN_SWING = 9, 12

Triplet = tuple[int, int, int]  # The rows of a bottom, a top and a bottom.


def wings(density: Floats, bands: Sequence[Box]) -> list[Box]:
    """The parts of the cluster that lie in divergent rows and outside the parabola of their flank."""
    found = []
    for outward, flank in zip((-1, 1), flank_curves(density), strict=True):
        divergent = divergent_rows(flank, outward, bands)
        regular = np.flatnonzero(~divergent)
        if FEWEST_POINTS <= len(regular) < len(flank):
            parabola = fit_parabola(regular, flank[regular], len(flank))
            outside = (outward * (np.arange(density.shape[1]) - parabola[:, None]) > 0.5) & (density > 0)
            found += [bounding_box(outside[bottom:top]).moved(bottom, 0) for bottom, top in runs(divergent)]
    return [wing for wing in found if wing.width]


def divergent_rows(flank: Floats, outward: int, bands: Sequence[Box]) -> Mask:
    """The rows in which a horizontal cloud, and not the ANGPD cloud, sets the flank."""
    divergent = np.zeros(len(flank), bool)
    reach = (outward * flank).tolist()
    for triplet in triplets(reach):
        crossing = [band for band in bands if _causes(band, triplet, flank)]
        for band in crossing:
            divergent[band.bottom : band.top] = True
        if not crossing:
            divergent[_undetected_cloud_rows(reach, triplet)] = True
    return divergent


def triplets(reach: list[float]) -> list[Triplet]:
    """Each swing outward and back of at least LEAST_SWING. The curve's end may stand for the last bottom."""
    turns, extreme, rising = [], 0, False
    for row, x in enumerate(reach):
        gain = x - reach[extreme] if rising else reach[extreme] - x
        if gain >= 0:
            extreme = row
        elif gain <= -LEAST_SWING:
            turns.append(extreme)
            extreme, rising = row, not rising
    turns += [extreme, len(reach)] if rising else [extreme]
    return list(zip(turns[::2], turns[1::2], turns[2::2], strict=False))


def _causes(band: Box, triplet: Triplet, flank: Floats) -> bool:
    first, _, last = triplet
    return first < band.bottom and last >= band.top and band.left <= flank[band.bottom - 1] < band.right


def _undetected_cloud_rows(reach: list[float], triplet: Triplet) -> slice:
    """The rows between the first bottom and y′, where the ANGPD cloud is narrowing again."""
    first, _, last = triplet
    resumed = next((row for row in range(first + 1, len(reach)) if reach[row] < reach[first]), len(reach))
    marked = last - first > 2 and median(reach[first + 1 : resumed]) - reach[first] >= LEAST_MEDIAN_SWING
    return slice(first + 1, resumed) if marked else slice(0)
