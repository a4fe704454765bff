"""Separation of superposed tracking clouds, which the paper proposes at the end of section 3.3 but omits.

Candidates are ridges that stand above the columns beside them. The tip of an ANGPD cloud is one too, but it
thins out all the way up from the noise gap, and has the rest of that cloud at its sides.
"""

import cv2
import numpy as np

from classifier.arrays import Floats
from classifier.denoise.clusters import Box, Cloud, cluster
from classifier.denoise.images import CELL, cell_sums, enlarged
from classifier.denoise.interference import Signal

# In cells: the width of the smoothing, the width that a ridge is narrower than, and the clustering window.
SCALES = ((3, 17, 5), (1, 7, 3))
SMOOTHING_ROWS = 7
RATIO, SIGMAS = 2.0, 2.0
LEAST_CELLS, LEAST_PULSES, LEAST_ASPECT = 8, 40, 1.2
NECK_SIGMAS, NECK_DEPTH = 2.2, 0.55  # The square root of the counts rises this much, and by this share.
EVEN = 0.4  # The least balance of a cloud without a neck.
TALL, SLIM = 40, 2.7  # Its least height in pixels, and height over width.
FEW_BESIDE, SOME_BESIDE = 0.08, 0.25  # The density beside a cloud, over its own.


def separate_vertical(counts: Floats, signal: Signal) -> list[Cloud]:
    """Take the upright clouds out of `counts`, the wide ones first."""
    clouds = []
    for smoothing, widest, window in SCALES:
        cells = cell_sums(counts, CELL, CELL)
        ridges = _ridges(cells, smoothing, widest)
        ridges[: signal.gap // CELL + 3] = False
        for ridge in cluster(cells, ridges, window, LEAST_CELLS):
            if ridge.counts.sum() >= LEAST_PULSES and (cloud := _upright_part(counts, cells, ridge, signal)):
                counts[cloud.box.pixels] -= cloud.counts
                clouds.append(cloud)
    return clouds


def _ridges(cells: Floats, smoothing: int, widest: int) -> np.ndarray:
    sums = cv2.boxFilter(cells, -1, (smoothing, SMOOTHING_ROWS), normalize=False)
    row = np.ones((1, widest), np.uint8)
    beside = cv2.morphologyEx(sums, cv2.MORPH_OPEN, row, borderType=cv2.BORDER_CONSTANT, borderValue=0)
    return sums > RATIO * beside + SIGMAS * np.sqrt(np.abs(beside) + 2)


def _upright_part(counts: Floats, cells: Floats, ridge: Cloud, signal: Signal) -> Cloud | None:
    neck = _neck(cells, ridge, signal.doubt[::CELL])
    start = _even_from(ridge.counts.sum(axis=1)) if neck is None else neck
    if start is None or ridge.box.height - start < LEAST_CELLS:
        return None
    box = ridge.box._replace(bottom=ridge.box.bottom + start).scaled(CELL)
    cloud = Cloud(box, counts[box.pixels] * enlarged(ridge.counts[start:] > 0, CELL))
    core, pulses, _ = cloud.core()
    if pulses < LEAST_PULSES or core.height < max(LEAST_ASPECT * core.width, LEAST_CELLS * CELL):
        return None
    beside = _beside(counts, core)
    if neck is not None:
        return cloud if beside < SOME_BESIDE and core.bottom >= 0.12 * core.top else None
    if core.height < TALL or core.height < SLIM * core.width:
        return None
    whole = Cloud(core, counts[core.bottom :, core.left : core.right]).core()
    return cloud if beside < FEW_BESIDE or (beside < 2 * SOME_BESIDE and whole.balance >= EVEN) else None


def _neck(cells: Floats, ridge: Cloud, doubt: Floats) -> int | None:
    """The row of the ridge at which its columns are emptiest before they fill again, if they do."""
    box = ridge.box
    upper = Cloud(box, np.minimum(ridge.counts, 3) * np.arange(1, box.height + 1)[:, None]).core().box
    profile = np.convolve(cells[: box.top, upper.left : upper.right].sum(axis=1), np.ones(3))[1:-1]
    most = profile + doubt[: box.top] * (3 * CELL**2 * upper.width)
    rise = np.sqrt(profile) - np.sqrt(np.minimum.accumulate(most))
    peak = box.bottom + int(rise[box.bottom :].argmax())
    if rise[peak] < max(NECK_SIGMAS, NECK_DEPTH * profile[peak] ** 0.5):
        return None
    return max(peak - int(most[peak::-1].argmin()) - box.bottom, 0)


def _even_from(by_row: Floats) -> int | None:
    """The lowest row from which the ridge does not thin out upward."""
    below = np.concatenate([[0], by_row.cumsum()])
    above = below[-1] - below
    shares = np.array([[0.04], [0.5], [0.96]])
    low, middle, high = np.interp(below + shares * above, below, np.arange(len(below)))
    even = (middle - low >= EVEN * (high - low)) & (high - low >= LEAST_CELLS) & (above >= LEAST_PULSES)
    return int(even.argmax()) if even.any() else None


def _beside(counts: Floats, box: Box) -> float:
    """The density on the busier side of a box, over that inside it."""
    by_column, width = counts[box.bottom : box.top].sum(axis=0), max(box.width // 2, 4)
    left, right = by_column[: max(box.left - 1, 0)][-width:], by_column[box.right + 1 :][:width]
    return float(max(left.sum(), right.sum()) / width / (by_column[box.left : box.right].mean() + 1e-6))
