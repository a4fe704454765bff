"""Separation of superposed horizontal clouds (section 3.3 and Figure 7)."""

from collections.abc import Sequence

import cv2
import numpy as np

from classifier.arrays import Floats, Mask
from classifier.denoise.clusters import Box, Cloud, merged
from classifier.denoise.images import CELL, cell_sums, enlarged
from classifier.denoise.interference import Signal
from classifier.separation.case_1 import noisy_region, under_parabolas
from classifier.separation.case_2 import wings
from classifier.separation.case_test import case_1_valley, vertical_profiles
from classifier.separation.expansion import expand_box
from classifier.separation.thresholds import (
    RIDGE_ASPECT,
    density_matrix,
    is_horizontal,
    local_threshold,
    loop_of_thresholds,
)

MARGIN = 3  # The rows on each side of a band that show what lies behind it.
LEAST_SHARE = 0.4  # Of the pulses in its box, for a band to count as a cloud of its own.


def separate_horizontal(counts: Floats, standing: Sequence[Cloud], signal: Signal) -> list[Cloud]:
    """Take the horizontal clouds out of `counts`. `standing` holds the ANGPD clusters."""
    doubt = signal.doubt
    bands = local_threshold(cell_sums(counts, CELL, CELL), doubt.reshape(-1, CELL).sum(axis=1) * CELL)
    for cluster in standing:
        whole = cluster.aligned(CELL)
        bottom, left = whole.box.bottom // CELL, whole.box.left // CELL
        known = [band.moved(-bottom, -left) for band in bands if band.scaled(CELL).overlaps(whole.box)]
        found, noise = separate_cluster(density_matrix(cell_sums(whole.counts, CELL, CELL)), known)
        bands += [band.moved(bottom, left) for band in found]
        if noise is not None:
            counts[whole.box.pixels][enlarged(noise, CELL) & (whole.counts > 0)] = 0
    clouds = [_lift(counts, band.scaled(CELL), doubt) for band in merged(bands)]
    return [cloud for cloud in clouds if cloud]


def separate_cluster(density: Floats, known: Sequence[Box] = ()) -> tuple[list[Box], Mask | None]:
    """The horizontal clouds in one ANGPD cluster's matrix D and, in case 1, the noise that linked them."""
    bands = [expand_box(density, core) for core in loop_of_thresholds(density)]
    every = [band for band in merged([*bands, *known]) if 0 < band.bottom < len(density)]
    if not every:
        return [], None
    profiles = vertical_profiles(density)
    valley, top_band = case_1_valley(profiles), max(every)
    if valley is None or valley > top_band.bottom:
        return bands + [wing for wing in wings(density, every) if is_horizontal(wing, RIDGE_ASPECT)], None
    noise = ~under_parabolas(density, *noisy_region(profiles.mean(axis=1), valley, top_band))
    noise[top_band.bottom :] = False
    return bands, noise


def _lift(counts: Floats, box: Box, doubt: Floats) -> Cloud | None:
    """Take a band out of `counts`, and leave in its place what is seen just above and below it."""
    box = box._replace(bottom=max(box.bottom - 1, 1), top=min(box.top + 1, len(counts)))
    under, over = slice(max(box.bottom - MARGIN, 0), box.bottom), slice(box.top, box.top + MARGIN)
    below, above = (counts[rows, box.left : box.right].sum(axis=0) / MARGIN for rows in (under, over))
    rise = np.linspace(0, 1, box.height, dtype=np.float32)[:, None]
    behind = cv2.blur((np.sqrt(below) * (1 - rise) + np.sqrt(above) * rise) ** 2, (3, 1))
    inside = counts[box.pixels]
    own = np.maximum(inside - behind, 0) * (cv2.blur(inside, (7, 3)) > 1.3 * behind)
    if own.sum() <= LEAST_SHARE * (inside.sum() + doubt[under].mean() * inside.size):
        return None
    core = Cloud(box, own).core().box
    if core.width < 1.5 * core.height or core.bottom < 1.5 * core.height:
        return None
    np.minimum(inside, behind, out=inside)
    return Cloud(box, own)
