"""Separation of superposed tracking clouds, which the paper proposes at the end of section 3.3 but omits.

Candidates are ridges that stand above the columns beside them. The tip of an ANGPD cloud is one too, but it
thins out all the way up from the noise gap, and has the rest of that cloud at its sides.
"""

from collections.abc import Iterator

import cv2
import numpy as np

from classifier.arrays import Floats, Mask
from classifier.denoise.clusters import Box, Cloud, absorb, cluster, core_span
from classifier.denoise.interference import Signal
from classifier.images import capped, cell_sums, enlarged, moving_sums, rectangle
from classifier.separation import CELL

# In cells: the columns and rows of the smoothing, and the width that a ridge is narrower than.
WIDE, NARROW = ((3, 7), 17), ((1, 7), 7)
OVER_BESIDE, OVER_BELOW, SIGMAS = 2.0, 3.0, 2.0
LEAST_CELLS, LEAST_PULSES, LEAST_ASPECT = 8, 40, 1.2
NECK_SIGMAS, NECK_DEPTH = 2.2, 0.45  # Above a neck, the root of the counts rises this much and by this share.
EVEN = 0.4  # The least balance of a cloud that does not thin out.
# The least height in pixels, and height over width, of a cloud without a neck: an even one, and a needle.
TALL, SLIM = 34, 2.7
NEEDLE, VERY_SLIM = 26, 4.0
_EVEN_SHARES = np.array([[0.04], [0.5], [0.96]])  # Of the pulses: the low end, the middle and the high end.


def separate_vertical(counts: Floats, signal: Signal) -> list[Cloud]:
    """Take the upright clouds out of `counts`."""
    cells, doubt = cell_sums(counts, CELL, CELL), signal.doubt[::CELL] * CELL**2
    clouds: list[Cloud] = []
    for ridges, window in _ridges(cells, doubt):
        ridges[: signal.gap // CELL + 3] = False
        for ridge in cluster(cells, ridges, window, lambda box: box.height >= LEAST_CELLS):
            if cloud := _upright_part(counts, ridge, cells, doubt):
                counts[cloud.box.pixels] -= cloud.counts
                absorb(clouds, cloud)
    return clouds


def _ridges(cells: Floats, doubt: Floats) -> Iterator[tuple[Mask, int]]:
    """Three masks, each with its clustering window. The first parts a cloud from a tip that it touches."""
    sums, beside = _sums_and_surroundings(cells, *WIDE)
    below = _least_so_far(sums + doubt[:, None] * 9)
    wide = _exceeds(sums, beside, OVER_BESIDE)
    yield wide & _exceeds(sums, below, OVER_BELOW), 5
    yield wide, 5
    yield _exceeds(*_sums_and_surroundings(cells, *NARROW), OVER_BESIDE), 3


def _sums_and_surroundings(cells: Floats, window: tuple[int, int], widest: int) -> tuple[Floats, Floats]:
    sums = cv2.boxFilter(cells, -1, window, normalize=False)
    row = rectangle(1, widest)
    opened = cv2.morphologyEx(sums, cv2.MORPH_OPEN, row, borderType=cv2.BORDER_CONSTANT, borderValue=(0,))
    return np.asarray(sums), np.asarray(opened)


def _least_so_far(cells: Floats) -> Floats:
    """Up each column. `np.minimum.accumulate` takes five times as long."""
    return np.asarray(cv2.erode(cells, rectangle(len(cells), 1), anchor=(0, len(cells) - 1)))


def _exceeds(sums: Floats, others: Floats, ratio: float) -> Mask:
    return sums > ratio * others + SIGMAS * np.sqrt(others + 2)


def _upright_part(counts: Floats, ridge: Cloud, cells: Floats, doubt: Floats) -> Cloud | None:
    """The part of a ridge that is a cloud of its own, in pixels."""
    by_row = ridge.counts.sum(axis=1)
    untaken = counts[ridge.box.scaled(CELL).pixels]  # An earlier mask may have found the same cloud.
    if by_row.sum() < LEAST_PULSES or untaken.sum() < LEAST_PULSES:
        return None
    if (neck := _neck(cells, ridge, doubt)) is not None:
        start, accept = neck, _is_necked_cloud
    elif ridge.box.height * CELL < NEEDLE:
        return None
    elif (even := _even_from(by_row)) is not None:
        start, accept = even, _is_even_cloud
    else:
        start, accept = 0, _is_needle
    if ridge.box.height - start < LEAST_CELLS:
        return None
    box = ridge.box._replace(bottom=ridge.box.bottom + start).scaled(CELL)
    cloud = Cloud(box, counts[box.pixels] * enlarged(ridge.counts[start:] > 0, CELL))
    core, pulses, balance = cloud.core()
    upright = pulses >= LEAST_PULSES and core.height >= max(LEAST_ASPECT * core.width, LEAST_CELLS * CELL)
    return cloud if upright and accept(counts, core) and not _is_body(counts, core, pulses, balance) else None


def _is_necked_cloud(counts: Floats, core: Box) -> bool:
    """The slimmer the cloud, the more may lie beside it."""
    allowed = min(max(0.06 * (core.height / core.width - 1.3), 0.05), 0.2)
    return core.bottom >= 0.12 * core.top and _beside(counts, core) < allowed


def _is_even_cloud(counts: Floats, core: Box) -> bool:
    if core.height < max(TALL, SLIM * core.width):
        return False
    beside, columns = _beside(counts, core), Cloud(core, counts[core.bottom :, core.left : core.right])
    return beside < 0.08 or (beside < 0.5 and columns.core().balance >= EVEN)


def _is_needle(counts: Floats, core: Box) -> bool:
    return core.height >= max(NEEDLE, VERY_SLIM * core.width) and _beside(counts, core) < 0.15


def _is_body(counts: Floats, core: Box, pulses: float, balance: float) -> bool:
    """Whether this is the bulk of a narrow ANGPD cloud.

    That starts low and thins out upward or, if it is hollow, has most of the pulses here on a thinner stem.
    """
    if core.width <= 12:
        return False
    nearby = counts[:, max(core.left - 24, 0) : core.right + 24].sum()
    stem = counts[max(core.bottom - 12, 0) : max(core.bottom - 4, 0), core.left : core.right].sum() / 8
    hollow = pulses > 0.45 * nearby and stem > 0.15 * pulses / core.height
    return bool(hollow) or (balance < 0.3 and core.bottom < 0.3 * core.top)


def _neck(cells: Floats, ridge: Cloud, doubt: Floats) -> int | None:
    """The row of the ridge at which its columns are emptiest before they fill again, if they do."""
    box = ridge.box
    # The upper rows have most say in which columns the cloud fills.
    left, _, right = core_span(np.arange(1.0, box.height + 1) @ capped(ridge.counts, 3))
    profile = moving_sums(cells[: box.top, box.left + left : box.left + right].sum(axis=1), 3)
    most = profile + doubt[: box.top] * (3 * (right - left))
    rise = np.sqrt(profile) - np.sqrt(np.minimum.accumulate(most))
    peak = box.bottom + int(rise[box.bottom :].argmax())
    if rise[peak] < max(NECK_SIGMAS, NECK_DEPTH * profile[peak] ** 0.5):
        return None
    return max(peak - int(most[peak::-1].argmin()) - box.bottom, 0)


def _even_from(by_row: Floats) -> int | None:
    """The lowest row from which a tall part of the ridge does not thin out upward."""
    below = np.concatenate([[0], by_row.cumsum()])
    above = below[-1] - below
    low, middle, high = np.interp(below + _EVEN_SHARES * above, below, np.arange(len(below)))
    even = (middle - low >= EVEN * (high - low)) & (high - low >= TALL / CELL - 2) & (above >= LEAST_PULSES)
    return int(even.argmax()) if even.any() else None


def _beside(counts: Floats, box: Box) -> float:
    """The density on the busier side of a box, over that inside it."""
    by_column, width = counts[box.bottom : box.top].sum(axis=0), max(box.width // 2, 4)
    left, right = by_column[: max(box.left - 1, 0)][-width:], by_column[box.right + 1 :][:width]
    return float(max(left.sum(), right.sum()) / width * box.width / by_column[box.left : box.right].sum())
