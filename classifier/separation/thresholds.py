"""Matrix D and the loop of thresholds, which finds horizontal clouds by their higher counts (Figure 8).

Lengths are in cells of D, which are 2 × 2 pixels.
"""

import cv2
import numpy as np

from classifier.arrays import Floats
from classifier.denoise.clusters import Box, cluster_boxes
from classifier.images import capped, rectangle

LEVELS = (0.70, 0.50, 0.40, 0.30, 0.20, 0.15, 0.10, 0.08, 0.05, 0.02, 0.00)
_LEAST_DENSITIES = np.maximum(LEVELS, 1e-6).astype(np.float32)[:, None, None]  # No empty cell is kept.
WINDOW = 5
LEAST_WIDTH, LEAST_ASPECT = 8, 3
GROUND_CELLS = 2  # A cluster that starts no higher than this stands on the noise gap.

RIDGE_WINDOW, RIDGE_HEIGHT = 5, 19
RIDGE_RATIO, RIDGE_SIGMAS, RIDGE_ASPECT = 1.3, 3.0, 1.2


def density_matrix(cells: Floats) -> Floats:
    """D: the cells' counts over the largest that is no outlier by Tukey's fence, and at most 1."""
    filled = np.sort(cells[cells > 0])
    if not len(filled):
        return cells
    lower, upper = filled[len(filled) // 4], filled[3 * len(filled) // 4]
    return capped(cells / filled[filled.searchsorted(upper + 1.5 * (upper - lower), "right") - 1], 1)


def loop_of_thresholds(density: Floats) -> list[Box]:
    """C_sep: each horizontal cloud at the lowest L that keeps it apart from the ANGPD cloud.

    Row 0 of `density` is the foot of the ANGPD cloud.
    """
    found: list[Box] = []
    for boxes in _clusters_at_each_level(density):
        flat = [box for box in boxes if box.bottom > GROUND_CELLS and is_horizontal(box)]
        # With nothing on the ground, what floats is the core of the ANGPD cloud itself.
        if flat and any(box.bottom <= GROUND_CELLS for box in boxes):
            found = flat + [old for old in found if not any(map(old.overlaps, flat))]
    return found


def _clusters_at_each_level(density: Floats) -> list[list[Box]]:
    """The levels are clustered at once, as one tall image with empty rows between them."""
    rows, columns = density.shape
    pitch = rows + WINDOW // 2
    kept = np.zeros((len(LEVELS), pitch, columns), bool)
    kept[:, :rows] = density >= _LEAST_DENSITIES
    by_level: list[list[Box]] = [[] for _ in LEVELS]
    for box in cluster_boxes(kept.reshape(-1, columns), WINDOW):
        level, bottom = divmod(box.bottom, pitch)
        by_level[level].append(Box(bottom, box.top - level * pitch, box.left, box.right))
    return by_level


def is_horizontal(box: Box, least_aspect: float = LEAST_ASPECT) -> bool:
    return box.width >= max(LEAST_WIDTH, least_aspect * box.height)


def local_threshold(cells: Floats, doubt: Floats) -> list[Box]:
    """An added turn of the loop, in which L follows the counts above and below each cell.

    No single L isolates a cloud that crosses the dense part of an ANGPD cloud. `doubt` is how many pulses
    a cell of each row may have lost with the noise.
    """
    sums = cv2.boxFilter(cells, -1, (RIDGE_WINDOW, 1), normalize=False)
    most = sums + doubt[:, None] * RIDGE_WINDOW
    # Below the image the ANGPD cloud goes on, and above it there is nothing.
    padded = cv2.copyMakeBorder(most, RIDGE_HEIGHT, 0, 0, 0, cv2.BORDER_CONSTANT, value=1e9)
    column = rectangle(RIDGE_HEIGHT, 1)
    opened = cv2.morphologyEx(padded, cv2.MORPH_OPEN, column, borderType=cv2.BORDER_CONSTANT, borderValue=0)
    around = opened[RIDGE_HEIGHT:]
    ridges = sums > RIDGE_RATIO * around + RIDGE_SIGMAS * np.sqrt(np.abs(around) + 2)
    long_ridges = cv2.morphologyEx(ridges.view(np.uint8), cv2.MORPH_OPEN, rectangle(1, LEAST_WIDTH + 1))
    return [box for box in cluster_boxes(long_ridges.view(bool), 3) if is_horizontal(box, RIDGE_ASPECT)]
